"""Dialogue cases, and reading them from a table."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.cells import as_meant, warn_of_gaps_and_errors, warn_of_lookalikes
from pipeline.io.files import digest
from pipeline.io.rows import Row
from pipeline.io.tables import read_table, report_passed_over

log = logging.getLogger(__name__)

PHENOMENA = (
    "repair",
    "cancel",
    "request_repair_yes_no",
    "request_repair",
    "anaphora",
    "reference_ambiguity",
)
COLUMNS = ("phenomenon", "context", "correct", "wrong")
OPTIONAL = ("case", "pair", "condition", "origin", "d1", "d2", "d3", "d4")
TAG = re.compile(
    r"(?:\[[\d:]+\] *)?(\w+(?: [A-Z\d]\w*)?) ?:(?!\S)"
)  # `B:`, `Player 2:` or `[00:01:10] B:`


@dataclass(frozen=True)
class Case:
    """A context and two responses, each exactly as it is scored."""

    id: str
    phenomenon: str
    context: str
    correct: str
    wrong: str
    pair: str | None = None  # twins share one
    generated: bool = False
    dialogue: str | None = None  # the corpus's dialogue that it comes from
    condition: str | None = None

    @property
    def item(self) -> str:
        """A hash of its content."""
        return digest([self.context, self.correct, self.wrong])[:16]

    @property
    def tag(self) -> str:
        """The speaker's tag that ends the context, if one does."""
        last_line = self.context.rpartition("\n")[2].strip()
        ending = TAG.fullmatch(last_line) or re.search(
            r"(?<!\S)(\[[\d:]+\] *)?[A-Z]\w*( \d+)?:\Z", last_line
        )
        return ending[0] if ending else ""


def by_phenomenon(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each phenomenon, in the paper's order, and then `all` of them."""
    groups = dict(list(table.groupby("phenomenon", sort=False)))
    return [
        (name, groups[name]) for name in dict.fromkeys([*PHENOMENA, *groups]) if name in groups
    ] + [("all", table)]


def units(table: pd.DataFrame) -> pd.Series:
    """What an interval counts as one: the pair of twins, or else the case."""
    return ("pair " + table["pair"].astype("str")).where(
        table["pair"].notna(), "case " + table["case"]
    )


def count(table: pd.DataFrame, generated: bool) -> dict[str, Any]:
    """What a stage notes of its cases. It warns of any that were truncated."""
    if truncated := int(table["truncated"].sum()):
        log.warning(
            "%d of %d contexts lost their first words, to fit the model.", truncated, len(table)
        )
    return {"generated": generated, "cases": len(table), "truncated": truncated}


def shortened(text: str, fits: Callable[[str], bool]) -> str:
    """The text without as few of its first words as must go for it to fit. Its last word always stays."""
    if fits(text):
        return text
    starts = [word.start() for word in re.finditer(r"\S+", text)]
    first = bisect_left(starts, True, key=lambda start: fits(text[start:]))
    return text[starts[min(first, len(starts) - 1)] :]


def read_cases(path: Path) -> list[Case]:
    """Cases from a table with `phenomenon`, `context`, `correct` and `wrong`; see docs/own-stimuli.md."""
    cases: dict[str, Case] = {}
    spellings = {name: name for name in PHENOMENA}  # so that `Repair` and `repair` are one group
    conditions: dict[str, str] = {}
    pairs: dict[str, str] = {}
    rows = as_meant(read_table(path, COLUMNS), ["case", "pair", "condition"])
    report_passed_over(rows, COLUMNS + OPTIONAL)
    warn_of_lookalikes(rows, "condition")
    for column in COLUMNS:
        warn_of_gaps_and_errors(rows, column)
    has_conditions = any(str(row.cells.get("condition", "")).strip() for row in rows)
    with Problems() as problems:
        for number, row in enumerate(rows, start=1):
            with problems.noting():
                name = row.get("case") or f"case-{number}"
                if name in cases:
                    raise UserError(
                        f"{row.place}: an earlier case is also named '{name}'.",
                        "Give each its own name.",
                    )
                key = re.sub(
                    r"[\s_,./-]+", "_", normalize("NFKC", row["phenomenon"]).casefold()
                ).strip("_")
                if key == "all":
                    raise UserError(
                        f"{row.place}: the results use 'all' for the total.",
                        "Rename the phenomenon.",
                    )
                condition = row["condition"] if has_conditions else ""
                cases[name] = Case(
                    name,
                    spellings.setdefault(key, row["phenomenon"]),
                    *_joined(row),
                    pair=pairs.setdefault(row.get("pair").casefold(), row.get("pair")) or None,
                    generated=row.get("origin") == "generated",
                    condition=conditions.setdefault(condition.casefold(), condition) or None,
                )
    sizes = Counter(case.pair for case in cases.values() if case.pair)
    if odd := [f"'{pair}' has {size}" for pair, size in sizes.items() if size != 2]:
        notices.warn(
            f"{path}: each pair counts once in intervals, and these are not two cases: {', '.join(odd)}."
        )
    warn_of_repeats({row.place: case for row, case in zip(rows, cases.values(), strict=True)})
    return list(cases.values())


def warn_of_repeats(cases: Mapping[str, Case]) -> None:
    """Warn of cases that no model can win, and of those that count twice.

    Args:
        cases: Each case, by its place in the user's file.
    """
    places: dict[tuple[str, ...], str] = {}
    faults: dict[str, list[str]] = {}
    for place, case in cases.items():
        context, correct, wrong = (
            " ".join(text.split()) for text in (case.context, case.correct, case.wrong)
        )
        if correct == wrong:
            faults.setdefault("equal", []).append(
                f"{place}: the two responses are the same, so the case is a tie."
            )
        elif first := places.get((context, correct, wrong)):
            faults.setdefault("twice", []).append(
                f"{place} repeats {first}, so that case counts twice."
            )
        elif first := places.get((context, wrong, correct)):
            faults.setdefault("swapped", []).append(
                f"{place} has the context of {first}, with the responses swapped."
            )
        places.setdefault((context, correct, wrong), place)
    for texts in faults.values():
        notices.warn_of_first(texts)


def _joined(row: Row) -> tuple[str, str, str]:
    """Responses follow the context after a space. If they open a new turn, its speaker tag joins the context."""
    context, correct, wrong = row["context"], row["correct"], row["wrong"]
    tag, other = TAG.match(correct), TAG.match(wrong)
    # `Yes: ...` against `No: ...` are not tags, unless those two have spoken before.
    speakers = {match[1] for line in context.splitlines() if (match := TAG.match(line))}
    if (
        tag
        and other
        and not context.endswith(":")
        and (tag[1] == other[1] or {tag[1], other[1]} <= speakers)
    ):
        context, correct, wrong = f"{context}\n{tag[0]}", correct[tag.end() :], wrong[other.end() :]
    return context, f" {correct.strip()}", f" {wrong.strip()}"
