"""People's answers: a user's table of them, or those that come with a corpus."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import Problems, UserError, suggest
from pipeline.io import notices
from pipeline.io.answers import read_peoples
from pipeline.io.cells import GAPS, as_meant, texts_under, warn_of_lookalikes
from pipeline.io.rows import Row
from pipeline.io.tables import NOTES, ROW_NUMBERS, columns_of
from pipeline.reference.measures.people import descriptions_of
from pipeline.reference.production.coding import USABLE, Coder, Coding
from pipeline.reference.scenes import FACTOR, Corpus, Thing

# `trial` is a row of trials.parquet, and `row` says where the answer stands in its own file.
ANSWER = ["participant", "trial", "row", "description", "status", "mentions", "unread"]
LEFT_OUT = {
    "unreadable": "that depend on an unknown word",
    "false": "that are false of the target",
    "blank": "that are blank",
    "position": "that use position",
    "other": "that the authors coded as no candidate",
}
_WORDS_SHOWN = 30
_SCENES_SHOWN = 20
_REPEATED = "Delete a repeated row. If they saw the scene twice, add a column 'trial' that differs."

Trial = Mapping[Hashable, Any]  # a row of the corpus's trials


def read_rows(path: Path) -> list[Row]:
    """The rows of a table of answers, which may have none."""
    rows = read_peoples(path, ["participant", "scene"])
    return as_meant(rows, ["participant", "scene", "target"])


def descriptions_in(rows: Sequence[Row]) -> list[str]:
    """What people said in each row."""
    return texts_under(rows, "description")


def answers_of(rows: Sequence[Row], corpus: Corpus) -> pd.DataFrame:
    """A row for each answer, with what it mentions and with the user's factors.

    Args:
        rows: The user's table. If it has no rows, any answers that the corpus holds are taken.
        corpus: The scenes that people described.
    """
    if rows:
        return _from_table(rows, corpus)
    return _from_annotations(corpus) if corpus.answers is None else corpus.answers


def as_table(answers: Sequence[Mapping[str, str]]) -> pd.DataFrame:
    """Answers as a table of text, in which an empty cell is missing."""
    columns = dict.fromkeys([*ANSWER, *(name for answer in answers for name in answer)])
    rows = [{name: text or None for name, text in answer.items()} for answer in answers]
    return pd.DataFrame(rows, columns=list(columns)).astype("str")


def counts_of(answers: pd.DataFrame) -> dict[str, int]:
    """How many answers there are, from how many people, and how many have each status."""
    statuses = answers["status"].value_counts(sort=False).to_dict()
    return {"answers": len(answers), "participants": answers["participant"].nunique(), **statuses}


def in_words(answers: pd.DataFrame) -> str:
    """A sentence on how many answers are used, and why the others are not."""
    counts = counts_of(answers)
    left_out = [f"{counts[status]:,} {why}" for status, why in LEFT_OUT.items() if status in counts]
    return (
        f"{len(answers):,} answers from {counts['participants']:,} participants. "
        f"Left out: {', '.join(left_out) or 'none'}."
    )


def warn_of_unread(answers: pd.DataFrame) -> None:
    """Name the words that the rule does not know, and the first answers that are left out."""
    words = Counter(" ".join(answers["unread"].dropna()).split())
    if words:
        commonest = notices.listed([word for word, _ in words.most_common()], _WORDS_SHOWN)
        notices.warn(
            f"In people's answers, these words are not known, and are passed over: {commonest}. "
            "A file in conf/domain/ can give them as synonyms, or list them under `ignore`."
        )
    lost = answers[
        answers["status"].isin(["unreadable", "false", "position"]) & answers["row"].notna()
    ]
    notices.warn_of_first(
        [
            f"{answer['row']}: '{answer['description']:.60}' is left out, as one of the answers "
            f"{LEFT_OUT[answer['status']]}."
            for answer in lost.to_dict("records")
        ]
    )


def _from_table(rows: Sequence[Row], corpus: Corpus) -> pd.DataFrame:
    coder, names = Coder(rows, corpus.domain), columns_of(rows)
    if "description" not in names and not coder.columns:
        raise UserError(
            f"{rows[0].place}: the table has no column named 'description'.",
            "Name the column of people's words so, or list their attributes under 'mentioned'.",
        )
    if coder.columns:
        notices.note(f"Your own coding of the answers is in: {', '.join(coder.columns)}.")
    warn_of_lookalikes(rows, "participant")
    used = {"participant", "scene", "description", *coder.columns, *NOTES, *ROW_NUMBERS}
    factors = {name: texts_under(rows, name) for name in names if name not in used}
    finder = TrialFinder(corpus)
    answers, repeats = [], []
    showings: dict[tuple[str, ...], Row] = {}  # the first row of a participant and a trial
    copies: dict[tuple[str, ...], Row] = {}  # the first that also has the same factors and answer
    with Problems() as problems:
        for index, row in enumerate(rows):
            with problems.noting():
                participant = participant_of(row)
                trial, target = finder.find(row)
                cells = {FACTOR + name: texts[index] for name, texts in factors.items()}
                showing = (participant, trial["trial"])
                answer = (*showing, *cells.values(), *map(row.get, ["description", *coder.columns]))
                if copies.setdefault(answer, row) is not row:
                    raise UserError(_repeated(row, copies[answer]), _REPEATED)
                if showings.setdefault(showing, row) is not row:
                    repeats.append(f"{_repeated(row, showings[showing])} Both answers count.")
                where = {"participant": participant, "trial": trial["trial"], "row": _place(row)}
                coding = coder.code(row, target, finder.scenes[trial["scene"]])
                answers.append(
                    where | {"description": row.get("description")} | coding.columns | cells
                )
    notices.warn_of_first(repeats, most=1)
    notices.warn_of_first(finder.other_targets, most=1)
    table = as_table(answers)
    if not table["status"].isin(USABLE).any():
        warn_of_unread(table)
        raise UserError(
            f"{rows[0].place}: no answer, from this one on, reads as true of its target.",
            "Check the scenes' targets, add synonyms to the domain, or give your own coding.",
        )
    return table


def participant_of(row: Row) -> str:
    """Who gave the answer in a row."""
    name = row.get("participant")
    if not name or name in GAPS:
        problem = f"{row.place}: the participant is missing."
        raise UserError(problem, "Fill in the cell under 'participant', or delete the row.")
    return name


def _repeated(row: Row, first: Row) -> str:
    return (
        f"{row.place}: participant '{row['participant']}' has already answered scene "
        f"'{row['scene']}', at {first.place.rpartition(', ')[2]}."
    )


def _place(row: Row) -> str:
    """Where a row stands, without the folders above its file."""
    return re.sub(r"^.*[/\\]", "", row.place)


class TrialFinder:
    """Finds the trial that a row of answers names, by its scene and, if need be, its target."""

    def __init__(self, corpus: Corpus) -> None:
        self.scenes = {scene.id: scene for scene in corpus.scenes}
        self._names = sorted(set(corpus.trials["item"]))
        self.other_targets: list[str] = []  # a warning for each row that names a distractor
        self._by_name: dict[str, list[tuple[Trial, Thing]]] = {}
        for trial in corpus.trials.to_dict("records"):
            scene = self.scenes[trial["scene"]]
            target = scene.things[scene.index(trial["target_id"])]
            self._by_name.setdefault(trial["item"].casefold(), []).append((trial, target))

    def find(self, row: Row) -> tuple[Trial, Thing]:
        name = row["scene"]
        trials = self._by_name.get(name.casefold())
        if not trials:
            hint = suggest(name, self._names)
            if hint.startswith("Choose") and len(self._names) > _SCENES_SHOWN:
                hint = f"The scenes at corpus.path are {notices.listed(self._names)}."
            raise UserError(f"{row.place}: there is no scene '{name}'.", hint)
        if len(trials) == 1:
            [(trial, target)] = trials
            distractors = {x.id for x in self.scenes[trial["scene"]].things} - {target.id}
            if row.get("target") in distractors:
                self.other_targets.append(
                    f"{row.place}: '{row['target']}' under 'target' is not the object that scene "
                    f"'{name}' marks as its target. The scene's mark is taken."
                )
            return trial, target
        by_id = {trial["trial"][len(name) + 1 :]: (trial, thing) for trial, thing in trials}
        if row.get("target") not in by_id:
            raise UserError(
                f"{row.place}: scene '{name}' has {len(trials)} targets, and the row names none.",
                f"Mark one target in the scenes, or give its object_id here under 'target': "
                f"{notices.listed(by_id)}.",
            )
        return by_id[row.get("target")]


def _from_annotations(corpus: Corpus) -> pd.DataFrame:
    """TUNA's answers. A trial's name, such as s101t1, begins with that of its participant."""
    annotated = corpus.trials.dropna(subset=["annotation", "description"])
    described = {x.trial: x.features for x in descriptions_of(annotated, corpus.domain)[0]}
    scenes = {scene.id: scene for scene in corpus.scenes}
    answers = []
    for trial in annotated.to_dict("records"):
        scene, features = scenes[trial["scene"]], described.get(trial["trial"])
        if features is None:
            coding = Coding("position")
        elif features <= scene.things[scene.index(trial["target_id"])].features:
            coding = Coding("coded", frozenset(name for name, _ in features))
        else:
            coding = Coding("false")
        participant = re.sub(r"(?<=\d)t\d+$", "", trial["trial"])
        where = {"participant": participant, "trial": trial["trial"]}
        answers.append(where | {"description": trial["description"]} | coding.columns)
    return as_table(answers)
