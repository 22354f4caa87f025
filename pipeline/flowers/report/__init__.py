"""The flowers study's findings, figures and page."""
