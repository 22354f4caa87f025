"""The perspective study's stages."""
