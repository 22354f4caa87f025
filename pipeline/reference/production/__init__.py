"""A production experiment: people's descriptions, beside the model's and fitted speakers'."""
