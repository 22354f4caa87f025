"""The perplexity test's chapter of the main report."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.grounding import perplexity
from pipeline.grounding.perplexity import CONTROL
from pipeline.io.files import digest
from pipeline.report import figures
from pipeline.report.chapters import Chapter
from pipeline.report.figures import Picture
from pipeline.report.layout import Listing, Section, fill
from pipeline.report.tables import Table, as_csv, label
from pipeline.report.values import as_metrics

_FAILURES = "tables/failed_dialogues.csv"
OVER_WHOLE_TEXT = (
    "Perplexity is over context and response together. The context then weighs most, and a shorter "
    "response tends to win whatever it says."
)


@dataclass(frozen=True)
class Grounding:
    """The outcome of each case, and summaries by phenomenon and by the user's conditions."""

    cases: pd.DataFrame
    summary: pd.DataFrame
    conditions: pd.DataFrame | None


def of_grounding(table: pd.DataFrame) -> Grounding:
    """The outcomes and summaries of a table of scored cases."""
    cases = perplexity.outcomes(table)
    has_conditions = cases["condition"].notna().any()
    conditions = perplexity.summarise(cases, "condition") if has_conditions else None
    return Grounding(cases, perplexity.summarise(cases), conditions)


def chapter_of(results: Grounding, counts: dict[str, Any], source: str) -> Chapter:
    """All that the test adds to the main report.

    Args:
        results: The test's results.
        counts: The counts of cases, from the table's stamp.
        source: The name of the file that the cases came from.
    """
    lost = results.cases.query("won < 1")
    exported = ["case", "phenomenon", "context", "correct", "wrong", "ppl_correct", "ppl_wrong"]
    phenomena = [label(name, "phenomenon") for name in lost["phenomenon"]]
    failures = lost.assign(phenomenon=phenomena, tied=lost["won"] > 0).to_dict("records")
    kind = f"dialogue cases from {source}"
    if counts["generated"]:
        kind = "generated, model-written dialogue cases"
    return Chapter(
        findings=statements(results),
        sections=[_section(results)],
        metrics={"grounding": _metrics(results)},
        cautions=_cautions(results, counts),
        tested_on=[f"{counts['cases']} {kind}"],
        units=[
            ("grounding_won", digest(sorted(cases["item"])), "", cases["won"].mean())
            for _, cases in results.cases.groupby("unit")
        ],
        listings=[listing_of_failures(failures)] if failures else [],
        files={
            _FAILURES: as_csv(lost[exported]),
            "plots/grounding.csv": as_csv(results.summary[["won"]].reset_index(), as_metrics),
        },
        topics=["grounding"],
    )


def statements(results: Grounding) -> dict[str, str]:
    """The result in a short paragraph, under its verdict."""
    total = results.summary.to_dict("index")["all"]
    won = total["won"]
    twins = total["twins_both_won"]
    verdict = "Grounding is not clearly above chance"
    if won.low is not None and won.low > 0.5:
        verdict = "Grounding is above chance"
    elif won.low is not None and won.high < 0.5:
        verdict = "Grounding is below chance"
    detail = (
        f"The correct response has the lower perplexity in a share of {won:.2f} of cases; "
        "chance is 0.5."
    )
    if twins.n:
        detail += f" It wins both twins in {twins:.2f} of pairs."
    detail += f" With the dialogue removed it wins {total['won_no_context'].value:.2f}."
    return {verdict: detail}


def listing_of_failures(failures: list[dict[str, Any]]) -> Listing:
    """The cases that the model lost or tied, each with its dialogue and both responses."""
    text = (
        "The cases that the model lost or tied. "
        "Its choice is the response with the lower perplexity."
    )
    entries = fill("failures.html", __package__, failures=failures)
    return Listing("failures", "Failed dialogues", text, "dialogues", entries, {"CSV": _FAILURES})


def _cautions(results: Grounding, counts: dict[str, Any]) -> list[str]:
    notes = []
    if results.cases["pair"].isna().any():
        notes.append(
            "Dialogue cases that have no twin can be won on the wording of their responses alone."
        )
    if counts.get("whole"):
        notes.append(OVER_WHOLE_TEXT)
    if truncated := counts.get("truncated"):
        notes.append(f"{truncated} dialogue contexts lost their first words, to fit the model.")
    return notes


def _metrics(results: Grounding) -> dict[str, Any]:
    by_phenomenon = results.summary.to_dict("index")
    total = by_phenomenon.pop("all")
    without_intervals = ("ppl_correct", "logprob_correct", "bits_per_byte_correct")
    metrics = {name: total[name] for name in ("won", "twins_both_won", "context_adds")}
    metrics |= {name: total[name].value for name in without_intervals}
    metrics["by_phenomenon"] = {
        name: {"won": row["won"].value, "ppl_correct": row["ppl_correct"].value}
        for name, row in by_phenomenon.items()
    }
    if results.conditions is not None:
        won = results.conditions["won"]
        metrics["by_condition"] = {name: {"won": share.value} for name, share in won.items()}
    return metrics


def _section(results: Grounding) -> Section:
    text = (
        "The test of Mohapatra et al. (2024): "
        "a case is won if the correct response has the lower perplexity."
    )
    summary = results.summary
    figure = figures.intervals({"share of cases won": summary[["won", "won_no_context"]]}, 0.5)
    picture = Picture("grounding", "Cases won, by phenomenon", figure)

    main_note = (
        "A tie is half. "
        "A model that ignores the context wins exactly half of twins, and never both."
    )
    control_note = (
        "The same responses after only their speaker's tag. "
        "The margin is in nats a token, wrong minus correct."
    )
    control = summary[["won", *CONTROL]].reset_index()
    tables = [
        Table("grounding", "Grounding", main_note, summary.drop(columns=CONTROL).reset_index()),
        Table("grounding_control", "What the context adds", control_note, control),
    ]
    if results.conditions is not None:
        shown = results.conditions[["cases", "won", *CONTROL, "ppl_correct"]].reset_index()
        tables.append(Table("grounding_conditions", "By condition", "", shown, ("condition",)))
    return Section("Conversational grounding", text, [picture], tables)
