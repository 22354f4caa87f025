"""Metrics, figures, tables and the HTML report."""
