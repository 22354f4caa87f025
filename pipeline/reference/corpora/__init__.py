"""Where scenes come from: a user's table, the TUNA corpus, or the generator."""
