"""Reference games: scenes, utterances, meaning functions, and how a speaker is measured."""
