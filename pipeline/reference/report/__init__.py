"""The reference study's chapter of the main report."""
