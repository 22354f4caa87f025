"""The grounding study's own report, and its chapter of the main report."""
