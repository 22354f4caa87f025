"""The rows of a user's table, whatever its format.

Every cell stays text, and every row knows its place in the file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from pipeline.errors import UserError
from pipeline.io import limits, notices

HEADER_WITHIN = 20  # rows; a title or notes may stand above the header
# Soft hyphens, characters of zero width and marks of direction
_UNSEEN = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060"


@dataclass(frozen=True)
class Unreadable:
    """A cell whose text is not known. That is an error only if the cell is asked for."""

    problem: str
    fix: str


Cell = str | Unreadable
Line = tuple[int, list[Cell]]  # a line's number, and its cells


@dataclass(frozen=True)
class Row:
    """One row's cells, by lower-case column name."""

    place: str
    cells: dict[str, Cell]
    hidden: frozenset[str] = frozenset()  # the columns that a spreadsheet does not show

    def __getitem__(self, column: str) -> str:
        """A cell that must be filled."""
        if value := self.get(column):
            return value
        raise UserError(
            f"{self.place}: the cell under '{column}' is empty.", "Fill it in, or delete the row."
        )

    def get(self, column: str) -> str:
        """A cell that may be empty or absent."""
        cell = self.cells.get(column, "")
        if isinstance(cell, Unreadable):
            raise UserError(f"{self.place}: {cell.problem.replace('{column}', column)}.", cell.fix)
        return tidy(cell)

    def number(self, column: str, default: float | None = None) -> float:
        """A cell with a finite number, whose decimal mark is a point or a comma.

        The cell may be empty only if there is a `default`.
        """
        text = self[column] if default is None else self.get(column)
        if not text and default is not None:
            return default
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            raise UserError(
                f"{self.place}: the comma in '{text}' under '{column}' is ambiguous.",
                "Use a point, or none.",
            )
        if not re.fullmatch(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", text):
            raise UserError(
                f"{self.place}: '{text}' under '{column}' is no number.",
                "Give a plain one, such as 1.5.",
            )
        return float(text.replace(",", "."))


def tidy(text: str) -> str:
    """One spelling of what looks the same, since a model would read other tokens."""
    composed = normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    return composed.strip().strip(_UNSEEN).strip()


def names_of(cells: Iterable[Cell]) -> list[str]:
    """Cells as column names."""
    return [" ".join(tidy(cell).lower().split()) if isinstance(cell, str) else "" for cell in cells]


@dataclass(frozen=True)
class Header:
    """A line that may name the columns."""

    line: int
    names: list[str]
    missing: list[str]  # of the required columns

    @property
    def doubt(self) -> tuple[int, bool]:
        """A key that sorts the likeliest header first. A line with one cell may be a title."""
        return len(self.missing), sum(map(bool, self.names)) < 2


def find_header(lines: Iterable[Line], required: Sequence[str]) -> Header:
    """The likeliest header among the first lines."""
    candidates = [(number, names_of(cells)) for number, cells in islice(lines, HEADER_WITHIN)]
    headers = [
        Header(number, names, [name for name in required if name not in names])
        for number, names in candidates or [(0, [])]
    ]
    return min(headers, key=lambda header: header.doubt)


def rows_under(
    header: Header, lines: Iterable[Line], where: str, overflow_fix: str
) -> Iterator[Row]:
    """The rows under a header that are not blank, and do not repeat the header.

    Args:
        header: The table's header.
        lines: All the table's lines, from the first.
        where: The text before the line number in a row's place, such as `scenes.csv, line`.
        overflow_fix: What a user should do about a cell that stands under no column name.
    """
    names = header.names
    limits.COLUMNS.check(len(names), f"{where} {header.line}")
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise UserError(
            f"{where} {header.line}: two columns are named '{repeated[0]}'.", "Rename one."
        )
    # The first column may have no name, since pandas and R leave row numbers unnamed.
    columns = {at: name for at, name in enumerate(names) if name or at == 0}
    for number, cells in lines:
        place = f"{where} {number}"
        filled = [
            at for at, cell in enumerate(cells) if isinstance(cell, Unreadable) or cell.strip()
        ]
        if not filled:
            continue
        if number < header.line and not str(cells[0]).startswith("sep="):
            above = notices.listed(cells[at] for at in filled if isinstance(cells[at], str))
            is_a_title = len(filled) == 1 and len(columns) != 1
            tell = notices.note if is_a_title else notices.warn
            tell(f"{place} stands above the header, and is passed over: {above}.")
        if number <= header.line or _repeats_header(cells, names):
            continue
        if stray := [at for at in filled if at not in columns]:
            problem = f"cell {stray[0] + 1} stands under no column name"
            cells = [Unreadable(problem, overflow_fix)] * len(names)
        yield Row(
            place, {name: cells[at] if at < len(cells) else "" for at, name in columns.items()}
        )


def _repeats_header(cells: Sequence[Cell], names: list[str]) -> bool:
    # The first cell alone rules out most rows, at less cost.
    return names_of(cells[:1]) == names[:1] and names_of(cells) == names


def lacking(place: object, header: Header, required: Sequence[str]) -> UserError:
    """The error for a table without its columns."""
    return UserError(
        f"{place} has no column named {', '.join(map(repr, header.missing))}.",
        f"One of its first {HEADER_WITHIN} rows must name these: {', '.join(required)}.",
    )
