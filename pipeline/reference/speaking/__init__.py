"""What the model is asked: games, their prompts, and the utterances that it could say."""
