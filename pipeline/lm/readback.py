"""From the tokens that a search reached, back to text.

A search may spell a text in tokens that the tokenizer would not choose. Its score for those tokens
is then not the text's score.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.lm.beam import Beam
from pipeline.lm.boundaries import STOP_MARK
from pipeline.lm.text import Tokeniser
from pipeline.lm.tree import Tokens


def of_beams(
    tokeniser: Tokeniser, prompt: str, beams: Sequence[Beam]
) -> tuple[list[Any], dict[tuple[str, str], list[Any]]]:
    """The answer of `LanguageModel.search`, and the answers of `score` that come with it."""
    has_plain_stops = not tokeniser.long_stops(prompt)
    texts, scores = [], {}
    for beam in beams:
        written = tokeniser.decode(beam.tokens)
        # A stop mark that the vocabulary spells in several tokens shows only in the text.
        if not (beam.finished or STOP_MARK.search(written)):
            continue
        texts.append(text := STOP_MARK.split(written)[0].strip())
        is_scored = beam.finished and beam.scores and has_plain_stops
        if is_scored and _spells(tokeniser, prompt, text, beam.tokens):
            scores[prompt, text] = [tokeniser.pieces(beam.tokens), beam.scores]
    return [list(dict.fromkeys(texts)), len(beams) - len(texts)], scores


def of_tree(
    tokeniser: Tokeniser, prompt: str, logprobs: Mapping[Tokens, float]
) -> list[tuple[str, float]]:
    """Each text that was reached in its own tokens, with its score."""
    texts = {tokens: tokeniser.decode(tokens).strip(" ") for tokens in logprobs}
    return [
        (text, logprobs[tokens])
        for tokens, text in texts.items()
        if text and _spells(tokeniser, prompt, text, tokens)
    ]


def _spells(tokeniser: Tokeniser, prompt: str, text: str, tokens: Tokens) -> bool:
    return tokeniser.split_utterances(prompt, [text])[1] == [tokens]
