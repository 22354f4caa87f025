"""The stages that belong to no study. Studies add their own parts to most of them."""
