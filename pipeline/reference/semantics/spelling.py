"""Finding the known words that a writer meant by a misspelt one."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from functools import cache
from unicodedata import normalize

_SHORTEST_RESPELT = 5  # letters in a word that may be taken for a misspelling
_SHORTEST_PART = 3  # letters in each of two words that have run together
_JOINERS = {"the", "with", "and"}


def respell(word: str, known: Collection[str], may_split: bool) -> list[str]:
    """The known word of which this is a plural or a near spelling, or else the word itself.

    A word may lack its accents, as `pequena` does, and may have `ss` for `ß`. With `may_split`,
    two known words with no space between them, as in `redchair`, are given as two.
    """
    if word in known:
        return [word]
    singular = word.removesuffix("s")
    if singular in known:
        return [singular]
    accented = [other for other in known if _without_accents(other) == word.casefold()]
    if len(accented) == 1:
        return accented
    if len(word) < _SHORTEST_RESPELT:
        return [word]
    candidates = [
        other for other in known if other[0] == word[0] and len(other) >= _SHORTEST_RESPELT
    ]
    if matches := get_close_matches(word, candidates, n=1, cutoff=0.86):
        return matches
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1) if may_split else ():
        parts = [word[:cut], word[cut:]]
        if all(part in known or part in _JOINERS for part in parts):
            return parts
    return [word]


@cache
def _without_accents(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", normalize("NFD", word.casefold()))


def is_slip(typed: str, meant: str) -> bool:
    """Whether one letter is wrong, extra or missing, or two neighbours have changed places."""
    if typed == meant:
        return False
    while typed and typed[:1] == meant[:1]:
        typed, meant = typed[1:], meant[1:]
    is_swap = typed[:2] == meant[:2][::-1] and typed[2:] == meant[2:]
    return is_swap or typed[1:] in (meant, meant[1:]) or typed == meant[1:]
