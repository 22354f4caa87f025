"""A domain: the attributes that objects have, and the words for them."""

from collections.abc import Iterable
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from pipeline import record
from pipeline.record import Record

Feature = tuple[str, str]  # an attribute and its value
Features = frozenset[Feature]
# The columns of objects.parquet that are not attributes.
RESERVED = ("scene", "object_id", "object", "is_target", "unit")


def _yes_and_no(table: Any) -> Any:
    """Restore the keys `yes` and `no`, which YAML reads as truth values."""
    if not isinstance(table, dict):
        return table
    words = {True: "yes", False: "no"}
    return {words[key] if isinstance(key, bool) else key: value for key, value in table.items()}


Phrases = Annotated[dict[str, list[str]], BeforeValidator(_yes_and_no)]


class Attribute(Record):
    """One attribute, such as colour.

    `wording` lists the attribute's values, each with the words that say it. A table of scenes can
    add more values. The two rules that read `synonyms` and `everyday` are in semantics/reading.py.
    """

    place: Literal["before", "noun", "after"] | None = None
    wording: Annotated[dict[str, str], BeforeValidator(_yes_and_no)] = {}
    # Gives words to those values of a table that have no wording.
    template: Annotated[str, record.template("value")] | None = None
    synonyms: Phrases = {}  # read by both rules
    everyday: Phrases = {}  # read by the wide rule only
    optional: bool = False  # whether an object may lack the attribute

    @property
    def named(self) -> list[str]:
        """The values that have a wording, a synonym or an everyday phrase."""
        return [*self.wording, *self.synonyms, *self.everyday]


class Forms(Record):
    """Further ways to say an utterance, whose probabilities are added to the main wording's."""

    articles: list[str] = ["the", ""]
    separators: list[str] = [" ", " and "]
    nouns: list[str] = ["one", ""]  # in place of `default_noun`
    words: dict[str, Phrases] = {}  # by attribute and value


class Domain(Record):
    """An option of conf/domain/. Attributes are spoken in the order in which they are listed."""

    name: str = ""
    attributes: dict[str, Attribute] = {}
    default_noun: str = Field("thing", min_length=1)
    article: str | None = None  # by default `a` or `an`
    separator: str = ", "  # between attributes in one place
    space: str = " "
    max_attributes: PositiveInt | None = None  # in one logic utterance
    position: list[str] = []  # attributes that the corpus has, and the model is not shown
    ignore: list[str] = []  # phrases that say nothing of the object, for the wide rule
    preference: list[str] = []  # the Incremental Algorithm's order; the rest follow as listed
    contrast: list[str] = []  # attributes that vary in context-sensitivity pairs; by default, all
    forms: Forms = Forms()

    @model_validator(mode="after")
    def _attributes_agree(self) -> Self:
        if sum(attribute.place == "noun" for attribute in self.attributes.values()) > 1:
            raise ValueError("only one attribute can be the noun")
        if taken := sorted(self.attributes.keys() & RESERVED):
            raise ValueError(
                f"an attribute cannot be named '{taken[0]}', which is a column of objects.parquet"
            )
        return self

    @property
    def noun(self) -> str | None:
        """The attribute that is spoken as the noun."""
        nouns = (name for name, attribute in self.attributes.items() if attribute.place == "noun")
        return next(nouns, None)

    @property
    def varying(self) -> list[str]:
        """The attributes that can tell two objects apart."""
        return [
            name
            for name, attribute in self.attributes.items()
            if len(attribute.wording) > 1 or attribute.optional
        ]

    def utterance_sizes(self, features: int) -> range:
        """The numbers of features that a logic utterance can name, if its object has so many."""
        most = min(features, self.max_attributes or features)
        return range(most + 1)

    def count_utterances(self, features: int) -> int:
        """How many logic utterances are true of an object with so many features."""
        return sum(comb(features, size) for size in self.utterance_sizes(features))

    def describe(self, features: Iterable[Feature]) -> str:
        """The noun phrase for some features, such as `a large, grey thing facing forwards`."""
        values = dict(features)
        words: dict[str, list[str]] = {"before": [], "noun": [], "after": []}
        for name, attribute in self.attributes.items():
            if name in values:
                words[self.place_of(name)].append(attribute.wording[values[name]])
        before, noun, after = map(self.separator.join, words.values())
        phrase = self.join(before, noun or self.default_noun, after)
        return self.join(self.article_of(phrase), phrase)

    def join(self, *parts: str) -> str:
        """Put the domain's space between the parts of a phrase, leaving out any empty part."""
        return self.space.join(filter(None, parts))

    def place_of(self, attribute: str) -> str:
        """Where an attribute is spoken: `before` the noun, as the `noun`, or `after` it."""
        return self.attributes[attribute].place or "before"

    def article_of(self, phrase: str) -> str:
        """The article that goes before a phrase, which may be none."""
        english = "an" if phrase[0].lower() in "aeiou" else "a"
        return english if self.article is None else self.article
