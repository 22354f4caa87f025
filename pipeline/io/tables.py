"""The one reader of users' tables. Every cell stays text, and every row knows its line."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io.files import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows; a title or notes may stand above the header


@dataclass(frozen=True)
class Row:
    """One row's cells, by lower-case column name."""

    place: str
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """A cell that must be filled."""
        if value := self.get(column):
            return value
        raise UserError(f"{self.place}: the cell under '{column}' is empty.", "Fill it in, or delete the row.")

    def get(self, column: str) -> str:
        """A cell that may be empty or absent."""
        return self.cells.get(column, "").strip()


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows of a delimited text file below the first row that names all `required` columns."""
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".zip"}:
        raise UserError(f"{path}: cannot read {path.suffix} files as tables.", "Save it as CSV or TSV.")
    text = read_text(path).replace("\xa0", " ")  # it looks like a space, and a model would read another token
    delimiter, header_line, header = _find_header(path, text, required)
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise UserError(f"{path}, line {header_line}: two columns are named '{repeated[0]}'.", "Rename one.")
    rows = []
    for line, cells in _records(path, text, delimiter, strict=True):
        if line <= header_line or not any(cell.strip() for cell in cells) or _names(cells) == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} column names.",
                f"Put double quotes around any cell that holds {delimiter!r}.",
            )
        rows.append(Row(f"{path}, line {line}", dict(zip(header, cells, strict=False))))
    if not rows:
        raise UserError(f"{path} has no rows below its header.", "Add at least one.")
    return rows


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    missing = list(required)
    for delimiter in DELIMITERS:
        for line, cells in islice(_records(path, text, delimiter, strict=False), HEADER_WITHIN):
            header = _names(cells)
            missing = min(missing, [name for name in required if name not in header], key=len)
            if not missing:
                return delimiter, line, header
    raise UserError(
        f"{path} has no column named {', '.join(map(repr, missing))}.",
        f"Its header row must name these: {', '.join(required)}.",
    )


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _records(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(
                f"{path}, line {line}: cannot read the row ({error}).",
                'Close each quoted cell, and write a quote inside one as "".',
            ) from error
