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
    # Attributes that name an object at several levels, from the most specific (dalmatian) to the
    # most general (animal). Each is a noun, and an utterance has at most one of them.
    levels: list[str] = []
    forms: Forms = Forms()

    @model_validator(mode="after")
    def _attributes_agree(self) -> Self:
        if len(self.nouns) > max(len(self.levels), 1):
            raise ValueError("only one attribute can be the noun, unless `levels` lists them all")
        if taken := sorted(self.attributes.keys() & RESERVED):
            raise ValueError(
                f"an attribute cannot be named '{taken[0]}', which is a column of objects.parquet"
            )
        return self

    @property
    def nouns(self) -> list[str]:
        """The attributes that are spoken as a noun, from the most specific to the most general."""
        placed = [name for name, attribute in self.attributes.items() if attribute.place == "noun"]
        return list(dict.fromkeys([*self.levels, *placed]))

    @property
    def noun(self) -> str | None:
        """The attribute that is spoken as the noun. Of several levels, it is the middle one."""
        return self.nouns[len(self.nouns) // 2] if self.nouns else None

    @property
    def frame(self) -> list[str]:
        """The parts of an utterance that say nothing of the object."""
        return [self.default_noun, self.article or "", self.separator]

    def spellings(self, attribute: str, value: str) -> list[str]:
        """Each way in which the domain's own utterances can spell a value."""
        return [self.attributes[attribute].wording[value]]

    def at_one_level(self, names: Iterable[str]) -> frozenset[str]:
        """Some attributes, without any level of naming but the most specific of those given."""
        given = frozenset(names)
        return given.difference([level for level in self.levels if level in given][1:])

    def without_levels(self) -> "Domain":
        """The domain in which objects have only the usual level of naming."""
        others = set(self.levels) - {self.noun}
        attributes = {name: x for name, x in self.attributes.items() if name not in others}
        return self.model_copy(update={"attributes": attributes, "levels": []})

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
        spoken = self.at_one_level(values)
        words: dict[str, list[str]] = {"before": [], "noun": [], "after": []}
        for name, attribute in self.attributes.items():
            if name in spoken:
                words[self.place_of(name)].append(attribute.wording[values[name]])
        before, noun, after = map(self.separator.join, words.values())
        phrase = self.join(before, noun or self.default_noun, after)
        return self.join(self.article_of(phrase), phrase)

    def join(self, *parts: str) -> str:
        """Put the domain's space between the parts of a phrase, leaving out any empty part."""
        return self.space.join(filter(None, parts))

    def place_of(self, attribute: str) -> str:
        """Where an attribute is spoken: `before` the noun, as the `noun`, or `after` it."""
        return "noun" if attribute in self.levels else self.attributes[attribute].place or "before"

    def article_of(self, phrase: str) -> str:
        """The article that goes before a phrase, which may be none."""
        english = "an" if phrase[0].lower() in "aeiou" else "a"
        return english if self.article is None else self.article
