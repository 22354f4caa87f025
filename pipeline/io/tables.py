"""The one reader of users' tables: CSV, TSV, xlsx and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.io import limits
from pipeline.io.files import decode, files_under, read_bytes
from pipeline.io.rows import Cell, Header, Line, Row, Unreadable, find_header, lacking, names_of, rows_under
from pipeline.io.workbooks import workbook_rows

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".json")
DELIMITERS = "\t,;|"
_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")  # zip, xls, Parquet, gzip


def read_table(path: Path, required: Sequence[str], may_be_empty: bool = False) -> list[Row]:
    """The rows of a table that has all `required` columns."""
    content, suffix = read_bytes(path), path.suffix.lower()
    if suffix in {".xlsx", ".xlsm"} and content.startswith(_SIGNATURES[0]):
        rows = list(workbook_rows(path, content, required))
    elif content.startswith(_SIGNATURES):
        raise UserError(
            f"{path} is a binary or password-protected file of a kind that is not read.",
            "Save it as xlsx, CSV, TSV or JSON Lines, under a name that ends accordingly.",
        )
    else:
        read = _json_rows if suffix in {".jsonl", ".ndjson", ".json"} else _delimited_rows
        rows = list(read(path, decode(content, path), required))
    if not rows and not may_be_empty:
        raise UserError(f"{path} has no rows below its header.", "Add at least one.")
    return rows


def tables_in(folder: Path) -> list[Path]:
    """The files under a folder whose names say that they are tables."""
    return [file for file in files_under(folder) if file.suffix.lower() in _SUFFIXES]


def _delimited_rows(path: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    headers = {
        mark: find_header(_records(path, text[: limits.MB], mark, strict=False), required) for mark in DELIMITERS
    }
    delimiter = min(headers, key=lambda mark: headers[mark].doubt)
    if headers[delimiter].missing:
        raise lacking(path, headers[delimiter], required)
    fix = f"Name its column, or put double quotes around any cell that holds {delimiter!r}."
    return rows_under(headers[delimiter], list(_records(path, text, delimiter, strict=True)), f"{path}, line", fix)


def _records(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for count, cells in enumerate(reader):
            limits.ROWS.check(count, path)
            if strict:
                limits.COLUMNS.check(len(cells), f"{path}, line {line}")
            yield line, [*cells[: limits.COLUMNS.most + 1]]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(
                f"{path}, line {line}: cannot read the row ({error}).",
                'Close each quoted cell, and write a quote inside one as "".',
            ) from error


def _json_rows(path: Path, text: str, required: Sequence[str]) -> list[Row]:
    limits.ROWS.check(text.rstrip().count("\n") + 1, path)
    rows = [
        _json_row(f"{path}, line {number}", line)
        for number, line in enumerate(text.rstrip().split("\n"), start=1)
        if line.strip()
    ]
    names = list({name: None for row in rows for name in row.cells})
    limits.COLUMNS.check(len(names), path)
    if missing := [name for name in required if name not in names]:
        raise lacking(path, Header(0, names, missing), required)
    return rows


def _json_row(place: str, line: str) -> Row:
    fix = 'Put one object on each line, such as {"scene": "1", "type": "cat"}, with nothing between them.'
    try:  # numbers stay as they are written, and an object is a tuple of pairs, so that a repeated key shows
        pairs = json.loads(line, parse_int=str, parse_float=str, parse_constant=_constant, object_pairs_hook=tuple)
    except RecursionError:
        raise UserError(f"{place} is nested too deeply.", fix) from None
    except ValueError as error:
        raise UserError(f"{place} is not JSON: {getattr(error, 'msg', error)}.", fix) from error
    if not isinstance(pairs, tuple):
        raise UserError(f"{place} is not a JSON object.", fix)
    limits.COLUMNS.check(len(pairs), place)
    names = names_of(name for name, _ in pairs)
    if len(set(names)) < len(names):
        raise UserError(f"{place}: two keys are named '{max(names, key=names.count)}'.", "Rename one.")
    return Row(place, {name: _json_cell(value) for name, (_, value) in zip(names, pairs, strict=True)})


def _constant(name: str) -> str | None:
    return None if name == "NaN" else name  # Python writes NaN for a missing value


def _json_cell(value: Any) -> Cell:
    if isinstance(value, list | tuple):
        return Unreadable("'{column}' holds a nested list or object", "Give it as text, with \\n between lines.")
    if isinstance(value, bool):
        return json.dumps(value)
    if re.search("[\0\ud800-\udfff]", value or ""):
        return Unreadable("'{column}' holds an escape that is no character", "Take it out.")
    return re.sub(r"\r\n?", "\n", value or "")
