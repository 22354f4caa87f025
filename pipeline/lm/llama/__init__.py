"""The back end for GGUF files, through llama.cpp."""
