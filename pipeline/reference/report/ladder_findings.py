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
    """The rows of ladder.parquet and calibration.parquet, either of which may be missing, and their cells."""

    table: pd.DataFrame | None
    cells: list[Cell]
    margin: float

    def of(self, speaker: str, question: str | None = None) -> list[Cell]:
        """One speaker's cells, from easy to hard."""
        return [x for x in self.cells if x.speaker == speaker and question in (None, x.question)]

    @property
    def model(self) -> str:
        """The speaker that stands for the model: its probabilities, or its samples if it gives none."""
        return "model" if self.of("model") else "sampled"

    @property
    def questions(self) -> dict[str, list[Cell]]:
        """The model's cells under each question that it was asked."""
        return {
            question: cells for question in QUESTIONS if (cells := self.of(self.model, question))
        }

    def rows(self, speaker: str) -> pd.DataFrame:
        """One speaker's rows."""
        return (
            pd.DataFrame(columns=_WHERE)
            if self.table is None
            else self.table[self.table["speaker"] == speaker]
        )


def of_ladder(tables: list[pd.DataFrame], six_objects: Cell | None, margin: float) -> Ladder:
    """`six_objects` is the `sensitivity` stage's result. It stands for the last rung if the ladder stops short."""
    table = pd.concat(tables, ignore_index=True) if tables else None
    cells = [] if table is None else verdicts.cells_of(table)
    if six_objects and not any(cell.rung == "six" for cell in cells):
        speaker = next(
            (x.speaker for x in cells if x.speaker in ("model", "sampled")), six_objects.speaker
        )
        cells.append(replace(six_objects, speaker=speaker))
    return Ladder(table, verdicts.judge(cells, margin), margin)


def scenes_in_words(rung: object, matched: object) -> str:
    """The name of one version of a rung."""
    return RUNGS[str(rung)] + ", word-matched" * bool(matched)


def place_of(question: object, rung: object, matched: object) -> dict[str, str]:
    """The columns that name a cell in a table."""
    return {"asked": QUESTIONS[str(question)], "scenes": scenes_in_words(rung, matched)}


def by_wording(found: Ladder) -> pd.DataFrame:
    """The model's sensitivity in each cell, with a column for each wording."""
    return pd.DataFrame(
        place_of(*where)
        | {str(name): verdicts.sensitivity(some) for name, some in rows.groupby("wording")}
        for where, rows in found.rows(found.model).groupby(_WHERE, sort=False)
    )


def free_speech(found: Ladder) -> pd.DataFrame:
    """The sampled descriptions beside the scored ones. The gap is in the rate of mention, sampled minus scored."""
    keys = [*_WHERE, "pair", "scene", "attribute"]
    if found.rows("sampled").empty or found.rows("model").empty:
        return pd.DataFrame()
    both = found.rows("sampled").merge(found.rows("model"), on=keys, suffixes=("", "_scored"))
    gaps = (
        both.assign(gap=both["mentioned"] - both["mentioned_scored"])
        .groupby(keys[:4])["gap"]
        .mean()
    )
    scored = {(x.question, x.rung, x.matched): x for x in found.of("model")}
    return pd.DataFrame(
        place_of(*where)
        | {"scored": scored[where].sensitivity, "sampled": cell.sensitivity}
        | {
            "gap": stats.mean(gaps[where], stats.DIFFERENCE),
            "readable": cell.coverage,
            "true": cell.true,
        }
        for cell in found.of("sampled")
        for where in [(cell.question, cell.rung, cell.matched)]
    )


def beside_people(found: Ladder) -> pd.DataFrame:
    """How often a redundant colour or size is mentioned in each of Degen et al.'s conditions."""
    rows = found.rows(found.model)
    if rows.empty:
        return pd.DataFrame()
    rows = rows[(rows["rung"] == "degen") & ~rows["matched"] & ~rows["needed"]].replace(
        {"attribute": {"color": "colour"}}
    )
    rates = (
        rows.groupby(["attribute", "design", "question"])["mentioned"]
        .mean()
        .unstack()
        .rename(columns=QUESTIONS)
    )
    return people.redundant_mentions().merge(rates.reset_index(), on=["attribute", "design"])
