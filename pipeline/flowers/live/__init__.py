"""The flowers game as people play it through a link, and the tables of such games."""
