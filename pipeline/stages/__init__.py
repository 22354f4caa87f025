"""The stages, and the harness that configures and runs them. Only this package knows Hydra and output paths."""
