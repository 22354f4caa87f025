"""Reading the utterances that a user wants scored."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pipeline.errors import Problems, UserError
from pipeline.io import limits, notices
from pipeline.io.cells import GAPS, warn_of_gaps_and_errors, whole
from pipeline.io.rows import Row
from pipeline.io.tables import NOTES, columns_of, passed_over, read_table
from pipeline.lm.boundaries import STOP_MARKS

_SCENE_COLUMN = re.compile(r"scenes?[\W_]*(id|name|no|nr|num|number)?")
_STOPS = f"{STOP_MARKS} "  # stripped from the end of an utterance, since the scorer adds a stop


def read_utterances(path: Path, trials: pd.DataFrame | None) -> dict[str, list[str]]:
    """The user's utterances for each scene, by the scene's id.

    A row with no `scene` is for all scenes. The table may have no rows.

    Args:
        path: A table with the column `utterance`.
        trials: The corpus's trials. Without them, as when the corpus could not be read, the names
            of scenes are not checked.
    """
    records = [] if trials is None else trials.to_dict("records")
    # A user may name a scene by its id, or by any item that shows it.
    scene_ids = {trial[key]: trial["scene"] for key in ("scene", "item") for trial in records}
    rows = read_table(path, ["utterance"], may_be_empty=True)
    warn_of_gaps_and_errors(rows, "utterance")
    column = min(filter(_SCENE_COLUMN.fullmatch, columns_of(rows)), key=len, default="scene")
    # The inner dictionaries are ordered sets. The key "" holds the utterances for all scenes.
    by_scene: dict[str, dict[str, None]] = {"": {}}
    first_places: dict[tuple[str, str], str] = {}
    repeats, line_breaks = [], []
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                name = _scene_name(row, column, scene_ids)
                text = _utterance(row)
                first_place = first_places.setdefault((name, text), row.place)
                if first_place != row.place:
                    repeats.append(f"{row.place} repeats {first_place}, and is scored once.")
                if "\n" in row["utterance"]:
                    line_breaks.append(
                        f"{row.place}: several lines are read as the one utterance '{text:.80}'."
                    )
                by_scene.setdefault(scene_ids.get(name, ""), {})[text] = None
    notices.warn_of_first(repeats)
    notices.warn_of_first(line_breaks)
    _report_columns(path, rows, column)

    common = by_scene.pop("")
    limits.UTTERANCES.check(len(common) + max(map(len, by_scene.values()), default=0), path)
    utterances = {scene: common | by_scene.get(scene, {}) for scene in set(scene_ids.values())}
    return {scene: list(texts) for scene, texts in utterances.items() if texts}


def _utterance(row: Row) -> str:
    text = " ".join(row["utterance"].split()).rstrip(_STOPS)
    if not text:
        raise UserError(
            f"{row.place}: the utterance has no words.", "Fill it in, or delete the row."
        )
    return text


def _scene_name(row: Row, column: str, scenes: Mapping[str, str]) -> str:
    """The scene that a row names, or an empty string if the row is for all scenes.

    In a column with gaps, pandas writes scene 1 as `1.0`, and R writes each gap as `NA`.
    """
    name = row.get(column)
    if not name or not scenes or name in scenes:
        return name
    if name in GAPS:
        notices.note(
            f"'{name}' under '{column}' is read as an empty cell, "
            "so those utterances are for all scenes."
        )
        return ""
    if whole(name) not in scenes:
        raise UserError(
            f"{row.place}: the corpus has no scene '{name}'.", "Use a name in corpus.path."
        )
    return whole(name)


def _report_columns(path: Path, rows: Sequence[Row], scene_column: str) -> None:
    """Say which column is read as the scene, and which columns are passed over."""
    has_scenes = scene_column in columns_of(rows)
    if scene_column != "scene":
        notices.note(f"{path}: the column '{scene_column}' is read as `scene`.")
    for column, row in passed_over(rows, ["utterance", scene_column]).items():
        text = (
            f"{row.place}: the utterance is '{row['utterance']:.60}', "
            f"and '{row.get(column):.60}' under '{column}' is passed over."
        )
        if has_scenes or column in NOTES:
            notices.note(text)
        else:
            notices.warn(
                f"{text} Every utterance is scored in every scene. "
                "If that column names one, call it `scene`."
            )
