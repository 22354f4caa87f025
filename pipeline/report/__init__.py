"""The page, figures and tables that the reports of all studies are made of."""
