"""Training on dialogues, on pairs of responses, and on grounding acts."""
