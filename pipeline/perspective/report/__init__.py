"""The perspective study's report, and the pages on which people play."""
