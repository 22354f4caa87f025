"""Wordings that are conversations: a system message, earlier turns, examples and a prefill."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, NonNegativeInt, model_validator

from pipeline.errors import UserError
from pipeline.record import Record
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import Thing, thing_of
from pipeline.reference.speaking.games import Conversation, Game

EXAMPLE_OBJECTS = 3
MOST_MODIFIERS = 3  # in an example; they have seven sets

Example = tuple[
    Sequence[Thing], Thing, str
]  # the objects as listed, the target, and what is said of it


def _names_the_target(message: str) -> str:
    fields = {name for _, name, _, _ in Formatter().parse(message) if name is not None}
    if (
        "objects" not in fields
        or not fields & {"target", "number"}
        or fields - {"objects", "target", "number"}
    ):
        raise ValueError(
            "the message must have the field {objects}, then {target} or {number}, and no other"
        )
    message.format(**dict.fromkeys(fields, ""))
    return message


class Turn(Record):
    """A turn that is written out."""

    role: Literal["user", "assistant"]
    content: str


class Wording(Record):
    """One way to ask the speaker. Its parts come in the order in which they stand here."""

    system: str | None = None
    turns: list[Turn] = []
    examples: NonNegativeInt = (
        0  # the fewest generated turns, which show the format and say nothing of need
    )
    message: Annotated[str, AfterValidator(_names_the_target)]
    prefill: str = ""

    @model_validator(mode="after")
    def _turns_alternate(self) -> Self:
        if [turn.role for turn in self.turns] != ["user", "assistant"] * (len(self.turns) // 2):
            raise ValueError("turns must alternate, from the user's to the assistant's")
        return self

    def after(self, examples: Iterable[Example]) -> Conversation:
        """The conversation in which the speaker has already answered these examples."""
        system = [("system", self.system)] if self.system else []
        opened = Conversation(
            self.message, self.prefill, (*system, *((x.role, x.content) for x in self.turns))
        )
        return replace(
            opened,
            examples=tuple((opened.ask(things, target), said) for things, target, said in examples),
        )


class Conversations(Record):
    """An option of conf/conversations/."""

    wordings: dict[str, Wording] = {}
    vocabulary: Domain = Domain.model_validate({})  # of the examples
    calibration: Wording = Wording(
        system="Refer to the target.", message="{objects}\nTarget: {target}"
    )  # with no examples

    def among(self, wordings: Iterable[str]) -> list[str]:
        """Which of some wordings are conversations."""
        return [name for name in dict.fromkeys(wordings) if name in self.wordings]

    def vocabulary_for(self, domain: Domain) -> Domain:
        """The examples' domain, without any value that could be taken for one of the test's."""
        taken = [
            _words(phrase)
            for attribute in domain.attributes.values()
            for phrases in [
                attribute.wording.values(),
                *attribute.synonyms.values(),
                *attribute.everyday.values(),
            ]
            for phrase in phrases
        ]
        attributes = {}
        for name, attribute in self.vocabulary.attributes.items():
            free = {
                value: phrase
                for value, phrase in attribute.wording.items()
                if not any(
                    words and (words <= _words(phrase) or _words(phrase) <= words)
                    for words in taken
                )
            }
            if len(free) < 2:
                raise UserError(
                    f"The examples need two values of {name} that the scenes do not use, and have {len(free)}.",
                    f"Add some to vocabulary.attributes.{name} in your file of conf/conversations/.",
                )
            attributes[name] = attribute.model_copy(update={"wording": free})
        vocabulary = self.vocabulary.model_copy(update={"attributes": attributes})
        if vocabulary.noun is None or len(attributes) < 3:
            raise UserError(
                "The examples need a noun and two other attributes.",
                "List them under vocabulary.attributes in your file of conf/conversations/, as default.yaml does.",
            )
        return vocabulary

    def attach(self, games: Iterable[Game], domain: Domain, seed: int) -> list[Game]:
        """The games, each with its conversation if its wording is one. Examples show the format alone."""

        @cache
        def conversation(name: str, modifiers: int) -> Conversation:
            wording = self.wordings[name]
            rng = random.Random(f"{seed}/{name}")
            if not wording.examples:
                return wording.after([])
            return wording.after(
                format_examples(self.vocabulary_for(domain), modifiers, wording.examples, rng)
            )

        def modifiers(game: Game) -> int:
            return len(
                {name for thing in game.scene.things for name, _ in thing.features} - {domain.noun}
            )

        return [
            replace(game, conversation=conversation(game.wording, modifiers(game)))
            if game.wording in self.wordings
            else game
            for game in games
        ]


def format_examples(
    vocabulary: Domain, modifiers: int, fewest: int, rng: random.Random
) -> Iterator[Example]:
    """Examples that say nothing of need: any one modifier finds the target, and each set of them is said equally often.

    So no answer fails the listener, and none shows what to do when only some attributes would find the target.
    """
    names = [name for name in vocabulary.attributes if name != vocabulary.noun][
        : min(max(modifiers, 1), MOST_MODIFIERS)
    ]
    subsets = [subset for size in range(len(names)) for subset in combinations(names, size + 1)]
    rng.shuffle(subsets)
    for subset in subsets * -(-fewest // len(subsets)):
        noun = {
            str(vocabulary.noun): rng.choice(
                list(vocabulary.attributes[str(vocabulary.noun)].wording)
            )
        }
        own = {name: rng.choice(list(vocabulary.attributes[name].wording)) for name in names}
        others = [
            {
                name: rng.choice([x for x in vocabulary.attributes[name].wording if x != own[name]])
                for name in names
            }
            for _ in range(EXAMPLE_OBJECTS - 1)
        ]
        things = [thing_of(n, values | noun, vocabulary) for n, values in enumerate([own, *others])]
        said: Features = frozenset(({name: own[name] for name in subset} | noun).items())
        yield rng.sample(things, len(things)), things[0], vocabulary.describe(said)


@cache
def _words(phrase: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", phrase.lower())) - {"a", "an", "with"}
