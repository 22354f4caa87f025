"""The next turns that people chose, which test whether a case's correct response is right."""

from collections.abc import Sequence

import pandas as pd

from pipeline import stats
from pipeline.errors import Problems, UserError, suggest
from pipeline.grounding.cases import Case, by_phenomenon, units
from pipeline.io.answers import same_text
from pipeline.io.cells import as_meant
from pipeline.io.rows import Row

COLUMNS = ("participant", "case", "option")
LEAST_ANSWERS = 3  # for a case to be called doubtful
_ABOUT_A_CASE = ["case", "pair", "phenomenon", "item", "context", "correct", "wrong"]


def key_of(case: Case) -> str:
    """A name that changes with a case's text. The letter keeps it from looking like a number."""
    return f"k{case.item}"


def choices_of(rows: Sequence[Row], cases: Sequence[Case]) -> pd.DataFrame:
    """A row for each answer, with its case, and whether it is `right`."""
    by_name = {case.id: case for case in cases}
    first_rows: dict[tuple[str, str], Row] = {}
    answers = []
    with Problems() as problems:
        for row in as_meant(rows, ["participant", "case"]):
            with problems.noting():
                if not (case := by_name.get(row["case"])):
                    problem = f"{row.place}: cases.path has no case '{row['case']}'."
                    raise UserError(problem, suggest(row["case"], by_name)[:300])
                if (first := first_rows.setdefault((row["participant"], case.id), row)) is not row:
                    problem = f"{row.place}: this participant answered the case in {first.place}."
                    raise UserError(problem, "Delete one of the two rows.")
                texts = (case.context, case.correct.strip(), case.wrong.strip())
                about = (case.id, case.pair, case.phenomenon, case.item, *texts)
                answers.append((row["participant"], *about, _is_right(row, case)))
    columns = ["participant", *_ABOUT_A_CASE, "right"]
    return pd.DataFrame(answers, columns=columns).astype({"pair": "str"})


def _is_right(row: Row, case: Case) -> bool:
    is_right, is_wrong = (same_text(text, row["option"]) for text in (case.correct, case.wrong))
    if not (is_right or is_wrong) or row.get("key") not in {"", key_of(case)}:
        raise UserError(
            f"{row.place}: this answer is not about the present case '{case.id}'.",
            "Set cases.path to the cases that people saw. 'option' holds the chosen response.",
        )
    return is_right


def summarise(answers: pd.DataFrame, outcomes: pd.DataFrame | None) -> pd.DataFrame:
    """By phenomenon, people's share of right answers, and the model's on the same cases.

    In both, a case weighs as much as it has answers.

    Args:
        answers: The table of `choices_of`.
        outcomes: The model's table from `perplexity.outcomes`, if there is one.
    """
    rows = []
    for phenomenon, group in by_phenomenon(answers.assign(unit=units(answers))):
        crossing = stats.Crossing.of(group["participant"], group["unit"])
        row = {
            "phenomenon": phenomenon,
            "cases": group["case"].nunique(),
            "answers": len(group),
            "people": crossing.share(group["right"].to_numpy(float)),
        }
        if outcomes is not None:
            won = group["item"].map(outcomes.groupby("item")["won"].mean())
            row["model"] = stats.pooled_share(won, group["unit"])
        rows.append(row)
    return pd.DataFrame(rows)


def doubtful(answers: pd.DataFrame) -> pd.DataFrame:
    """The cases that have enough answers, and no majority for the correct response."""
    shown = ["case", "phenomenon", "context", "correct", "wrong"]
    counts = answers.groupby(shown, sort=False)["right"].agg(answers="size", right="sum")
    counts = counts[counts["answers"] >= LEAST_ANSWERS]
    return counts[2 * counts["right"] <= counts["answers"]].reset_index()
