"""The answers that people gave, on the server or on a page that they saved them from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import multimode

import numpy as np

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.answers import (
    answer_tables_in,
    answered_by,
    note_of_tests,
    of_people,
    read_as_typed,
)
from pipeline.io.cells import as_meant, whole
from pipeline.io.rows import Row, tidy
from pipeline.perspective.scenes import Scene

COLUMNS = ("participant", "task", "scene", "key", "description", "seconds")
TASKS = ("describe", "click")

# For each trial that a participant has answered: the row's place in its file, and the answer
_Earlier = dict[tuple[str, ...], tuple[str, object]]


@dataclass
class Answers:
    """What people wrote, and the balls that they chose.

    Attributes:
        descriptions: By scene, what people wrote.
        choices: By scene and description, the ball of each click.
        speakers: By scene and description, the speakers who gave that description.
        seconds: By task, the time that each answer took.
        elsewhere: The number of answers about scenes that were not asked for.
        tests: The note for a stamp, if test runs stand in for people.
    """

    descriptions: dict[str, list[str]] = field(default_factory=dict)
    choices: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    speakers: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    elsewhere: int = 0
    tests: dict[str, int] = field(default_factory=dict)

    def verdict(self, scene: Scene, description: str) -> tuple[int, str] | None:
        """The ball that most listeners chose, and all their choices as text.

        A tie is drawn by lot. The result is None if no one has answered this description.
        """
        balls = self.choices.get((scene.scene, _spaced(description)))
        if not balls:
            return None
        winner = scene.rng("tie", description).choice(sorted(multimode(balls)))
        return int(winner), " ".join(map(str, balls))

    @property
    def counts(self) -> dict[str, float]:
        """The number of answers to each task, and their median time."""
        counts: dict[str, float] = {}
        for task, seconds in self.seconds.items():
            counts[f"{task}_answers"] = len(seconds)
            counts[f"{task}_median_seconds"] = float(np.median(seconds))
        if self.choices:
            clicks = [len(balls) for balls in self.choices.values()]
            counts["clicks_a_description"] = float(np.mean(clicks))
        return counts


def read_answers(path: Path, scenes: Sequence[Scene]) -> Answers:
    """Read a table, or every table of a folder. An answer that was saved twice counts once."""
    files = answer_tables_in(path) if path.is_dir() else [path]
    by_name = {_name(scene.scene): scene for scene in scenes}
    answers = Answers()
    earlier: _Earlier = {}
    with Problems() as problems:
        rows: list[Row] = []
        for file in files:
            with problems.noting():
                rows += as_meant(read_as_typed(file, COLUMNS), ["description"])
        rows = of_people(rows)
        answers.tests = note_of_tests(map(answered_by, rows))
        for row in rows:
            with problems.noting():
                _add(answers, row, by_name.get(_name(row["scene"])), earlier)
    return answers


def nearest_ball(scene: Scene, x: float, y: float) -> int:
    """The ball whose centre is drawn nearest to a pixel of the listener's picture."""
    boxes = np.array(scene.listener_boxes)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return int(np.linalg.norm(centres - (x, y), axis=1).argmin())


def _add(answers: Answers, row: Row, scene: Scene | None, earlier: _Earlier) -> None:
    """Check one row, and add its answer to `answers`."""
    if (task := row["task"].lower()) not in TASKS:
        raise UserError(f"{row.place}: the task is '{task}'.", "Write describe or click.")
    if scene is None:
        answers.elsewhere += 1
        return
    if row["key"] != scene.key:
        raise UserError(
            f"{row.place}: this answer is about another scene {scene.scene} than the present one.",
            "Use the seed, rooms and settings that made the page, "
            "or take the file out of people.path.",
        )
    if task == "describe":
        text = _spaced(row["description"])
        if _is_new(row, (task, scene.scene, ""), text, earlier):
            answers.seconds.setdefault(task, []).append(_number(row, "seconds"))
            answers.descriptions.setdefault(scene.scene, []).append(text)
    else:
        text = _spaced(row.get("description"))
        point = [_number(row, axis, scene.pixels) for axis in "xy"]
        if _is_new(row, (task, scene.scene, text), point, earlier):
            answers.seconds.setdefault(task, []).append(_number(row, "seconds"))
            answers.choices.setdefault((scene.scene, text), []).append(nearest_ball(scene, *point))
            answers.speakers.setdefault((scene.scene, text), set()).add(row.get("speaker"))


def _is_new(row: Row, trial: tuple[str, ...], answer: object, earlier: _Earlier) -> bool:
    """Whether this is the participant's first answer to a trial. Two that differ are an error."""
    participant = _name(row["participant"])
    key = (participant, *trial)
    if key not in earlier:
        earlier[key] = row.place, answer
        return True
    first_place, first_answer = earlier[key]
    if first_answer != answer:
        raise UserError(
            f"{row.place}: participant {participant} gave another answer to this scene "
            f"in {first_place}.",
            "Delete one of them or, if they are two people, change one's number.",
        )
    notices.warn(f"{row.place} repeats the answer in {first_place}, and counts once.")
    return False


def _number(row: Row, column: str, most: float = math.inf) -> float:
    value = row.number(column)
    if not 0 <= value <= most:
        limit = f"to {most}" if most < math.inf else "up"
        raise UserError(
            f"{row.place}: `{column}` is {value:g}.", f"It must be a number from 0 {limit}."
        )
    return value


def _name(text: str) -> str:
    """One spelling for a number: a spreadsheet writes 0007 as 7, and pandas may write 7.0."""
    return whole(text).lstrip("0") or "0"


def _spaced(text: str) -> str:
    return " ".join(tidy(text).split())
