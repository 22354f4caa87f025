"""The one reader of users' tables: CSV, TSV, xlsx and JSON Lines."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.io import limits, notices
from pipeline.io.cells import texts_under
from pipeline.io.delimited import delimited_rows
from pipeline.io.files import files_under, read_bytes
from pipeline.io.rows import Cell, Header, Row, Unreadable, lacking, names_of
from pipeline.io.text import decode
from pipeline.io.workbooks import workbook_rows

NOTES = ("note", "notes", "comment", "comments")  # columns that any table may have
ROW_NUMBERS = ("", "unnamed: 0")  # as pandas and R name them
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".json")
_OTHER_TABLES = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".rds", ".sav")
_ZIP_SIGNATURE = b"PK\3\4"
_SIGNATURES = (_ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")  # zip, xls, Parquet, gzip


def read_table(path: Path, required: Sequence[str], may_be_empty: bool = False) -> list[Row]:
    """The rows of a table, as text.

    Args:
        path: A file of CSV, TSV, xlsx or JSON Lines.
        required: The columns that the table must have, in lower case.
        may_be_empty: Whether a header with no rows is allowed.
    """
    content = read_bytes(path)
    suffix = path.suffix.lower()
    if suffix in {".xlsx", ".xlsm"} and content.startswith(_ZIP_SIGNATURE):
        rows = list(workbook_rows(path, content, required))
    elif content.startswith(_SIGNATURES):
        raise UserError(
            f"{path} is a binary or password-protected file of a kind that is not read.",
            "Save it as xlsx, CSV, TSV or JSON Lines, under a name that ends accordingly.",
        )
    else:
        read = _json_rows if suffix in {".jsonl", ".ndjson", ".json"} else delimited_rows
        rows = list(read(path, decode(content, path), required))
    if not rows and not may_be_empty:
        raise UserError(f"{path} has no rows below its header.", "Add at least one.")
    return rows


def tables_in(folder: Path) -> list[Path]:
    """The files under a folder whose names say that they are tables."""
    # Excel keeps a file named ~$NAME beside each workbook that is open.
    files = [file for file in files_under(folder) if not file.name.startswith("~$")]
    if unread := [file.name for file in files if file.suffix.lower() in _OTHER_TABLES]:
        notices.warn(
            f"{folder}: {notices.listed(unread)} cannot be read. Save such tables as xlsx or CSV."
        )
    return [file for file in files if file.suffix.lower() in _SUFFIXES]


def columns_of(rows: Sequence[Row]) -> list[str]:
    """A table's column names, in order. In JSON Lines, rows may differ in them."""
    return list({name: None for row in rows for name in row.cells})


def passed_over(rows: Sequence[Row], used: Collection[str]) -> dict[str, Row]:
    """The first filled row of each column that is not `used`. Row numbers are left out."""
    first_rows: dict[str, Row] = {}
    for column in columns_of(rows):
        texts = texts_under(rows, column)
        numbers_the_rows = column in ROW_NUMBERS and "".join(texts).isdecimal()
        if column not in used and any(texts) and not numbers_the_rows:
            first_rows[column] = next(row for row, text in zip(rows, texts, strict=True) if text)
    return first_rows


def report_passed_over(rows: Sequence[Row], used: Collection[str]) -> None:
    """Name the columns that are not `used`.

    Any but a column of notes gets a warning, since it may be a used column that is misspelt.
    """
    for column, row in passed_over(rows, used).items():
        example = row.get(column)
        text = f"{row.place}: the column '{column}', which holds '{example:.60}', is passed over."
        if column in NOTES:
            notices.note(text)
        else:
            notices.warn(f"{text} The columns that are read are {', '.join(used)}.")


def _json_rows(path: Path, text: str, required: Sequence[str]) -> list[Row]:
    limits.ROWS.check(text.rstrip().count("\n") + 1, path)
    rows = [
        _json_row(f"{path}, line {number}", line)
        for number, line in enumerate(text.rstrip().split("\n"), start=1)
        if line.strip()
    ]
    names = columns_of(rows)
    limits.COLUMNS.check(len(names), path)
    if missing := [name for name in required if name not in names]:
        raise lacking(path, Header(0, names, missing), required)
    return rows


def _json_row(place: str, line: str) -> Row:
    fix = (
        'Put one object on each line, such as {"scene": "1", "type": "cat"}, '
        "with nothing between them."
    )
    try:
        # Numbers stay as they are written. An object is a tuple of pairs, so a repeated key shows.
        pairs = json.loads(
            line, parse_int=str, parse_float=str, parse_constant=_constant, object_pairs_hook=tuple
        )
    except RecursionError:
        raise UserError(f"{place} is nested too deeply.", fix) from None
    except ValueError as error:
        raise UserError(f"{place} is not JSON: {getattr(error, 'msg', error)}.", fix) from error
    if not isinstance(pairs, tuple):
        raise UserError(f"{place} is not a JSON object.", fix)
    limits.COLUMNS.check(len(pairs), place)
    names = names_of(name for name, _ in pairs)
    if len(set(names)) < len(names):
        repeated = max(names, key=names.count)
        raise UserError(f"{place}: two keys are named '{repeated}'.", "Rename one.")
    cells = [_json_cell(value) for _, value in pairs]
    return Row(place, dict(zip(names, cells, strict=True)))


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name  # Python writes NaN for a missing value


def _json_cell(value: Any) -> Cell:
    if isinstance(value, list | tuple):
        return Unreadable(
            "'{column}' holds a nested list or object", "Give it as text, with \\n between lines."
        )
    if isinstance(value, bool):
        return json.dumps(value)
    if re.search("[\0\ud800-\udfff]", value or ""):
        return Unreadable("'{column}' holds an escape that is no character", "Take it out.")
    return re.sub(r"\r\n?", "\n", value or "")
