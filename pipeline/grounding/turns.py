"""Turns of a dialogue, and reading them back from a transcript."""

import re
from dataclasses import dataclass

from pipeline.grounding.cases import TAG


@dataclass(frozen=True)
class Turn:
    """Something said, at a row of its dialogue."""

    row: int
    time: str
    speaker: str
    text: str
    acts: frozenset[str] = frozenset()  # its grounding acts, where they are labelled

    @property
    def tag(self) -> str:
        """The speaker's tag, such as `[00:01:10] A:`."""
        clock = re.search(r"\d\d:\d\d:\d\d", self.time)
        return f"[{clock[0]}] {self.speaker}:" if clock else f"{self.speaker}:"

    @property
    def line(self) -> str:
        """The turn as a line of a transcript."""
        return f"{self.tag} {self.text}"


def turns_in(transcript: str) -> list[Turn]:
    """The lines that open with a speaker's tag and say something.

    A turn's row is the number of its line, from 0.
    """
    turns = []
    for row, line in enumerate(transcript.split("\n")):
        tag = TAG.match(line)
        if tag and (text := line[tag.end() :].strip()):
            # `Turn.tag` finds the time, if there is one, within the whole tag.
            turns.append(Turn(row, time=tag[0], speaker=tag[1], text=text))
    return turns
