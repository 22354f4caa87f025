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
        """Such as `[00:01:10] A:`."""
        clock = re.search(r"\d\d:\d\d:\d\d", self.time)
        return f"[{clock[0]}] {self.speaker}:" if clock else f"{self.speaker}:"

    @property
    def line(self) -> str:
        """As a line of a transcript."""
        return f"{self.tag} {self.text}"


def turns_in(transcript: str) -> list[Turn]:
    """The lines that open with a speaker's tag and say something. A turn's row is its line, from 0."""
    lines = [(n, TAG.match(line), line) for n, line in enumerate(transcript.split("\n"))]
    turns = [Turn(n, tag[0], tag[1], line[tag.end() :].strip()) for n, tag, line in lines if tag]
    return [turn for turn in turns if turn.text]
