"""A domain: the attributes that objects have, and the words for them."""

from collections.abc import Iterable
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from pipeline import record
from pipeline.record import Record

Feature = tuple[str, str]  # an attribute and its value
Features = frozenset[Feature]
RESERVED = (
    "scene",
    "object_id",
    "object",
    "is_target",
    "unit",
)  # the other columns of objects.parquet


def _yes_and_no(table: Any) -> Any:
    """YAML reads the keys yes and no as truth values."""
    if not isinstance(table, dict):
        return table
    return {
        ("yes" if key else "no") if isinstance(key, bool) else key: value
        for key, value in table.items()
    }


Phrases = Annotated[dict[str, list[str]], BeforeValidator(_yes_and_no)]


class Attribute(Record):
    """One attribute. `wording` lists its values, each with the words that say it. A table of scenes can add more."""

    place: Literal["before", "noun", "after"] | None = None
    wording: Annotated[dict[str, str], BeforeValidator(_yes_and_no)] = {}
    template: Annotated[str, record.template("value")] | None = (
        None  # for a table's values that have no wording
    )
    synonyms: Phrases = {}  # read by both rules
    everyday: Phrases = {}  # read by the wide rule only
    optional: bool = False  # whether an object may lack it

    @property
    def named(self) -> list[str]:
        """The values that it says anything of."""
        return [*self.wording, *self.synonyms, *self.everyday]


class Forms(Record):
    """Further ways to say an utterance, whose probabilities are added to that of the domain's own wording."""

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
        return next(
            (name for name, attribute in self.attributes.items() if attribute.place == "noun"), None
        )

    @property
    def varying(self) -> list[str]:
        """The attributes that can tell two objects apart."""
        return [
            name
            for name, attribute in self.attributes.items()
            if len(attribute.wording) > 1 or attribute.optional
        ]

    def count_utterances(self, features: int) -> int:
        """How many logic utterances are true of an object with so many features."""
        return sum(
            comb(features, size)
            for size in range(min(features, self.max_attributes or features) + 1)
        )

    def describe(self, features: Iterable[Feature]) -> str:
        """The noun phrase for some features, such as `a large, grey thing facing forwards`."""
        values = dict(features)
        said = [
            (self.place_of(name), a.wording[values[name]])
            for name, a in self.attributes.items()
            if name in values
        ]
        before, noun, after = (
            self.separator.join(words for at, words in said if at == place)
            for place in ("before", "noun", "after")
        )
        phrase = self.space.join(filter(None, [before, noun or self.default_noun, after]))
        return self.space.join(filter(None, [self.article_of(phrase), phrase]))

    def place_of(self, attribute: str) -> str:
        """Where an attribute is spoken: `before` the noun, as the `noun`, or `after` it."""
        return self.attributes[attribute].place or "before"

    def article_of(self, phrase: str) -> str:
        """The article that goes before a phrase, which may be none."""
        english = "an" if phrase[0].lower() in "aeiou" else "a"
        return english if self.article is None else self.article
