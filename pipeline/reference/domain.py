"""A domain: the attributes that objects have, and the words for them."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from pipeline.record import Record

Feature = tuple[str, str]  # an attribute and its value
Features = frozenset[Feature]


class Attribute(Record):
    """One attribute. `wording` lists its values, each with the words that say it."""

    place: Literal["before", "noun", "after"]
    wording: dict[str, str] = Field(min_length=1)
    synonyms: dict[str, list[str]] = {}  # read by both rules
    everyday: dict[str, list[str]] = {}  # read by the wide rule only
    optional: bool = False  # whether an object may lack it

    @model_validator(mode="after")
    def _synonyms_name_values(self) -> Self:
        if unknown := sorted((self.synonyms.keys() | self.everyday.keys()) - self.wording.keys()):
            raise ValueError(f"'{unknown[0]}' has synonyms but no wording")
        return self


class Domain(Record):
    """An option of conf/domain/. Attributes are spoken in the order in which they are listed."""

    name: str
    attributes: dict[str, Attribute] = Field(min_length=1)
    default_noun: str = "thing"
    max_attributes: PositiveInt | None = None  # in one logic utterance
    position: list[str] = []  # attributes that the corpus has, and the model is not shown
    ignore: list[str] = []  # phrases that say nothing of the object, for the wide rule
    preference: list[str] = []  # the Incremental Algorithm's order; the rest follow as listed
    contrast: list[str] = []  # attributes that vary in context-sensitivity pairs; by default, all

    @model_validator(mode="after")
    def _names_are_attributes(self) -> Self:
        if sum(attribute.place == "noun" for attribute in self.attributes.values()) > 1:
            raise ValueError("only one attribute can be the noun")
        if unknown := [name for name in self.preference + self.contrast if name not in self.attributes]:
            raise ValueError(f"'{unknown[0]}' is not one of the attributes")
        if taken := sorted(self.attributes.keys() & {"scene", "object_id", "object"}):
            raise ValueError(f"an attribute cannot be named '{taken[0]}', which is a column of objects.parquet")
        return self

    @property
    def noun(self) -> str | None:
        """The attribute that is spoken as the noun."""
        return next((name for name, attribute in self.attributes.items() if attribute.place == "noun"), None)

    @property
    def varying(self) -> list[str]:
        """The attributes that can tell two objects apart."""
        return [name for name, attribute in self.attributes.items() if len(attribute.wording) > 1]

    def describe(self, features: Iterable[Feature]) -> str:
        """The noun phrase for some features, such as `a large, grey thing facing forwards`."""
        values = dict(features)
        said = [(a.place, a.wording[values[name]]) for name, a in self.attributes.items() if name in values]
        before, noun, after = (
            ", ".join(words for at, words in said if at == place) for place in ("before", "noun", "after")
        )
        phrase = " ".join(filter(None, [before, noun or self.default_noun, after]))
        return f"{'an' if phrase[0].lower() in 'aeiou' else 'a'} {phrase}"
