"""Reading a description by rule: which attribute values does it claim?

The `thesis` rule looks up value names and the domain's synonyms, wherever they stand. The `wide`
rule adds everyday wording, plurals, near spellings and negation, and passes over words about where
the object is or what is beside it.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from unicodedata import category, east_asian_width

from pipeline.reference.domain import Domain, Features

_SIDE = r"(?:left|right|front|back)"
_ROW = r"(?:top|bottom|upper|lower|far|middle|centre|center)"
_TURNED = r"(?:fac(?:e|es|ed|ing)|point(?:s|ed|ing)?|turned|angled|oriented|orientated|look(?:s|ing)|rotated)"
_FACING = re.compile(
    rf"\b({_TURNED}|(?:seen|shown|viewed) from)(?: (?:to|towards?|the|its|my|our|your|off|and|\w+ly|bottom|top))* "
    rf"({_SIDE})\b(?: hand)?(?: side)?(?: of the (?:screen|page|picture|image))?"
)
_ON_SCREEN = re.compile(
    r"\b(?:(?:on|at|in|to) (?:the )?)?\w+ (?:side )?of the (?:screen|page|grid)\b"
)
_LANDMARK = re.compile(
    r"\b(?:next to|beside|besides|above|below|under|underneath|beneath|near|between|than|unlike|surrounded by"
    r"|on top of|(?<!from )behind|(?:in|at) (?:the )?(?:front|back) of|not the(?! \w+ one)"
    r"|(?:(?:on|to) )?(?:the )?(?:left|right) of (?:the|a|an))\b[^,;.()]*"
)
_POSITION = re.compile(
    rf"\b(?:(?:on|at|in|to|from) (?:the |my |your )?(?:{_ROW} )*(?:left|right)|(?:on|at|in) (?:the )?{_SIDE}"
    rf"|{_ROW} {_SIDE}|{_SIDE} (?:hand )?(?:corner|column|row|most|{_ROW}))\b"
)
_NEGATIONS = {"not", "no", "non", "without", "isnt", "doesnt", "arent", "neither", "nor"}
_BETWEEN = re.compile(
    rf"{_TURNED}|a|an|the|or|to|towards?|very|so|any|have|has|wearing"
)  # a negation reaches over these
# Words that claim nothing, so that passing over them loses nothing.
_EMPTY = frozenset(
    ", ; . ( ) a an the this that one ones thing object item it its is are which who and with has have having of to "
    "in on at wearing coloured colored sized".split()
)


@dataclass(frozen=True)
class Claim:
    """That an attribute has one of some values or, if denied, none of them."""

    attribute: str
    values: frozenset[str]
    denied: bool = False


@dataclass(frozen=True)
class Reading:
    """All that a description claims."""

    claims: tuple[Claim, ...]
    unread: tuple[str, ...] = field(default=(), compare=False)  # words that may claim more

    def true_of(self, features: Features) -> bool:
        """Whether no claim contradicts the object. A description that claims nothing is true of all."""
        values = dict(features)
        return all(
            (values.get(claim.attribute) in claim.values) != claim.denied for claim in self.claims
        )

    def mentions(self, attribute: str) -> bool:
        """Whether it claims anything of this attribute."""
        return any(claim.attribute == attribute for claim in self.claims)


class Reader:
    """One rule, for one domain."""

    def __init__(self, domain: Domain, rule: str) -> None:
        self._wide = rule == "wide"
        self._ignored = [
            re.compile(rf"\b{re.escape(_plain(phrase))}\b") for phrase in domain.ignore
        ]
        meanings: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        uses = Counter(
            value.lower() for attribute in domain.attributes.values() for value in attribute.wording
        )
        for name, attribute in domain.attributes.items():
            for value, wording in attribute.wording.items():
                is_word = (
                    value.isalpha() and uses[value.lower()] == 1 and value not in {"yes", "no"}
                )
                phrases = [wording, *attribute.synonyms.get(value, []), *[value] * is_word]
                for phrase in phrases + (attribute.everyday.get(value, []) if self._wide else []):
                    meanings[tuple(_plain(phrase).split())][name].add(value)
        self._lexicon = {
            phrase: [Claim(name, frozenset(values)) for name, values in meaning.items()]
            for phrase, meaning in meanings.items()
            if phrase
        }
        self._longest = max(map(len, self._lexicon), default=0)
        self._words = sorted({word for phrase in self._lexicon for word in phrase})
        frame = " ".join([domain.default_noun, domain.article or "", domain.separator])
        self._empty = _EMPTY | set(_plain(frame).split())

    def read(self, text: str) -> Reading:
        """The claims of the longest known phrases, from left to right."""
        words = self._about_the_object(_plain(text)) if self._wide else _plain(text).split()
        claims: list[Claim] = []
        unknown = dict(enumerate(words))
        denied, at = False, 0
        while at < len(words):
            phrases = (tuple(words[at : at + size]) for size in range(self._longest, 0, -1))
            phrase = next((phrase for phrase in phrases if phrase in self._lexicon), None)
            if phrase is None:
                word = words[at]
                denied = self._wide and (
                    word in _NEGATIONS or (denied and bool(_BETWEEN.fullmatch(word)))
                )
                at += 1
                continue
            for claim in self._lexicon[phrase]:
                if (
                    self._wide
                    and claims
                    and words[at - 1] == "or"
                    and claims[-1].attribute == claim.attribute
                ):
                    claims[-1] = replace(claims[-1], values=claims[-1].values | claim.values)
                else:
                    claims.append(replace(claim, denied=denied))
            for index in range(at, at + len(phrase)):
                del unknown[index]
            at += len(phrase)
            denied = (denied or phrase[0] in _NEGATIONS) and words[at : at + 1] == ["or"]
        if not claims:  # even the words about its place, which the wide rule passes over by design
            unknown = dict(enumerate(_without(self._ignored, _plain(text)).split()))
        return Reading(tuple(claims), self._unread(unknown, claims))

    def _unread(self, unknown: dict[int, str], claims: list[Claim]) -> tuple[str, ...]:
        """The unknown words, by position, that may mean something. CJK characters in a row are one word."""
        named = {
            word for claim in claims for word in _plain(claim.attribute.replace("_", " ")).split()
        }
        words: list[str] = []
        joins_at = None
        for at, word in unknown.items():
            is_grammar = self._wide and claims and (word in _NEGATIONS or _BETWEEN.fullmatch(word))
            if word in self._empty or word in named or is_grammar:
                continue
            is_character = east_asian_width(word[0]) == "W"
            words.append(words.pop() + word if is_character and at == joins_at else word)
            joins_at = at + 1 if is_character else None
        return tuple(words)

    def _about_the_object(self, text: str) -> list[str]:
        text = _FACING.sub(
            r"\1 \2", text
        )  # first, so that `facing to the left` is not taken for a place
        text = _LANDMARK.sub(self._unless_a_value, _without([*self._ignored, _ON_SCREEN], text))
        text = _without([_POSITION], text)
        return [self._respell(word) for word in text.split()]

    def _unless_a_value(self, landmark: re.Match[str]) -> str:
        """`near the lamp` is about another object, unless `near` is one of the domain's own values."""
        first = landmark[0].split()[0]
        return landmark[0] if (first,) in self._lexicon and not re.fullmatch(_SIDE, first) else ","

    def _respell(self, word: str) -> str:
        if word in self._words:
            return word
        if word.removesuffix("s") in self._words:
            return word.removesuffix("s")
        alike = [known for known in self._words if known[0] == word[0] and len(known) >= 5]
        return (
            next(iter(get_close_matches(word, alike, n=1, cutoff=0.86)), word)
            if len(word) >= 5
            else word
        )


def _without(patterns: list[re.Pattern[str]], text: str) -> str:
    for pattern in patterns:
        text = pattern.sub(",", text)
    return text


def _plain(text: str) -> str:
    """Lower-case words and clause marks, with one space between them. In CJK scripts, each character is a word."""

    def spaced(character: str) -> str:
        if character in ",;.()" or (
            east_asian_width(character) == "W" and category(character)[0] in "LS"
        ):
            return f" {character} "
        return character if category(character)[0] in "LMN" or character == "_" else " "

    return " ".join(
        "".join(map(spaced, re.sub("['\u2019]", "", text.lower()).replace("&", " and "))).split()
    )
