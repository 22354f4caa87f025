"""Dialogue cases, and reading them from a table."""

import logging
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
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
OPTIONAL = ("case", "pair", "condition", "origin", "split", "d1", "d2", "d3", "d4")
# A speaker's tag, such as `B:`, `Player 2:` or `[00:01:10] B:`. The group is the speaker.
TAG = re.compile(r"(?:\[[\d:]+\] *)?(\w+(?: [A-Z\d]\w*)?) ?:(?!\S)")
# A tag at the end of a line that holds other words too. Such a tag must start with a capital.
_TRAILING_TAG = re.compile(r"(?<!\S)(\[[\d:]+\] *)?[A-Z]\w*( \d+)?:\Z")


@dataclass(frozen=True)
class Case:
    """A context and two responses, each exactly as it is scored."""

    id: str
    phenomenon: str
    context: str
    correct: str
    wrong: str
    pair: str | None = None  # twins have the same pair
    generated: bool = False
    dialogue: str | None = None  # the corpus's dialogue that the case comes from
    condition: str | None = None
    validation: bool = False  # of a training pair: whether its table holds it out

    @property
    def item(self) -> str:
        """A hash of the context and the two responses."""
        return digest([self.context, self.correct, self.wrong])[:16]

    @property
    def unit(self) -> str:
        """The name that a case shares with its twin alone, as `units` gives it for a table."""
        return f"pair {self.pair}" if self.pair else f"case {self.id}"

    @property
    def tag(self) -> str:
        """The speaker's tag that ends the context, if one does."""
        last_line = self.context.rpartition("\n")[2].strip()
        ending = TAG.fullmatch(last_line) or _TRAILING_TAG.search(last_line)
        return ending[0] if ending else ""


def by_phenomenon(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each phenomenon, in the paper's order, and then the whole table as `all`."""
    groups = dict(list(table.groupby("phenomenon", sort=False)))
    names = dict.fromkeys([*PHENOMENA, *groups])  # a user's own phenomena follow the paper's
    ordered = [(name, groups[name]) for name in names if name in groups]
    return [*ordered, ("all", table)]


def units(table: pd.DataFrame) -> pd.Series:
    """What an interval counts as one observation: the pair of twins, or else the case."""
    pairs = "pair " + table["pair"].astype("str")
    return pairs.where(table["pair"].notna(), "case " + table["case"])


def count(table: pd.DataFrame, generated: bool) -> dict[str, Any]:
    """The counts of cases for a stage's notes. It warns if any case was truncated."""
    if truncated := int(table["truncated"].sum()):
        log.warning(
            "%d of %d contexts lost their first words, to fit the model.", truncated, len(table)
        )
    return {"generated": generated, "cases": len(table), "truncated": truncated}


def shortened(text: str, fits: Callable[[str], bool]) -> str:
    """Drop as few words as possible from the start of a text, so that the text fits.

    The last word always stays.
    """
    if fits(text):
        return text
    starts = [word.start() for word in re.finditer(r"\S+", text)]
    first = bisect_left(starts, True, key=lambda start: fits(text[start:]))
    return text[starts[min(first, len(starts) - 1)] :]


def read_cases(path: Path) -> list[Case]:
    """Read a table with the columns `phenomenon`, `context`, `correct` and `wrong`.

    docs/own-stimuli.md describes the table.
    """
    rows = as_meant(read_table(path, COLUMNS), ["case", "pair", "condition"])
    report_passed_over(rows, COLUMNS + OPTIONAL)
    warn_of_lookalikes(rows, "condition")
    for column in COLUMNS:
        warn_of_gaps_and_errors(rows, column)
    has_conditions = any(str(row.cells.get("condition", "")).strip() for row in rows)

    # These three keep the first spelling of each name, so that `Repair` and `repair` are one group.
    phenomena = {name: name for name in PHENOMENA}
    conditions: dict[str, str] = {}
    pairs: dict[str, str] = {}
    cases: dict[str, Case] = {}
    with Problems() as problems:
        for number, row in enumerate(rows, start=1):
            with problems.noting():
                name = row.get("case") or f"case-{number}"
                if name in cases:
                    raise UserError(
                        f"{row.place}: an earlier case is also named '{name}'.",
                        "Give each its own name.",
                    )
                phenomenon = phenomena.setdefault(_phenomenon_key(row), row["phenomenon"])
                condition = row["condition"] if has_conditions else ""
                context, correct, wrong = _joined(row)
                pair = row.get("pair")
                cases[name] = Case(
                    id=name,
                    phenomenon=phenomenon,
                    context=context,
                    correct=correct,
                    wrong=wrong,
                    pair=pairs.setdefault(pair.casefold(), pair) or None,
                    generated=row.get("origin") == "generated",
                    condition=conditions.setdefault(condition.casefold(), condition) or None,
                    validation=row.get("split").casefold() == "validation",
                )
    _warn_of_odd_pairs(path, cases.values())
    warn_of_repeats({row.place: case for row, case in zip(rows, cases.values(), strict=True)})
    return list(cases.values())


def _phenomenon_key(row: Row) -> str:
    """A row's phenomenon in lower case, with underscores between its words."""
    lower_case = normalize("NFKC", row["phenomenon"]).casefold()
    key = re.sub(r"[\s_,./-]+", "_", lower_case).strip("_")
    if key == "all":
        raise UserError(
            f"{row.place}: the results use 'all' for the total.", "Rename the phenomenon."
        )
    return key


def _warn_of_odd_pairs(path: Path, cases: Iterable[Case]) -> None:
    sizes = Counter(case.pair for case in cases if case.pair)
    if odd := [f"'{pair}' has {size}" for pair, size in sizes.items() if size != 2]:
        notices.warn(
            f"{path}: each pair counts once in intervals, and these are not two cases: "
            f"{', '.join(odd)}."
        )


def warn_of_repeats(cases: Mapping[str, Case]) -> None:
    """Warn of cases that no model can win, and of cases that count twice.

    Args:
        cases: Each case, by its place in the user's file.
    """
    first_places: dict[tuple[str, ...], str] = {}
    faults: dict[str, list[str]] = defaultdict(list)
    for place, case in cases.items():
        texts = (case.context, case.correct, case.wrong)
        context, correct, wrong = (" ".join(text.split()) for text in texts)
        if correct == wrong:
            faults["equal"].append(
                f"{place}: the two responses are the same, so the case is a tie."
            )
        elif first := first_places.get((context, correct, wrong)):
            faults["twice"].append(f"{place} repeats {first}, so that case counts twice.")
        elif first := first_places.get((context, wrong, correct)):
            faults["swapped"].append(
                f"{place} has the context of {first}, with the responses swapped."
            )
        first_places.setdefault((context, correct, wrong), place)
    for warnings in faults.values():
        notices.warn_of_first(warnings)


def _joined(row: Row) -> tuple[str, str, str]:
    """A row's context and its two responses, as they are scored.

    A response follows the context after a space. If the responses open a new turn, the speaker's
    tag moves to the end of the context.
    """
    context, correct, wrong = row["context"], row["correct"], row["wrong"]
    correct_tag, wrong_tag = TAG.match(correct), TAG.match(wrong)
    if correct_tag and wrong_tag and not context.endswith(":"):
        # `Yes: ...` against `No: ...` are not tags, unless Yes and No have spoken before.
        speakers = {correct_tag[1], wrong_tag[1]}
        earlier_speakers = {tag[1] for tag in map(TAG.match, context.splitlines()) if tag}
        if len(speakers) == 1 or speakers <= earlier_speakers:
            context = f"{context}\n{correct_tag[0]}"
            correct = correct[correct_tag.end() :]
            wrong = wrong[wrong_tag.end() :]
    return context, f" {correct.strip()}", f" {wrong.strip()}"
