"""Training: the one loop, with its checkpoints, and LoRA on a language model."""
