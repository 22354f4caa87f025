"""What the ladder found: each speaker's cells, and the tables that set them side by side."""

from dataclasses import dataclass, replace

import pandas as pd

from pipeline import stats
from pipeline.reference.ladder import people, verdicts
from pipeline.reference.ladder.verdicts import Cell

RUNGS = {"three": "three objects", "degen": "Degen's scenes", "six": "six objects"}
QUESTIONS = {"default": "by default", "taught": "after examples"}
_WHERE = ["question", "rung", "matched"]


@dataclass(frozen=True)
class Ladder:
    """The rows of ladder.parquet and calibration.parquet, and their cells.

    Either file may be missing, and `table` is None if both are.
    """

    table: pd.DataFrame | None
    cells: list[Cell]
    margin: float

    def of(self, speaker: str, question: str | None = None) -> list[Cell]:
        """One speaker's cells, from easy to hard."""
        cells = [cell for cell in self.cells if cell.speaker == speaker]
        return [cell for cell in cells if question is None or cell.question == question]

    @property
    def model(self) -> str:
        """The speaker that stands for the model: `sampled` if the model gives no probabilities."""
        return "model" if self.of("model") else "sampled"

    @property
    def questions(self) -> dict[str, list[Cell]]:
        """The model's cells under each question that it was asked."""
        by_question = {question: self.of(self.model, question) for question in QUESTIONS}
        return {question: cells for question, cells in by_question.items() if cells}

    def rows(self, speaker: str) -> pd.DataFrame:
        """One speaker's rows."""
        if self.table is None:
            return pd.DataFrame(columns=_WHERE)
        return self.table[self.table["speaker"] == speaker]


def of_ladder(tables: list[pd.DataFrame], six_objects: Cell | None, margin: float) -> Ladder:
    """Every speaker's cells, with their verdicts.

    Args:
        tables: Whichever of ladder.parquet and calibration.parquet are there.
        six_objects: The `sensitivity` stage's result, which stands for the last rung if the ladder
            stops short of that rung.
        margin: The sensitivity that an interval must stay below for the verdict `does_not`.
    """
    table = pd.concat(tables, ignore_index=True) if tables else None
    cells = [] if table is None else verdicts.cells_of(table)
    if six_objects and not any(cell.rung == "six" for cell in cells):
        # The cell takes the model's name on the other rungs, so that they are judged together.
        names = (cell.speaker for cell in cells if cell.speaker in ("model", "sampled"))
        cells.append(replace(six_objects, speaker=next(names, six_objects.speaker)))
    return Ladder(table, verdicts.judge(cells, margin), margin)


def scenes_in_words(rung: object, matched: object) -> str:
    """The name of one version of a rung."""
    name = RUNGS[str(rung)]
    return f"{name}, word-matched" if matched else name


def place_of(question: object, rung: object, matched: object) -> dict[str, str]:
    """The columns that name a cell in a table."""
    return {"asked": QUESTIONS[str(question)], "scenes": scenes_in_words(rung, matched)}


def by_wording(found: Ladder) -> pd.DataFrame:
    """The model's sensitivity in each cell, with a column for each wording."""
    table = []
    for where, cell_rows in found.rows(found.model).groupby(_WHERE, sort=False):
        wordings = cell_rows.groupby("wording")
        estimates = {str(wording): verdicts.sensitivity(rows) for wording, rows in wordings}
        table.append(place_of(*where) | estimates)
    return pd.DataFrame(table)


def free_speech(found: Ladder) -> pd.DataFrame:
    """The sampled descriptions beside the scored ones.

    The gap is in the rate of mention, sampled minus scored.
    """
    sampled, scored = found.rows("sampled"), found.rows("model")
    if sampled.empty or scored.empty:
        return pd.DataFrame()
    keys = [*_WHERE, "pair", "scene", "attribute"]
    both = sampled.merge(scored, on=keys, suffixes=("", "_scored"))
    both["gap"] = both["mentioned"] - both["mentioned_scored"]
    gaps = both.groupby([*_WHERE, "pair"])["gap"].mean()
    scored_cells = {(cell.question, cell.rung, cell.matched): cell for cell in found.of("model")}
    table = []
    for cell in found.of("sampled"):
        where = (cell.question, cell.rung, cell.matched)
        table.append(
            {
                **place_of(*where),
                "scored": scored_cells[where].sensitivity,
                "sampled": cell.sensitivity,
                "gap": stats.mean(gaps[where], stats.DIFFERENCE),
                "readable": cell.coverage,
                "true": cell.true,
            }
        )
    return pd.DataFrame(table)


def beside_people(found: Ladder) -> pd.DataFrame:
    """How often a redundant colour or size is mentioned in each of Degen et al.'s conditions."""
    rows = found.rows(found.model)
    if rows.empty:
        return pd.DataFrame()
    redundant = rows[(rows["rung"] == "degen") & ~rows["matched"] & ~rows["needed"]]
    redundant = redundant.replace({"attribute": {"color": "colour"}})
    rates = redundant.groupby(["attribute", "design", "question"])["mentioned"].mean()
    by_question = rates.unstack().rename(columns=QUESTIONS).reset_index()
    return people.redundant_mentions().merge(by_question, on=["attribute", "design"])
