"""The utterances of each game: its scene's logic set, the model's top-k, and the user's own."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from pipeline.io import limits, notices
from pipeline.lm import Beams, LanguageModel
from pipeline.record import Record
from pipeline.reference.agreement import APOSTROPHES
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import ROW, logic_utterances
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts, Wordings

# Words on which a noun phrase cannot end.
_DANGLING = frozenset(
    "a an the and or but of to in on at by for from with without is are that which facing".split()
)


# What the width `auto` means, without a conversation and with one. The first are the thesis's.
# After a conversation's examples, a few beams hold most of what the model would say.
_AUTO_WIDTHS = {"a": (60, 12), "the": (20, 4)}


def with_widths(beams: Mapping[str, Any], in_conversation: bool) -> dict[str, Any]:
    """The setting `utterances.beams`, with a number in place of each `auto` that has one."""
    auto = {start: widths[in_conversation] for start, widths in _AUTO_WIDTHS.items()}
    return {start: auto.get(start, x) if x == "auto" else x for start, x in beams.items()}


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
    starts = tuple(_opening(start, domain) for start in settings.beams)
    if beams is not None:
        _warn_of_english_starts(settings, domain)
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
    """Whether a text is cut short, like `a desk facing`, or has no noun, like `a large, grey`.

    In a domain with classes, a phrase such as `la roja` is whole, unless `forms.nouns` says that
    the noun cannot be left out.
    """
    modifiers = [
        _words(phrase)
        for name, attribute in domain.attributes.items()
        if attribute.place != "noun"
        for phrases in [
            *(domain.spellings(name, value) for value in attribute.wording),
            *attribute.synonyms.values(),
        ]
        for phrase in phrases
    ]
    dangling = _dangling(domain, modifiers)
    words = _words(text)
    heads = set(words) - dangling
    if not (domain.classes and "" in domain.forms.nouns):
        heads = heads.difference(*modifiers)
    return not heads or words[-1] in dangling


def _dangling(domain: Domain, modifiers: Sequence[list[str]]) -> frozenset[str]:
    """The words on which a noun phrase cannot end, given the words of each modifier.

    A domain with classes adds its articles and separators, and the words that only ever lead up to
    the end of a modifier, such as `mit`.
    """
    if not domain.classes:
        return _DANGLING
    linking = _words(" ".join([*domain.articles, domain.separator, *domain.forms.separators]))
    return _DANGLING.union(linking, *modifiers).difference(*(words[-1:] for words in modifiers))


def _opening(start: str, domain: Domain) -> str:
    """How a beam begins if its start word has not grown into a longer word."""
    return start if domain.classes and start.endswith(APOSTROPHES) else start + domain.space


def _warn_of_english_starts(settings: UtteranceSettings, domain: Domain) -> None:
    english = [word for word in ("a", "the") if word in settings.beams.keys() - domain.articles]
    if domain.classes and english:
        notices.warn(
            f"The top-k search starts from {notices.listed(english)}, which the domain does not "
            "have as an article. In utterances.beams, give such a word a width of 0, and add the "
            "articles of your language."
        )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
