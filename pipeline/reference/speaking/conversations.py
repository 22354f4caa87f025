"""Wordings that are conversations: a system message, earlier turns, examples and a prefill."""

import math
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
from pipeline.io import notices
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Thing, thing_of
from pipeline.reference.speaking.games import Conversation, Game

EXAMPLE_OBJECTS = 3
FEWEST_MODIFIERS = 2  # with one, every example would repeat its target word for word
MOST_MODIFIERS = 3  # in an example; three modifiers can be chosen in seven ways

# The objects as listed, the target, and what is said of the target.
Example = tuple[Sequence[Thing], Thing, str]


def _names_the_target(message: str) -> str:
    fields = {name for _, name, _, _ in Formatter().parse(message) if name is not None}
    naming = {"target", "number"}
    unknown = fields - {"objects", *naming}
    if "objects" not in fields or not fields & naming or unknown:
        raise ValueError(
            "the message must have the field {objects}, then {target} or {number}, and no other"
        )
    message.format(**dict.fromkeys(fields, ""))  # raises an error if a field is malformed
    return message


class Turn(Record):
    """An earlier turn of a conversation, written out in the settings."""

    role: Literal["user", "assistant"]
    content: str


class Wording(Record):
    """One way to ask the speaker. The model sees the parts in the order of these fields."""

    system: str | None = None
    turns: list[Turn] = []
    # The fewest examples to generate. They show the format, and not which attributes are needed.
    examples: NonNegativeInt = 0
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
        turns = [(turn.role, turn.content) for turn in self.turns]
        opening = Conversation(self.message, self.prefill, (*system, *turns))
        answered = tuple(
            (opening.ask(things, target), answer) for things, target, answer in examples
        )
        return replace(opening, examples=answered)


class Conversations(Record):
    """An option of conf/conversations/."""

    wordings: dict[str, Wording] = {}
    vocabulary: Domain = Domain.model_validate({})  # the domain of the examples
    # The calibration wording has no examples.
    calibration: Wording = Wording(
        system="Refer to the target.", message="{objects}\nTarget: {target}"
    )

    def among(self, wordings: Iterable[str]) -> list[str]:
        """Which of some wordings are conversations."""
        return [name for name in dict.fromkeys(wordings) if name in self.wordings]

    def vocabulary_for(self, domain: Domain) -> Domain:
        """The examples' domain, without any value that could be taken for one of `domain`."""
        taken = [
            _words(phrase)
            for name, attribute in domain.attributes.items()
            for phrases in [
                *(domain.spellings(name, value) for value in attribute.wording),
                *attribute.synonyms.values(),
                *attribute.everyday.values(),
            ]
            for phrase in phrases
        ]

        def is_taken(phrase: str) -> bool:
            words = _words(phrase)
            return any(other and (other <= words or words <= other) for other in taken)

        if domain.classes and not self.vocabulary.classes:
            notices.warn(
                "The domain has classes of nouns, but the vocabulary of the examples has none, so "
                "the examples may be in another language than the scenes. Choose a file of "
                "conf/conversations/ in the scenes' language, as in conversations=spanish."
            )
        attributes = {}
        for name, attribute in self.vocabulary.attributes.items():
            free = {
                value: phrase
                for value, phrase in attribute.wording.items()
                if not any(map(is_taken, self.vocabulary.spellings(name, value)))
            }
            if len(free) < 2:
                raise UserError(
                    f"The examples need two values of {name} that the scenes do not use, "
                    f"and have {len(free)}.",
                    f"Add some to vocabulary.attributes.{name} "
                    "in your file of conf/conversations/.",
                )
            attributes[name] = attribute.model_copy(update={"wording": free})
        vocabulary = self.vocabulary.model_copy(update={"attributes": attributes})
        if vocabulary.noun is None or len(attributes) < 3:
            raise UserError(
                "The examples need a noun and two other attributes.",
                "List them under vocabulary.attributes in your file of conf/conversations/, "
                "as default.yaml does.",
            )
        return vocabulary

    def attach(self, games: Iterable[Game], domain: Domain, seed: int) -> list[Game]:
        """Give a conversation to each game whose wording is one. Examples show the format alone."""

        @cache
        def conversation(name: str, modifiers: int) -> Conversation:
            wording = self.wordings[name]
            if not wording.examples:
                return wording.after([])
            rng = random.Random(f"{seed}/{name}")
            vocabulary = self.vocabulary_for(domain)
            return wording.after(format_examples(vocabulary, modifiers, wording.examples, rng))

        def with_conversation(game: Game) -> Game:
            if game.wording not in self.wordings:
                return game
            attributes = {name for thing in game.scene.things for name, _ in thing.features}
            modifiers = len(attributes.difference(domain.nouns))
            return replace(game, conversation=conversation(game.wording, modifiers))

        return [with_conversation(game) for game in games]


def format_examples(
    vocabulary: Domain, modifiers: int, fewest: int, rng: random.Random
) -> Iterator[Example]:
    """Examples that show the format of an answer, and say nothing of which attributes are needed.

    Any one modifier finds the target, and each set of modifiers is said equally often. So no answer
    fails the listener, and none shows what to do when only some attributes would find the target.

    Args:
        vocabulary: The domain of the examples' objects.
        modifiers: How many attributes, besides the noun, the objects of the real game have.
        fewest: The number of examples, which is rounded up so that all sets come equally often.
        rng: Draws the objects and the orders.
    """

    def draw(attribute: str, unlike: str | None = None) -> str:
        values = vocabulary.attributes[attribute].wording
        return rng.choice([value for value in values if value != unlike])

    noun_attribute = str(vocabulary.noun)
    count = min(max(modifiers, FEWEST_MODIFIERS), MOST_MODIFIERS)
    names = [name for name in vocabulary.attributes if name != vocabulary.noun][:count]
    subsets = [subset for size in range(len(names)) for subset in combinations(names, size + 1)]
    rng.shuffle(subsets)
    rounds = math.ceil(fewest / len(subsets))
    for subset in subsets * rounds:
        noun = {noun_attribute: draw(noun_attribute)}
        target = {name: draw(name) for name in names}
        distractors = [
            {name: draw(name, unlike=target[name]) for name in names}
            for _ in range(EXAMPLE_OBJECTS - 1)
        ]
        things = [
            thing_of(number, values | noun, vocabulary)
            for number, values in enumerate([target, *distractors])
        ]
        mentioned = {name: target[name] for name in subset} | noun
        yield rng.sample(things, len(things)), things[0], vocabulary.describe(mentioned.items())


@cache
def _words(phrase: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", phrase.lower())) - {"a", "an", "with"}
