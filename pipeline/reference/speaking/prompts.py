"""The wording of the reference game's prompts."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pipeline.record import Record, template
from pipeline.reference.scenes import Thing

# The setting `auto` means the wording `plain`, unless a conversation has been put in its place.
Wordings = Annotated[
    list[str],
    BeforeValidator(lambda names: ["plain"] if names == "auto" else names),
    Field(min_length=1),
]


def object_list(listing: Sequence[Thing], numbered: bool = False) -> str:
    """The objects as a prompt shows them: a line each, after a dash or a number."""
    lines = []
    for number, thing in enumerate(listing, start=1):
        mark = f"{number}." if numbered else "-"
        lines.append(f"{mark} {thing.description}")
    return "\n".join(lines)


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
        return self.speaker[wording].format(objects=object_list(listing), target=target.description)

    def for_listener(self, listing: Sequence[Thing], utterance: str) -> str:
        """Ask which object an utterance means."""
        objects = object_list(listing, numbered=True)
        return self.listener.format(objects=objects, utterance=utterance)

    def for_judge(self, shots: int, thing: Thing, utterance: str) -> str:
        """Ask whether an utterance is true of an object, after `shots` worked examples.

        The object comes before the utterance, so that prompts share more of their first tokens.
        """
        examples = []
        for shot in self.judge_shots[:shots]:
            item = self.judge_item.format(object=shot.object, description=shot.description)
            examples.append(f"{item}\n{shot.answer}")
        question = self.judge_item.format(object=thing.description, description=utterance)
        return "\n\n".join(filter(None, [self.judge, *examples, question]))
