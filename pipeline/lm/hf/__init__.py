"""Back ends for transformers models."""
