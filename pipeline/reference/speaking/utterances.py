"""The utterances of each game: its scene's logic set, the model's top-k, and the user's own."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from pipeline.io import limits
from pipeline.lm import Beams, LanguageModel
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import ROW, logic_utterances
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts, Wordings

# Words on which a noun phrase cannot end.
_DANGLING = frozenset(
    "a an the and or but of to in on at by for from with without is are that which facing".split()
)


def _without_zeros(beams: dict[str, int]) -> dict[str, int]:
    """An override merges into the defaults, so a width of 0 is how a start word is taken away."""
    if not any(beams.values()):
        raise ValueError("at least one start word needs a width above 0")
    limits.UTTERANCES.check(sum(beams.values()), "their sum")
    return {start: width for start, width in beams.items() if width}


class UtteranceSettings(Record):
    """The `utterances` section of params.yaml."""

    sources: list[Literal["logic", "topk"]]
    path: str = Field(min_length=1)
    beams: Annotated[dict[str, NonNegativeInt], AfterValidator(_without_zeros)]
    max_tokens: PositiveInt
    wordings: Wordings
    orders: PositiveInt


def search_topk(
    lm: LanguageModel, games: Sequence[Game], prompts: Prompts, settings: UtteranceSettings
) -> list[Beams]:
    """Each game's finished beams (Jian, Algorithm 1)."""
    return lm.search(
        [game.prompt(lm, prompts) for game in games], settings.beams, settings.max_tokens
    )


def build_utterances(
    games: Sequence[Game],
    domain: Domain,
    settings: UtteranceSettings,
    beams: Sequence[Beams] | None,
    own: Mapping[str, Sequence[str]],
) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each distinct utterance of each game, and counts of dropped beams. `own` is the user's, by scene."""
    rows = []
    starts = tuple(start + domain.space for start in settings.beams)
    dropped = Counter(unfinished=0, fragments=0)
    for game, found in zip(games, beams or [Beams([], 0)] * len(games), strict=True):
        logic = logic_utterances(game.scene.things, domain) if "logic" in settings.sources else {}
        texts = dict.fromkeys(" ".join(text.split()).rstrip(" ,;:!?") for text in found.texts)
        topk = [text for text in texts if text.startswith(starts) and not is_fragment(text, domain)]
        dropped.update(unfinished=found.unfinished, fragments=len(texts) - len(topk))
        sources = dict.fromkeys(logic, "logic") | {
            text: "both" if text in logic else "topk" for text in topk
        }
        given = dict.fromkeys(own.get(game.scene.id, ()))
        sources |= {text: "own" for text in given if text not in sources}
        rows += [
            {**game.columns, "utterance": u, "source": source, "own": u in given}
            for u, source in sources.items()
        ]
    return pd.DataFrame(rows, columns=ROW), dict(dropped)


def is_fragment(text: str, domain: Domain) -> bool:
    """Whether a string is cut short, like `a desk facing`, or has no noun, like `a large, grey`."""
    modifiers = {
        word
        for attribute in domain.attributes.values()
        if attribute.place != "noun"
        for phrases in [attribute.wording.values(), *attribute.synonyms.values()]
        for word in _words(" ".join(phrases))
    }
    words = _words(text)
    return not set(words) - modifiers - _DANGLING or words[-1] in _DANGLING


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
