"""Whether an utterance is true of an object."""
