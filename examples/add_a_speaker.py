"""A speaker of your own, to set beside RSA and the model.

pragmeter plugins=examples/add_a_speaker.py rsa.speaker=colour_lover
"""

import numpy as np

import pragmeter


@pragmeter.speaker
def colour_lover(game: pragmeter.Situation, alpha: float) -> np.ndarray:
    """Speaks as RSA does, but is three times as keen on an utterance that names a colour."""
    colours = {thing["colour"] for thing in game.objects if "colour" in thing}
    names_a_colour = np.array([any(c in text for c in colours) for text in game.utterances])
    as_rsa = pragmeter.rsa.speaker(game.truth, game.cost, game.prior, alpha)
    return as_rsa * np.where(names_a_colour, 3, 1)[:, None]  # [utterance, object]
