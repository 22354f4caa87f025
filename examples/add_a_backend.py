"""A back end of your own: a model with no weights, which only copies from its prompt.

It makes a useful control, since whatever it scores takes no understanding.

    pragmeter plugins=examples/add_a_backend.py model=copycat 'utterances.sources=[logic]'
"""

from collections.abc import Sequence

import numpy as np

import pragmeter


@pragmeter.backend("copycat")
class Copycat(pragmeter.TokenBackend):
    """Predicts the next byte from what has followed the same few bytes earlier in the text."""

    size = 256  # a token is one byte

    def encode(self, text: str) -> list[int]:
        return list(text.encode())

    def decode(self, ids: Sequence[int]) -> str:
        return bytes(ids).decode(errors="replace")

    def logits(self, ids: Sequence[int]) -> np.ndarray:
        text = np.frombuffer(bytes(ids), dtype=np.uint8)
        counts = np.full(self.size, 0.01)
        places = np.arange(len(text))  # of the bytes that have followed the last `length` bytes
        for length in range(1, min(self.spec.options.get("memory", 4), len(text)) + 1):
            places = places[places >= length]
            places = places[text[places - length] == text[-length]]
            counts += 10**length * np.bincount(text[places], minlength=self.size)
        return np.log(counts)
