"""The flowers study's stages."""
