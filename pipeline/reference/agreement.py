"""Agreement: the classes of nouns, such as genders, and the words that change with the class."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import AfterValidator

from pipeline.errors import UserError, suggest
from pipeline.record import Record

# Either words that never change, or the words for each form, as in {m: rojo, f: roja}.
Words = str | dict[str, str]

APOSTROPHES = ("'", "\u2019")  # an article that ends in one is joined to the next word


class Pattern(Record):
    """An article, and the form that modifiers take after it."""

    article: str
    # Articles that replace it before some beginnings of the next word, as in {"l'": [a, e]}.
    article_before: dict[str, list[str]] = {}
    without_noun: str | None = None  # replaces the article where no noun is said
    form: str = ""  # by default, the name of the class

    @property
    def articles(self) -> list[str]:
        """Every article that the pattern can use."""
        return [self.article, *self.article_before, self.without_noun or ""]

    def article_of(self, phrase: str, has_noun: bool = True) -> str:
        """The article that goes before a phrase. The longest beginning that matches decides."""
        if not has_noun and self.without_noun is not None:
            return self.without_noun
        matches = {
            beginning: article
            for article, beginnings in self.article_before.items()
            for beginning in beginnings
            if phrase.casefold().startswith(beginning.casefold())
        }
        return matches[max(matches, key=len)] if matches else self.article


class NounClass(Pattern):
    """Nouns that take the same article and the same form of a modifier."""

    nouns: list[str]  # as they are spoken
    variants: list[Pattern] = []  # further ways to say the same thing, such as `ein kleiner`

    @property
    def patterns(self) -> list[Pattern]:
        """The class's own pattern, and then its variants."""
        return [self, *self.variants]

    def has(self, noun: str) -> bool:
        """Whether the class lists a noun, with or without capitals."""
        return noun.casefold() in map(str.casefold, self.nouns)


def _with_named_forms(classes: dict[str, NounClass]) -> dict[str, NounClass]:
    """Give each pattern that names no form the name of its class."""
    named = {}
    for name, given in classes.items():
        variants = [x.model_copy(update={"form": x.form or name}) for x in given.variants]
        named[name] = given.model_copy(update={"form": given.form or name, "variants": variants})
    return named


Classes = Annotated[dict[str, NounClass], AfterValidator(_with_named_forms)]


def in_form(words: Words, form: str) -> str:
    """The words as they are said in one form."""
    return words if isinstance(words, str) else words[form]


def all_forms(words: Words) -> list[str]:
    """The words in each of their forms, without repeats."""
    return [words] if isinstance(words, str) else list(dict.fromkeys(words.values()))


def form_names(classes: Mapping[str, NounClass]) -> list[str]:
    """The forms that a modifier must have, if it changes at all."""
    return list(dict.fromkeys(x.form for given in classes.values() for x in given.patterns))


def class_of(noun: Words, classes: Mapping[str, NounClass], key: str) -> NounClass:
    """The one class that lists a noun. `key` tells the user where the noun comes from."""
    if not isinstance(noun, str):
        raise UserError(
            f"{key} is a noun, and so cannot have several forms.",
            "Give it one wording, and list that under the `nouns` of its class.",
        )
    names = [name for name, noun_class in classes.items() if noun_class.has(noun)]
    if not names:
        choices = " or ".join(f"classes.{name}.nouns" for name in classes)
        raise UserError(f"The noun '{noun}' ({key}) has no class.", f"Add it to {choices}.")
    if len(names) > 1:
        raise UserError(
            f"The noun '{noun}' is in both classes.{names[0]} and classes.{names[1]}.",
            "Take it out of one of them.",
        )
    return classes[names[0]]


def faults_of_forms(
    words: Words, classes: Mapping[str, NounClass], key: str
) -> Iterator[UserError]:
    """What is wrong with the forms of the modifier at `key`."""
    if isinstance(words, str):
        return
    needed = form_names(classes)
    if not classes:
        yield UserError(
            f"{key} has several forms, but there are no classes of nouns.",
            "Add `classes`, as conf/domain/spanish.yaml does, or give it one wording.",
        )
    elif unknown := [form for form in words if form not in needed]:
        yield UserError(
            f"{key} has the form '{unknown[0]}', which no class uses.", suggest(unknown[0], needed)
        )
    elif missing := [form for form in needed if not words.get(form, "").strip()]:
        yield UserError(
            f"{key} lacks the form '{missing[0]}'.",
            f"Give it words for each of: {', '.join(needed)}.",
        )
