"""What a study gives the server: trials for one person, and perhaps a game for several."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, Field

from pipeline.collect.pictures import Picture
from pipeline.io.rows import tidy

Cells = Mapping[str, object]  # a row of a table, or a part of one
Json = dict[str, Any]

MOST_CHARACTERS = 500  # that a person may type at once


class Refusal(Exception):
    """A request that is not carried out. The participant is shown the message."""

    def __init__(self, message: str, status: int = 409) -> None:
        super().__init__(message)
        self.status = status


def one_line(text: str) -> str:
    """Text on one line, without the control characters that a table cannot hold."""
    plain = "".join(" " if unicodedata.category(x) in {"Cc", "Cs"} else x for x in text)
    while (line := " ".join(tidy(plain).split())) != plain:  # so a reader changes nothing more
        plain = line
    return line


def _not_blank(text: str) -> str:
    if not (line := one_line(text)):
        raise ValueError("the text is blank")
    return line


TypedText = Annotated[str, Field(max_length=MOST_CHARACTERS), AfterValidator(_not_blank)]


@dataclass(frozen=True)
class Option:
    """Something to choose, or to look at. Each participant gets an order of their own.

    Attributes:
        text: What is shown, unless there is a picture.
        picture: What is shown in place of the text.
        is_marked: Whether it has a frame, as the thing to describe does.
        is_right: Whether it is a right answer. No page is told.
        cells: What choosing it adds to the answer's row. No page is told.
    """

    text: str
    picture: Picture | None = None
    is_marked: bool = False
    is_right: bool = False
    cells: Cells = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """One question. A page gets its kind, question, passage, picture and options, and no more.

    Attributes:
        kind: `write` adds the column `description`, `click` adds `x` and `y`, which are pixels of
            the picture, and `choose` adds the cells of the chosen option.
        name: What `serve.practice` and `serve.checks` call it.
        group: No one gets two trials of one group.
        slot: Trials of a group that have the same slot take turns in one place of the lists.
        factors: Its level of each factor that the lists should balance.
        question: A question of its own, in place of the task's.
        passage: Text to read first.
        picture: A picture to look at, or to click in.
        options: The things to choose from, or to look at.
        is_scale: Whether the options keep their order.
        cells: What the answer's row says about the trial.
        explanation: In practice, what is shown after the answer.
    """

    kind: Literal["write", "choose", "click"]
    name: str = ""
    group: str = ""
    slot: str = ""
    factors: Mapping[str, str] = field(default_factory=dict)
    question: str = ""
    passage: str = ""
    picture: Picture | None = None
    options: Sequence[Option] = ()
    is_scale: bool = False
    cells: Cells = field(default_factory=dict)
    explanation: str = ""

    @property
    def has_right_answer(self) -> bool:
        return any(option.is_right for option in self.options)


class Game(Protocol):
    """The rules of one group's game. The same setup and moves must always give the same game."""

    @property
    def people(self) -> Sequence[int]:
        """The seats of people."""

    @property
    def models(self) -> Mapping[int, str]:
        """The names of the models in the other seats."""

    @property
    def timer(self) -> tuple[object, float | None]:
        """The present step, and the seconds that it may take, if it has a limit."""

    @property
    def progress(self) -> float:
        """The share of the game that has been played. At 1, the game counts, whoever leaves."""

    @property
    def is_over(self) -> bool:
        """Whether the last screen has been shown."""

    @property
    def idle_seats(self) -> list[int]:
        """The seats of people who are there, but have stopped playing."""

    def view(self, seat: int) -> Json:
        """All that one player's page is told."""

    def checked(self, seat: int, move: Json) -> Json:
        """A person's move as it is to be stored. One that the rules forbid raises a `Refusal`."""

    def apply(self, seat: int | None, move: Json, time: float) -> None:
        """Make a stored move, at its time in seconds. With no seat, the timer has run out."""

    def model_move(self, seat: int) -> Callable[[], Json] | None:
        """If a model is to move, a function that gives its move. It runs in another thread."""

    def totals(self, seat: int) -> Cells:
        """What the table of participants says of a player, such as the points for a bonus."""

    def rows(self) -> list[tuple[int, Cells]]:
        """The rows of the table of answers so far, each with its seat."""

    def messages(self) -> list[tuple[int, Cells]]:
        """The rows of the chat's table, each with its seat."""


@dataclass(frozen=True)
class Live:
    """A game that several play at once.

    Attributes:
        people: How many people a game needs.
        page: A folder with game.js and game.css, which draw what `Game.view` gives.
        setup: Gives a new game's setup. It gets those of the earlier games that still count.
        start: Makes the game of a setup.
    """

    people: int
    page: Path
    setup: Callable[[Sequence[Json]], Json]
    start: Callable[[Json], Game]


@dataclass(frozen=True)
class Task:
    """What participants do.

    Attributes:
        folder: Where its tables go, inside `serve.dir`.
        instructions: Markdown, for a laboratory that gives none of its own.
        columns: The columns that its trials, or its game, add to the table of answers.
        read_as: The setting under which a stage reads that table.
        report: The other settings of a command that reports on the answers.
        read_path: What to give that setting inside `serve.dir`, if not the table's path.
        question: What is asked in a trial that has no question of its own.
        trials: The trials, of which each participant gets a list.
        practice: Trials on other material, for a laboratory that names none of its own.
        live: The game that follows the practice, in a task that has no trials.
        notice: What every participant is told before consenting, whatever the consent form says.
        terms: Any other JSON values that must not change once someone has begun.
        summary: What the command prints about the task.
    """

    folder: str
    instructions: str
    columns: Sequence[str]
    read_as: str
    report: Mapping[str, str]
    read_path: str = ""
    question: str = ""
    trials: Sequence[Trial] = ()
    practice: Sequence[Trial] = ()
    live: Live | None = None
    notice: str = ""
    terms: object = None
    summary: str = ""
