"""The reference study's stages, and its parts of the stages that all studies share."""
