"""The wording of the reference game's prompts."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pipeline.record import Record, template
from pipeline.reference.scenes import Thing

# `auto` is `plain` unless the harness has put a conversation in its place.
Wordings = Annotated[
    list[str],
    BeforeValidator(lambda names: ["plain"] if names == "auto" else names),
    Field(min_length=1),
]


class Shot(Record):
    """A worked example for the judge."""

    object: str
    description: str
    answer: Literal["Yes", "No"]


class Prompts(Record):
    """An option of conf/prompt/."""

    speaker: dict[str, Annotated[str, template("objects", "target")]] = Field(min_length=1)
    listener: Annotated[str, template("objects", "utterance")]
    judge: str
    judge_item: Annotated[str, template("object", "description")]
    judge_shots: list[Shot] = Field(min_length=6)

    def for_speaker(self, wording: str, listing: Sequence[Thing], target: Thing) -> str:
        """Ask for a description of the target."""
        objects = "\n".join(f"- {thing.description}" for thing in listing)
        return self.speaker[wording].format(objects=objects, target=target.description)

    def for_listener(self, listing: Sequence[Thing], utterance: str) -> str:
        """Ask which object an utterance means."""
        objects = "\n".join(
            f"{number}. {thing.description}" for number, thing in enumerate(listing, start=1)
        )
        return self.listener.format(objects=objects, utterance=utterance)

    def for_judge(self, shots: int, thing: Thing, utterance: str) -> str:
        """Ask whether an utterance is true of an object. The object comes first, so that more tokens are shared."""
        item = self.judge_item.format
        examples = [
            f"{item(object=s.object, description=s.description)}\n{s.answer}"
            for s in self.judge_shots[:shots]
        ]
        return "\n\n".join(
            [self.judge, *examples, item(object=thing.description, description=utterance)]
        )
