"""An xlsx workbook as a table. A cell reads as the spreadsheet shows it, or else is unreadable."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.errors import UserError, first_line
from pipeline.io import limits, notices
from pipeline.io.rows import Cell, Header, Line, Row, Unreadable, find_header, lacking, rows_under

_AS_TEXT = "Format the column as text, and type the value again."
_FORMULA = Unreadable(
    "the cell under '{column}' is a formula with no saved result",
    "Open and save the file in a spreadsheet program. If the cell is meant as text, format it so.",
)
_MERGED = Unreadable(
    "the cell under '{column}' is merged with the one to its left",
    "Unmerge them, and give each column its own value.",
)
_HIDDEN = re.compile(
    rb'<(?:\w+:)?(col|row)( [^<>]*?\b(?:hidden="(?:1|true)"|width="0(?:\.0+)?")[^<>]*)>'
)


def workbook_rows(path: Path, content: bytes, required: Sequence[str]) -> Iterator[Row]:
    """The rows of the one visible sheet that has the `required` columns."""
    try:
        with warnings.catch_warnings(
            action="ignore"
        ):  # of styles and extensions that do not matter here
            return _rows(path, content, required)
    except UserError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many unrelated types
        raise UserError(
            f"Cannot read {path} as a workbook: {first_line(error)}", "Save it again as xlsx."
        ) from error


def _rows(path: Path, content: bytes, required: Sequence[str]) -> Iterator[Row]:
    from openpyxl import load_workbook

    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.WORKBOOK.check(sum(entry.file_size for entry in archive.infolist()), path)
    for name in archive.namelist():
        xml = archive.read(name)
        limits.ROWS.check(xml.count(b"<row ") + xml.count(b"<row>") - 1, path)
        if b"<!ENTITY" in xml:
            raise ValueError(f"{name} has XML entities, and those are not expanded.")

    results, formulas = (
        load_workbook(io.BytesIO(content), read_only=True, data_only=x) for x in (True, False)
    )
    sheets = {sheet.title: sheet for sheet in results.worksheets if sheet.sheet_state == "visible"}
    headers = {title: find_header(_lines(path, sheet), required) for title, sheet in sheets.items()}
    title = min(headers, key=lambda title: headers[title].doubt)
    if headers[title].missing:
        raise lacking(path, headers[title], required)
    if (
        len(alike := [other for other in headers if headers[other].doubt == headers[title].doubt])
        > 1
    ):
        raise UserError(
            f"{path}: the sheets {' and '.join(map(repr, alike))} all have the columns {', '.join(required)}.",
            "Hide all but one of them, or save that one as a file of its own.",
        )

    xml = archive.read(
        sheets[title]._worksheet_path
    )  # openpyxl shows no merged cells when it streams
    lines = dict(_lines(path, sheets[title]))
    if re.search(rb"<(\w+:)?f[ >]", xml):
        _mark_formulas(lines, sheets[title], formulas[title])
    merged = [span.decode() for span in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)]
    _fill_merged(lines, merged, headers[title])
    place = f"{path}, sheet '{title}'"
    hidden = _report_hidden(place, xml, lines, headers[title])
    rows = rows_under(
        headers[title], lines.items(), f"{place}, row", "Name its column, or clear it."
    )
    return (replace(row, hidden=hidden) for row in rows)


def _lines(path: Path, sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # programs often record them wrongly
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        limits.ROWS.check(number - 1, path)
        if any(
            cell.value is not None for cell in cells[limits.COLUMNS.most :]
        ):  # the others are merely formatted
            limits.COLUMNS.check(len(cells), f"{path}, sheet '{sheet.title}', row {number}")
        yield number, [_shown(cell) for cell in cells[: limits.COLUMNS.most]]


def _shown(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(
            f"the cell under '{{column}}' holds the error {value}",
            f"Mend its formula. Or: {_AS_TEXT}",
        )
    if isinstance(value, str):
        return re.sub(r"(_x000D_|\r)\n?", "\n", value)
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return Unreadable(
            "the spreadsheet has made the cell under '{column}' a date or a time", _AS_TEXT
        )
    if cell.number_format.lower() in {"general", "@"}:
        return f"{value:.15g}"
    if digits := re.fullmatch(r"(0+(?:\.(0+))?)(%?)", cell.number_format):
        return f"{value * (100 if digits[3] else 1):0{len(digits[1])}.{len(digits[2] or '')}f}{digits[3]}"
    return Unreadable(
        f"the number under '{{column}}' has the format {cell.number_format}", _AS_TEXT
    )


def _mark_formulas(lines: dict[int, list[Cell]], results: Any, formulas: Any) -> None:
    formulas.reset_dimensions()
    for cells, *both in zip(lines.values(), results.iter_rows(), formulas.iter_rows(), strict=True):
        for at, (result, formula) in zip(range(len(cells)), zip(*both, strict=True), strict=False):
            if formula.data_type == "f" and result.value is None and result.data_type != "str":
                cells[at] = _FORMULA


def _fill_merged(lines: dict[int, list[Cell]], spans: Sequence[str], header: Header) -> None:
    """Cells merged down a column all hold the top one's value. Across columns, the meaning is unclear."""
    from openpyxl.utils import range_boundaries

    for left, top, right, bottom in map(range_boundaries, spans):
        if top <= header.line or left > len(lines.get(top, [])):
            continue
        value = lines[top][left - 1]
        covered = [
            at for at, name in enumerate(header.names) if name and left <= at < right and value
        ]
        for number in range(top, min(bottom, len(lines)) + 1):
            cells = lines[number]
            cells += [""] * (max([left - 1, *covered]) + 1 - len(cells))
            cells[left - 1] = value
            for at in covered:
                cells[at] = _MERGED


def _report_hidden(
    place: str, xml: bytes, lines: dict[int, list[Cell]], header: Header
) -> frozenset[str]:
    """Warn of what the user cannot see in the sheet, and return the names of the hidden columns."""
    columns: list[str] = []
    rows = []
    for tag, attributes in _HIDDEN.findall(xml):
        numbers = {
            name: int(value) for name, value in re.findall(rb' (min|max|r)="(\d+)"', attributes)
        }
        if tag == b"col":
            columns += filter(None, header.names[numbers[b"min"] - 1 : numbers[b"max"]])
        elif (row := numbers.get(b"r", 0)) > header.line and any(lines.get(row, [])):
            rows.append(row)
    if columns:
        notices.warn(
            f"{place} has hidden columns: {notices.listed(columns)}. Show them, or delete them."
        )
    if rows:
        notices.warn(
            f"{place} has hidden or filtered rows, which are read too: {notices.listed(rows)}."
        )
    return frozenset(columns)
