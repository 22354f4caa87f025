"""The answers that people saved from the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import multimode

import numpy as np

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.cells import as_meant, whole
from pipeline.io.rows import Row, tidy
from pipeline.io.tables import read_table, tables_in
from pipeline.perspective.scenes import Scene

COLUMNS = ("participant", "task", "scene", "key", "description", "seconds")
TASKS = ("describe", "click")


@dataclass
class Answers:
    """By scene: what people wrote, and the balls that they chose after each speaker's description."""

    descriptions: dict[str, list[str]] = field(default_factory=dict)
    choices: dict[tuple[str, str], list[int]] = field(
        default_factory=dict
    )  # by scene and description
    speakers: dict[tuple[str, str], set[str]] = field(
        default_factory=dict
    )  # who gave that description
    seconds: dict[str, list[float]] = field(default_factory=dict)  # by task
    elsewhere: int = 0  # answers about scenes that were not asked for

    def verdict(self, scene: Scene, description: str) -> tuple[int, str] | None:
        """The ball that most listeners chose, and all their choices; None without any. A tie is drawn by lot."""
        if not (balls := self.choices.get((scene.scene, _spaced(description)))):
            return None
        return int(scene.rng("tie", description).choice(sorted(multimode(balls)))), " ".join(
            map(str, balls)
        )

    @property
    def counts(self) -> dict[str, float]:
        """The number of answers to each task, and their median time."""
        counts: dict[str, float] = {}
        for task, seconds in self.seconds.items():
            counts |= {
                f"{task}_answers": len(seconds),
                f"{task}_median_seconds": float(np.median(seconds)),
            }
        if self.choices:
            counts["clicks_a_description"] = float(
                np.mean([len(balls) for balls in self.choices.values()])
            )
        return counts


def read_answers(path: Path, scenes: Sequence[Scene]) -> Answers:
    """A table, or every table of a folder. An answer that was saved twice counts once."""
    files = tables_in(path) if path.is_dir() else [path]
    by_name = {_name(scene.scene): scene for scene in scenes}
    answers, earlier = Answers(), dict[tuple[str, ...], tuple[str, object]]()
    with Problems() as problems:
        for file in files:
            with problems.noting():
                for row in as_meant(read_table(file, COLUMNS, may_be_empty=True), ["description"]):
                    with problems.noting():
                        _add(answers, row, by_name.get(_name(row["scene"])), earlier)
    return answers


def nearest_ball(scene: Scene, x: float, y: float) -> int:
    """The ball whose centre is drawn nearest to a pixel of the listener's picture."""
    boxes = np.array(scene.listener_boxes)
    return int(np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / 2 - (x, y), axis=1).argmin())


def _add(
    answers: Answers,
    row: Row,
    scene: Scene | None,
    earlier: dict[tuple[str, ...], tuple[str, object]],
) -> None:
    if (task := row["task"].lower()) not in TASKS:
        raise UserError(f"{row.place}: the task is '{task}'.", "Write describe or click.")
    if scene is None:
        answers.elsewhere += 1
        return
    if row["key"] != scene.key:
        raise UserError(
            f"{row.place}: this answer is about another scene {scene.scene} than the present one.",
            "Use the seed, rooms and settings that made the page, or take the file out of people.path.",
        )
    text = _spaced(row["description"] if task == "describe" else row.get("description"))
    point = [_number(row, axis, scene.pixels) for axis in "xy"] if task == "click" else []
    item, answer = (
        (_name(row["participant"]), task, scene.scene, text if point else ""),
        point or text,
    )
    if item in earlier:
        if earlier[item][1] != answer:
            raise UserError(
                f"{row.place}: participant {item[0]} gave another answer to this scene in {earlier[item][0]}.",
                "Delete one of them or, if they are two people, change one's number.",
            )
        notices.warn(f"{row.place} repeats the answer in {earlier[item][0]}, and counts once.")
        return
    earlier[item] = row.place, answer
    answers.seconds.setdefault(task, []).append(_number(row, "seconds"))
    if point:
        answers.choices.setdefault((scene.scene, text), []).append(nearest_ball(scene, *point))
        answers.speakers.setdefault((scene.scene, text), set()).add(row.get("speaker"))
    else:
        answers.descriptions.setdefault(scene.scene, []).append(text)


def _number(row: Row, column: str, most: float = math.inf) -> float:
    if not 0 <= (value := row.number(column)) <= most:
        limit = f"to {most}" if most < math.inf else "up"
        raise UserError(
            f"{row.place}: `{column}` is {value:g}.", f"It must be a number from 0 {limit}."
        )
    return value


def _name(text: str) -> str:
    """A spreadsheet drops the zeros of 0007, and pandas may write it as 7.0."""
    return whole(text).lstrip("0") or "0"


def _spaced(text: str) -> str:
    return " ".join(tidy(text).split())
