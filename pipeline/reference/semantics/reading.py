"""Reading a description by rule: which attribute values does it claim?

The `thesis` rule looks up value names and the domain's synonyms, wherever they stand. The `wide`
rule adds everyday wording, plurals, near spellings and negation, and passes over words about where
the object is or what is beside it. In a domain of people, it also knows the English of looks.py.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from unicodedata import category, east_asian_width

from pipeline.reference.domain import Domain
from pipeline.reference.semantics.claims import Claim, Lexicon, Reading
from pipeline.reference.semantics.looks import Looks, is_about_people
from pipeline.reference.semantics.spelling import respell

__all__ = ["Claim", "Reader", "Reading"]

_SIDE = r"(?:left|right|front|back)"
_ROW = r"(?:top|bottom|upper|lower|far|middle|centre|center)"
_TURNED = (
    r"(?:fac(?:e|es|ed|ing)|point(?:s|ed|ing)?|turned|angled|oriented|orientated|look(?:s|ing)"
    r"|rotated)"
)
# The way that an object faces, as in `pointing towards the left side of the screen`.
_FACING = re.compile(
    rf"\b({_TURNED}|(?:seen|shown|viewed) from)"
    r"(?: (?:to|towards?|the|its|my|our|your|off|and|\w+ly|bottom|top))* "
    rf"({_SIDE})\b(?: hand)?(?: side)?(?: of the (?:screen|page|picture|image))?"
)
# A place on the screen, as in `at the top of the page`.
_ON_SCREEN = re.compile(
    r"\b(?:(?:on|at|in|to) (?:the )?)?\w+ (?:side )?of the (?:screen|page|grid)\b"
)
# A clause about another object, as in `next to the red chair`.
_LANDMARK = re.compile(
    r"\b(?:next to|beside|besides|above|below|under|underneath|beneath|near|between|than|unlike"
    r"|surrounded by|on top of|(?<!from )behind|(?:in|at) (?:the )?(?:front|back) of"
    r"|not the(?! \w+ one)"
    r"|(?:(?:on|to) )?(?:the )?(?:left|right) of (?:the|a|an))\b[^,;.()]*"
)
# A place among the objects, as in `on the far left` or `top right`.
_POSITION = re.compile(
    rf"\b(?:(?:on|at|in|to|from) (?:the |my |your )?(?:{_ROW} )*(?:left|right)"
    rf"|(?:on|at|in) (?:the )?{_SIDE}"
    rf"|{_ROW} {_SIDE}|{_SIDE} (?:hand )?(?:corner|column|row|most|{_ROW}))\b"
)
_NEGATIONS = frozenset(
    "not no non without isnt doesnt arent dont hasnt havent neither nor lacks lacking".split()
)
# A negation reaches over these words, as in `not facing to the left`.
_BETWEEN = re.compile(
    rf"{_TURNED}|a|an|the|or|to|towards?|very|so|any|have|has|having|got|wear|wears|wearing"
)
# Words that claim nothing, so that passing over them loses nothing.
_EMPTY = frozenset(
    ", ; . ( ) a an the this that one ones thing object item it its is are which who and with has "
    "have having of to in on at wearing coloured colored sized thats whos but".split()
)


class Reader:
    """Reads descriptions of one domain's objects, by the rule `thesis` or `wide`.

    The wide rule splits words that have run together in a domain of people, and in participants'
    answers (`of_participants`). Elsewhere that would change the meanings that users have stored
    for a model's top-k utterances.
    """

    def __init__(self, domain: Domain, rule: str, of_participants: bool = False) -> None:
        self._wide = rule == "wide"
        self._ignored = [
            re.compile(rf"\b{re.escape(_plain(phrase))}\b") for phrase in domain.ignore
        ]
        self._lexicon = _lexicon_of(domain, with_everyday=self._wide)
        self._looks: Looks | None = None
        self._implied: Lexicon = {}
        if self._wide and is_about_people(self._lexicon):
            self._looks = Looks(self._lexicon)
            self._lexicon, self._implied = self._looks.lexicon, self._looks.implied
        self._may_split = of_participants or self._looks is not None
        self._longest = max(map(len, self._lexicon), default=0)
        self._words = {word for phrase in self._lexicon for word in phrase}
        if self._looks:
            self._words |= self._looks.words
        self._empty = _EMPTY | set(_plain(" ".join(domain.frame)).split())

    def read(self, text: str) -> Reading:
        """The claims of the longest known phrases, from left to right."""
        text = _plain(text)
        words, has_place = self._about_the_object(text) if self._wide else (text.split(), False)
        claims: list[Claim] = []
        implied: list[Claim] = []
        unknown: dict[int, str] = {}  # by position
        denied = False
        at = 0
        while at < len(words):
            phrase = self._longest_phrase(words, at)
            if phrase is None:
                word = unknown[at] = words[at]
                still_denied = denied and bool(_BETWEEN.fullmatch(word))
                denied = self._wide and (word in _NEGATIONS or still_denied)
                at += 1
                continue
            follows_or = self._wide and words[at - 1] == "or"
            for claim in self._lexicon[phrase]:
                if follows_or and claims and claims[-1].attribute == claim.attribute:
                    # `red or blue` is one claim with two values.
                    claims[-1] = replace(claims[-1], values=claims[-1].values | claim.values)
                else:
                    claims.append(replace(claim, denied=denied))
            if not denied:
                implied += self._implied.get(phrase, [])
            at += len(phrase)
            # A negation ends with its phrase, unless `or` comes next.
            denied = (denied or phrase[0] in _NEGATIONS) and words[at : at + 1] == ["or"]
        # What is said outright wins over what is only implied, as in `bald, with grey hair`.
        said = {claim.attribute for claim in claims}
        claims += [claim for claim in implied if claim.attribute not in said]
        if not claims:
            # Report even the words about the object's place, which the wide rule passes over.
            unknown = dict(enumerate(_without(self._ignored, text).split()))
        return Reading(tuple(claims), self._unread(unknown, claims), has_place)

    def _longest_phrase(self, words: list[str], start: int) -> tuple[str, ...] | None:
        for size in range(self._longest, 0, -1):
            phrase = tuple(words[start : start + size])
            if phrase in self._lexicon:
                return phrase
        return None

    def _unread(self, unknown: dict[int, str], claims: list[Claim]) -> tuple[str, ...]:
        """The unknown words that may mean something. CJK characters in a row are one word."""
        attribute_words = {
            word for claim in claims for word in _plain(claim.attribute.replace("_", " ")).split()
        }
        words: list[str] = []
        joins_at = None  # the position just after a CJK character
        for at, word in unknown.items():
            is_grammar = self._wide and claims and (word in _NEGATIONS or _BETWEEN.fullmatch(word))
            if word in self._empty or word in attribute_words or is_grammar:
                continue
            is_character = east_asian_width(word[0]) == "W"
            if is_character and at == joins_at:
                words[-1] += word
            else:
                words.append(word)
            joins_at = at + 1 if is_character else None
        return tuple(words)

    def _about_the_object(self, text: str) -> tuple[list[str], bool]:
        """The words of a text, respelt, without those about a place or about another object.

        Also returns whether the text had any such words.
        """
        # This step is first, so that `facing to the left` is not taken for a place.
        text = _FACING.sub(r"\1 \2", text)
        whole = _without(self._ignored, text)
        text = _LANDMARK.sub(self._unless_a_value, _without([_ON_SCREEN], whole))
        text = _without([_POSITION], text)
        words: list[str] = []
        for word in text.replace(",", " , ").split():
            words += [word] if word in _NEGATIONS else respell(word, self._words, self._may_split)
        return self._looks.reword(words, self._words) if self._looks else words, text != whole

    def _unless_a_value(self, landmark: re.Match[str]) -> str:
        """Turn a clause like `near the lamp` into a comma, unless `near` is a known value."""
        first_word = landmark[0].split()[0]
        is_value = (first_word,) in self._lexicon and not re.fullmatch(_SIDE, first_word)
        return landmark[0] if is_value else ","


def _lexicon_of(domain: Domain, with_everyday: bool) -> Lexicon:
    """What each of the domain's phrases claims, by the words of the phrase."""
    uses = Counter(
        value.lower() for attribute in domain.attributes.values() for value in attribute.wording
    )
    meanings: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, attribute in domain.attributes.items():
        for value in attribute.wording:
            phrases = [*domain.spellings(name, value), *attribute.synonyms.get(value, [])]
            # A value's own name also says it, if the name is a word that can mean nothing else.
            if value.isalpha() and uses[value.lower()] == 1 and value not in {"yes", "no"}:
                phrases.append(value)
            if with_everyday:
                phrases += attribute.everyday.get(value, [])
            for phrase in phrases:
                meanings[tuple(_plain(phrase).split())][name].add(value)
    return {
        words: [Claim(name, frozenset(values)) for name, values in meaning.items()]
        for words, meaning in meanings.items()
        if words
    }


def _without(patterns: list[re.Pattern[str]], text: str) -> str:
    """The text, with a comma in place of each match."""
    for pattern in patterns:
        text = pattern.sub(",", text)
    return text


def _plain(text: str) -> str:
    """A text's words and clause marks, in lower case and with one space between them.

    In CJK scripts, each character is a word.
    """

    def spaced(character: str) -> str:
        kind = category(character)[0]  # Unicode's Letter, Mark, Number, Symbol and so on
        if character in ",;.()" or (east_asian_width(character) == "W" and kind in "LS"):
            return f" {character} "
        return character if kind in "LMN" or character == "_" else " "

    text = re.sub("['\u2019]", "", text.lower()).replace("&", " and ")
    text = "".join(map(spaced, text))
    return " ".join(text.split())
