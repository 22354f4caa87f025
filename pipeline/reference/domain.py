"""A domain: the attributes that objects have, and the words for them."""

from collections.abc import Iterable, Iterator
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from pipeline import record
from pipeline.errors import Problems, UserError
from pipeline.record import Record
from pipeline.reference.agreement import (
    APOSTROPHES,
    Classes,
    Pattern,
    Words,
    all_forms,
    class_of,
    faults_of_forms,
    in_form,
)

Feature = tuple[str, str]  # an attribute and its value
Features = frozenset[Feature]
# The columns of objects.parquet that are not attributes.
RESERVED = ("scene", "object_id", "object", "is_target", "unit")
# The defaults of `forms` in a domain with classes, where they must hold no English.
_FORMS_WITH_CLASSES = {"articles": [], "separators": [" "], "nouns": [""]}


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
    # The forms of each value that agrees with the noun. A file gives them under `wording`.
    inflected: dict[str, dict[str, str]] = {}
    # Gives words to those values of a table that have no wording.
    template: Words | None = None
    synonyms: Phrases = {}  # read by both rules
    everyday: Phrases = {}  # read by the wide rule only
    optional: bool = False  # whether an object may lack the attribute

    @model_validator(mode="before")
    @classmethod
    def _set_forms_apart(cls, given: Any) -> Any:
        """Move the forms under `wording` to `inflected`. The first form stays as the wording."""
        if not isinstance(given, dict) or not isinstance(given.get("wording"), dict):
            return given
        wording = _yes_and_no(given["wording"])
        inflected = {value: words for value, words in wording.items() if isinstance(words, dict)}
        if not inflected:
            return given
        first = {value: next(iter(forms.values()), "") for value, forms in inflected.items()}
        return given | {"wording": wording | first, "inflected": inflected}

    @field_validator("template")
    @classmethod
    def _template_has_the_value(cls, template: Words | None) -> Words | None:
        for text in all_forms(template) if template is not None else ():
            record.check_template(text, "value")
        return template

    def words_for(self, value: str) -> Words:
        """A value's wording, with all its forms if it has several."""
        return self.inflected.get(value, self.wording[value])

    @property
    def named(self) -> list[str]:
        """The values that have a wording, a synonym or an everyday phrase."""
        return [*self.wording, *self.synonyms, *self.everyday]


class Forms(Record):
    """Further ways to say an utterance, whose probabilities are added to the main wording's."""

    articles: list[str] = ["the", ""]
    separators: list[str] = [" ", " and "]
    nouns: list[str] = ["one", ""]  # in place of `default_noun`
    # By attribute and value.
    words: dict[str, Annotated[dict[str, list[Words]], BeforeValidator(_yes_and_no)]] = {}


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
    # Classes of nouns, such as genders. The noun that is spoken decides the article, and the form
    # of each modifier.
    classes: Classes = {}
    forms: Forms = Forms()

    @model_validator(mode="before")
    @classmethod
    def _no_english_with_classes(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not given.get("classes"):
            return given
        forms = given.get("forms", {})
        if isinstance(forms, Forms):
            forms = forms.model_dump(exclude_unset=True)
        return given | {"forms": _FORMS_WITH_CLASSES | forms} if isinstance(forms, dict) else given

    @model_validator(mode="after")
    def _attributes_agree(self) -> Self:
        if len(self.nouns) > max(len(self.levels), 1):
            raise ValueError("only one attribute can be the noun, unless `levels` lists them all")
        if taken := sorted(self.attributes.keys() & RESERVED):
            raise ValueError(
                f"an attribute cannot be named '{taken[0]}', which is a column of objects.parquet"
            )
        self.check_agreement()
        return self

    def check_agreement(self) -> None:
        """Refuse all the nouns that have no class, and all the modifiers that lack a form."""
        with Problems() as problems:
            if self.classes and (self.article is not None or self.forms.articles):
                key = "forms.articles" if self.article is None else "article"
                fix = "Take it out. Each class has its own `article`, and more under `variants`."
                problems.add(UserError(f"`{key}` cannot be used together with `classes`.", fix))
            for key, words, is_noun in self._all_words():
                if is_noun and self.classes:
                    with problems.noting():
                        class_of(words, self.classes, key)
                else:
                    for fault in faults_of_forms(words, self.classes, key):
                        problems.add(fault)

    def _all_words(self) -> Iterator[tuple[str, Words, bool]]:
        """All the words that can be spoken, each with its key and with whether it is a noun."""
        yield "default_noun", self.default_noun, True
        yield from (("forms.nouns", noun, True) for noun in self.forms.nouns if noun)
        for name, attribute in self.attributes.items():
            is_noun = self.place_of(name) == "noun"
            if isinstance(attribute.template, dict):
                yield f"attributes.{name}.template", attribute.template, is_noun
            for value in attribute.wording:
                own, *others = self.ways_to_say(name, value)
                yield f"attributes.{name}.wording.{value}", own, is_noun
                yield from ((f"forms.words.{name}.{value}", words, is_noun) for words in others)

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
        if not self.classes:
            return [self.default_noun, self.article or "", self.separator]
        nouns = self._also_elided(filter(None, [self.default_noun, *self.forms.nouns]))
        return [*nouns, *self.articles, self.separator, *self.forms.separators]

    @property
    def articles(self) -> list[str]:
        """The articles of all the classes."""
        articles = (article for pattern in self.patterns_of("") for article in pattern.articles)
        return list(dict.fromkeys(filter(None, articles)))

    def patterns_of(self, noun: str) -> list[Pattern]:
        """The ways to agree with a noun, from the main one on. With no noun, any class will do."""
        if noun:
            return class_of(noun, self.classes, "in the domain").patterns
        return [pattern for noun_class in self.classes.values() for pattern in noun_class.patterns]

    def ways_to_say(self, attribute: str, value: str) -> list[Words]:
        """A value's own wording, and then the other words that `forms` has for it."""
        others = self.forms.words.get(attribute, {}).get(value, [])
        return [self.attributes[attribute].words_for(value), *others]

    def spellings(self, attribute: str, value: str) -> list[str]:
        """Each way in which the domain's own utterances can spell a value."""
        if not self.classes:
            return [self.attributes[attribute].wording[value]]
        ways = self.ways_to_say(attribute, value)
        return self._also_elided(text for words in ways for text in all_forms(words))

    def _also_elided(self, phrases: Iterable[str]) -> list[str]:
        """Some phrases, and the single words that they make with an article, like `l'armoire`."""
        spelt = []
        for phrase in phrases:
            articles = [pattern.article_of(phrase) for pattern in self.patterns_of("")]
            spelt += [phrase, *(x + phrase for x in articles if x.endswith(APOSTROPHES))]
        return list(dict.fromkeys(spelt))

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
        return self.describe_all([features])[0]

    def describe_all(self, meanings: Iterable[Iterable[Feature]]) -> list[str]:
        """As `describe`, for many sets of features."""
        places = {name: self.place_of(name) for name in self.attributes}
        nouns, befores, afters = (
            [(name, x) for name, x in self.attributes.items() if places[name] == place]
            for place in ("noun", "before", "after")
        )

        def modifiers(attributes: list[Any], values: dict[str, str], form: str) -> str:
            if not self.classes:
                return separate(
                    [x.wording[values[name]] for name, x in attributes if name in values]
                )
            words = [x.words_for(values[name]) for name, x in attributes if name in values]
            return separate([in_form(word, form) for word in words])

        texts, separate = [], self.separator.join
        for features in meanings:
            values = dict(features)
            spoken = self.at_one_level(values) if self.levels else values
            noun = self.default_noun
            for name, attribute in nouns:
                if name in spoken:
                    noun = attribute.wording[values[name]] or noun
            pattern = self.patterns_of(noun)[0] if self.classes else None
            form = pattern.form if pattern else ""
            phrase = self.join(
                modifiers(befores, values, form), noun, modifiers(afters, values, form)
            )
            texts.append(self.with_article((pattern or self).article_of(phrase), phrase))
        return texts

    def with_article(self, article: str, phrase: str) -> str:
        """A phrase after its article. A class's article that ends like `l'` takes no space."""
        is_elided = self.classes and article.endswith(APOSTROPHES)
        return article + phrase if is_elided else self.join(article, phrase)

    def join(self, *parts: str) -> str:
        """Put the domain's space between the parts of a phrase, leaving out any empty part."""
        return self.space.join(filter(None, parts))

    def place_of(self, attribute: str) -> str:
        """Where an attribute is spoken: `before` the noun, as the `noun`, or `after` it."""
        return "noun" if attribute in self.levels else self.attributes[attribute].place or "before"

    def article_of(self, phrase: str) -> str:
        """The article that goes before a phrase in a domain with no classes. It may be none."""
        english = "an" if phrase[0].lower() in "aeiou" else "a"
        return english if self.article is None else self.article
