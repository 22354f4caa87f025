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
    """Drop each start word of width 0. An override merges with the defaults, so cannot drop one."""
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
    game_prompts = [game.prompt(lm, prompts) for game in games]
    return lm.search(game_prompts, settings.beams, settings.max_tokens)


def build_utterances(
    games: Sequence[Game],
    domain: Domain,
    settings: UtteranceSettings,
    beams: Sequence[Beams] | None,
    own: Mapping[str, Sequence[str]],
) -> tuple[pd.DataFrame, dict[str, int]]:
    """A table with a row for each distinct utterance of each game, and counts of dropped beams.

    Args:
        games: The games to find utterances for.
        domain: The words for the logic utterances.
        settings: The sources to use, and the words with which a beam may start.
        beams: What `search_topk` returned for these games, or None if there was no search.
        own: The user's own utterances, by the id of their scene.
    """
    rows = []
    starts = tuple(start + domain.space for start in settings.beams)
    dropped = Counter(unfinished=0, fragments=0)
    for game, search in zip(games, beams or [Beams([], 0)] * len(games), strict=True):
        logic = logic_utterances(game.scene.things, domain) if "logic" in settings.sources else {}
        texts = dict.fromkeys(" ".join(text.split()).rstrip(" ,;:!?") for text in search.texts)
        topk = [text for text in texts if text.startswith(starts) and not is_fragment(text, domain)]
        dropped.update(unfinished=search.unfinished, fragments=len(texts) - len(topk))
        own_texts = dict.fromkeys(own.get(game.scene.id, ()))

        sources = dict.fromkeys(logic, "logic")
        for text in topk:
            sources[text] = "both" if text in logic else "topk"
        for text in own_texts:
            sources.setdefault(text, "own")
        rows += [
            {**game.columns, "utterance": text, "source": source, "own": text in own_texts}
            for text, source in sources.items()
        ]
    return pd.DataFrame(rows, columns=ROW), dict(dropped)


def is_fragment(text: str, domain: Domain) -> bool:
    """Whether a text is cut short, like `a desk facing`, or has no noun, like `a large, grey`."""
    modifiers = {
        word
        for attribute in domain.attributes.values()
        if attribute.place != "noun"
        for phrases in [attribute.wording.values(), *attribute.synonyms.values()]
        for word in _words(" ".join(phrases))
    }
    words = _words(text)
    possible_nouns = set(words) - modifiers - _DANGLING
    return not possible_nouns or words[-1] in _DANGLING


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
