"""Reading the three experiments of Degen, Hawkins, Graf, Kreiss and Goodman (2020).

Their files have a row for each answer, which also holds the scene and the authors' coding.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipeline.errors import Problems, UserError
from pipeline.io.cells import GAPS, truth_values
from pipeline.io.rows import Row
from pipeline.io.tables import read_table
from pipeline.reference.corpora.wording import fit_domain, narrowed
from pipeline.reference.domain import Domain
from pipeline.reference.production.answers import as_table
from pipeline.reference.production.coding import Coding
from pipeline.reference.scenes import FACTOR, TRIAL, Corpus, Scene, thing_of

LEVELS = {"subtype": "sub", "type": "basic", "supertype": "super"}  # with the authors' names
# The paths that `download` fetches
PATHS = [
    *(f"data/data_exp{number}.csv" for number in "123"),
    *(f"data/{norm}_exp{number}.csv" for norm in ("typicality", "cost") for number in "23"),
]
_TYPOS = {"framee": "frame"}
_ATYPICAL, _TYPICAL = 0.6, 0.9  # where Experiment 2's ratings are cut into three conditions

Values = dict[str, str]


@dataclass(frozen=True)
class _Answer:
    """What one row says."""

    objects: list[Values]  # the target first
    item: str  # what the authors' models take as a random item
    condition: str
    factors: dict[str, str]
    coding: Coding


def files_in(path: Path) -> dict[str, Path]:
    """The files of answers at a path, by the number of their experiment. There may be none."""
    candidates = [path, *path.glob("data_exp?.csv"), *path.glob("data/data_exp?.csv")]
    names = {f"data_exp{number}.csv": number for number in "123"}
    return dict(sorted({names[x.name]: x for x in candidates if x.name in names}.items()))


def read_degen(path: Path, domain: Domain) -> Corpus:
    """Read whichever experiments are there. Each distinct scene is one trial.

    Args:
        path: The authors' repository, its folder data/, or one file of answers.
        domain: The wording, which the files' own attributes and values extend.
    """
    read: list[tuple[str, Row, _Answer]] = []
    with Problems() as problems:
        for number, file in files_in(path).items():
            columns, read_row = _EXPERIMENTS[number]
            for row in read_table(file, ["gameid", "refexp", *columns.split()]):
                with problems.noting():
                    read.append((number, row, read_row(row)))

    objects = [values for _, _, answer in read for values in answer.objects]
    used: dict[str, list[str]] = {}
    for name, value in sorted({feature for values in objects for feature in values.items()}):
        used.setdefault(name, []).append(value)
    lacked = [name for name in used if any(name not in values for values in objects)]
    fitted = fit_domain(domain, used, lacked)

    scenes: dict[object, Scene] = {}
    sizes: Counter[str] = Counter()
    trials, answers = [], []
    for number, row, answer in read:
        target, *distractors = (tuple(values.items()) for values in answer.objects)
        content = (number, target, *sorted(distractors))
        if content not in scenes:
            sizes[number] += 1
            name = f"exp{number}-{sizes[number]:04d}"
            things = tuple(
                thing_of(index, dict(values), fitted, is_target=index == 1)
                for index, values in enumerate([target, *sorted(distractors)], start=1)
            )
            scenes[content] = Scene(name, things, f"exp{number}-{answer.item}")
            factors = {"experiment": number, **answer.factors}
            trials.append(
                {"trial": name, "item": name, "scene": name, "target_id": "1"}
                | {"condition": answer.condition}
                | {FACTOR + factor: value for factor, value in factors.items()}
            )
        where = {"participant": row["gameid"], "trial": scenes[content].id}
        answers.append(where | {"description": row.get("refexp")} | answer.coding.columns)

    columns_of_trials = dict.fromkeys([*TRIAL, *(name for trial in trials for name in trial)])
    table = pd.DataFrame(trials, columns=list(columns_of_trials)).astype("str")
    counts = {"generated": False, "trials": len(trials), "scenes": len(scenes), "left_out": {}}
    in_use = narrowed(fitted, used)
    return Corpus(list(scenes.values()), table, fitted, in_use, counts, {}, as_table(answers))


def _redundancy(row: Row) -> _Answer:
    """Experiment 1: either colour or size is enough, and the other may be added."""
    columns = ["targetitem", *(f"alt{number}name" for number in range(1, 5))]
    present = [column for column in columns if row[column] != "undefined"]
    objects = [_named(row, column, "size", "colour", "type") for column in present]
    sufficient = row["sufficientproperty"].replace("color", "colour")
    distractors, same = row["numdistractors"], row["numsamedistractors"]
    mentions = {"colour": "colormentioned", "size": "sizementioned", "type": "typementioned"}
    return _Answer(
        objects,
        objects[0]["type"],
        f"{sufficient} is enough; {distractors} distractors, {same} alike",
        {"sufficient": sufficient, "distractors": distractors, "same": same},
        _coded(row, mentions),
    )


def _typicality(row: Row) -> _Answer:
    """Experiment 2: food in colours that are more or less typical of it."""
    objects = [_named(row, column, "colour", "type") for column in ("target", "dist1", "dist2")]
    rating = row.number("normedtypicality")
    degree = "low" if rating < _ATYPICAL else "middling" if rating < _TYPICAL else "high"
    need = "colour not needed" if row["context"].startswith("over") else "colour needed"
    rival = "shared" if row["context"].endswith("-cc") else "unique"
    coding = _coded(row, {"colour": "colormentioned", "type": "itemmentioned"})
    return _Answer(
        objects,
        row["target"],
        f"{need}, {rival}; typicality {degree}",
        {"context": row["context"], "typicality": row["normedtypicality"]},
        Coding("other") if row["utterancetype"] == "OTHER" else coding,
    )


def _levels(row: Row) -> _Answer:
    """Experiment 3: a dalmatian, which may be called a dog or an animal."""
    objects = []
    for role in ("target", "alt1", "alt2"):
        names = {level: row.get(f"{role}_{theirs}") for level, theirs in LEVELS.items()}
        objects.append({level: name for level, name in names.items() if name not in {"", *GAPS}})
    coding = _coded(row, LEVELS)
    return _Answer(
        objects,
        row["target_sub"],
        row["redcondition"].replace("_", " "),
        {"context": row["condition"]},
        coding if coding.mentions else Coding("other"),
    )


def _named(row: Row, column: str, *attributes: str) -> Values:
    """An object from its name, such as small_brown_belt."""
    values = [_TYPOS.get(value, value) for value in row[column].split("_")]
    if len(values) != len(attributes) or not all(values):
        problem = f"{row.place}: '{row[column]}' under '{column}' names no object."
        raise UserError(problem, f"It must have the form {'_'.join(attributes).upper()}.")
    return dict(zip(attributes, values, strict=True))


def _coded(row: Row, columns: dict[str, str]) -> Coding:
    """The authors' coding, from the column of each attribute."""
    truth = truth_values([row[column] for column in columns.values()])
    if not truth:
        problem = f"{row.place}: the coding under {', '.join(columns.values())} is unclear."
        raise UserError(problem, "Each cell must be TRUE or FALSE.")
    return Coding("coded", frozenset(name for name, x in columns.items() if truth[row[x]]))


# For each experiment, the columns by which its file is known, and the reader of a row
_EXPERIMENTS: dict[str, tuple[str, Callable[[Row], _Answer]]] = {
    "1": (
        "targetitem alt1name alt2name alt3name alt4name sufficientproperty numdistractors "
        "numsamedistractors colormentioned sizementioned typementioned",
        _redundancy,
    ),
    "2": (
        "target dist1 dist2 context normedtypicality utterancetype colormentioned itemmentioned",
        _typicality,
    ),
    "3": (
        "target_sub target_basic target_super alt1_sub alt1_basic alt1_super alt2_sub alt2_basic "
        "alt2_super condition redcondition sub basic super",
        _levels,
    ),
}
