"""The tables of answers that `pragmeter serve` writes, and that the stages read.

Each row says who answered, so that no answer of a test run or a model is taken for a person's.
"""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.errors import UserError, suggest
from pipeline.io import notices
from pipeline.io.cells import is_number
from pipeline.io.files import read_bytes
from pipeline.io.rows import Cell, Row, tidy
from pipeline.io.tables import columns_of, read_table, tables_in

ANSWERS, TESTS, LEFT_OUT = "answers.csv", "tests.csv", "left_out.csv"
PARTICIPANTS, CHAT = "participants.csv", "chat.csv"

ANSWERED_BY = "answered_by"
PERSON, TEST, MODEL = "person", "test", "model"
TESTS_NOTE = "test_answers"  # in a stamp: how many of the answers that were read are a test's
NOT_BY_PEOPLE = (
    "These are not people's answers",
    "They come from test runs, and stand in for people only so that the analysis can be tried.",
)
# Where a formula could begin. In many languages, Excel splits a CSV file at each semicolon.
_FORMULA = r"(^|;){}(?='*\s*[=+\-@])"


def as_csv(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    """Rows as CSV, with an apostrophe before text that a spreadsheet would run as a formula.

    Args:
        columns: The first columns. Any others of the rows follow.
        rows: The rows, which may lack some cells.
    """
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([_guarded(row.get(name)) for name in names] for row in rows)
    return stream.getvalue()


def read_as_typed(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows of a table of answers. The server's lose the apostrophes that `as_csv` adds."""
    rows = read_table(path, required, may_be_empty=True)
    spelt = [name for name in columns_of(rows) if re.fullmatch(r"answered[ ._-]?by", name)]
    if not spelt:
        return rows

    def as_typed(row: Row) -> Row:
        cells = {ANSWERED_BY if k in spelt else k: _unguarded(x) for k, x in row.cells.items()}
        return replace(row, cells=cells)

    return list(map(as_typed, rows))


def read_peoples(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows of a table that people answered. A table of test runs alone stands in for them."""
    rows = read_as_typed(path, required)
    if not rows and ANSWERED_BY.encode() in read_bytes(path):
        raise UserError(
            f"{path} has no answers yet.",
            f"Wait until someone has finished. To try the analysis on test runs, give {TESTS}.",
        )
    return of_people(rows)


def of_people(rows: Sequence[Row]) -> list[Row]:
    """People's rows or, if there are none, those of test runs. A warning tells of any others."""
    people = [row for row in rows if answered_by(row) == PERSON]
    kept = people or [row for row in rows if answered_by(row) == TEST]
    if len(kept) < len(rows):
        kind = answered_by(kept[0]) if kept else PERSON
        first = next(row for row in rows if answered_by(row) != kind)
        notices.warn(
            f"{first.place}: this answer is not a person's, by the column '{ANSWERED_BY}'. "
            f"All such are left out: {len(rows) - len(kept):,}."
        )
    if kept and not people:
        notices.warn(f"{kept[0].place} and below: {'. '.join(NOT_BY_PEOPLE)}")
    return kept


def answered_by(row: Row) -> str:
    """Who gave an answer. A table that does not say is a table of people."""
    kind, known = row.get(ANSWERED_BY).lower() or PERSON, (PERSON, TEST, MODEL)
    if kind not in known:
        raise UserError(
            f"{row.place}: '{kind}' under '{ANSWERED_BY}' is unknown.", suggest(kind, known)
        )
    return kind


def note_of_tests(answerers: Iterable[object]) -> dict[str, Any]:
    """From each answer's `answered_by`, the note of a stamp that gives every report its caution."""
    count = sum(str(answerer).lower() == TEST for answerer in answerers)
    return {TESTS_NOTE: count} if count else {}


def same_text(shown: str, cell: str) -> bool:
    """Whether a cell holds the text of an option that was shown, whatever its spaces."""
    return tidy(shown).split() == tidy(cell).split()


def answer_tables_in(folder: Path) -> list[Path]:
    """The tables under a folder, without those that the server keeps beside its answers."""
    return [
        file
        for file in tables_in(folder)
        if file.name not in {TESTS, LEFT_OUT, PARTICIPANTS, CHAT}
        or not file.with_name(ANSWERS).exists()
    ]


def _guarded(cell: object) -> object:
    is_text = isinstance(cell, str) and not is_number(cell)
    return re.sub(_FORMULA.format(""), r"\1'", str(cell)) if is_text else cell


def _unguarded(cell: Cell) -> Cell:
    return re.sub(_FORMULA.format("'"), r"\1", cell) if isinstance(cell, str) else cell
