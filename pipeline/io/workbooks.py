"""An xlsx workbook as a table. A cell reads as the spreadsheet shows it, or else is unreadable."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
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
        # openpyxl warns of styles and extensions that do not matter here.
        with warnings.catch_warnings(action="ignore"):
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
    _check_archive(path, archive)
    results = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    formulas = load_workbook(io.BytesIO(content), read_only=True, data_only=False)
    sheet, header = _choose_sheet(path, results, required)

    xml = archive.read(sheet._worksheet_path)  # openpyxl shows no merged cells when it streams
    lines = dict(_lines(path, sheet))
    if re.search(rb"<(\w+:)?f[ >]", xml):
        _mark_formulas(lines, sheet, formulas[sheet.title])
    merged = [span.decode() for span in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)]
    _fill_merged(lines, merged, header)
    place = f"{path}, sheet '{sheet.title}'"
    hidden = _report_hidden(place, xml, lines, header)
    rows = rows_under(header, lines.items(), f"{place}, row", "Name its column, or clear it.")
    return (replace(row, hidden=hidden) for row in rows)


def _check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that is too large or has XML entities, before openpyxl parses it."""
    limits.WORKBOOK.check(sum(entry.file_size for entry in archive.infolist()), path)
    for name in archive.namelist():
        xml = archive.read(name)
        limits.ROWS.check(xml.count(b"<row ") + xml.count(b"<row>") - 1, path)
        if b"<!ENTITY" in xml:
            raise ValueError(f"{name} has XML entities, and those are not expanded.")


def _choose_sheet(path: Path, workbook: Any, required: Sequence[str]) -> tuple[Any, Header]:
    """The one visible sheet that has the `required` columns, and that sheet's header."""
    sheets = {sheet.title: sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    headers = {title: find_header(_lines(path, sheet), required) for title, sheet in sheets.items()}
    title = min(headers, key=lambda title: headers[title].doubt)
    header = headers[title]
    if header.missing:
        raise lacking(path, header, required)
    alike = [other for other in headers if headers[other].doubt == header.doubt]
    if len(alike) > 1:
        raise UserError(
            f"{path}: the sheets {' and '.join(map(repr, alike))} "
            f"all have the columns {', '.join(required)}.",
            "Hide all but one of them, or save that one as a file of its own.",
        )
    return sheets[title], header


def _lines(path: Path, sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # programs often record them wrongly
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        limits.ROWS.check(number - 1, path)
        # Empty cells past the limit are merely formatted, and do not count.
        if any(cell.value is not None for cell in cells[limits.COLUMNS.most :]):
            limits.COLUMNS.check(len(cells), f"{path}, sheet '{sheet.title}', row {number}")
        yield number, [_shown(cell) for cell in cells[: limits.COLUMNS.most]]


def _shown(cell: Any) -> Cell:
    """A cell's text, as the spreadsheet shows it."""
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
    return _shown_number(value, cell.number_format)


def _shown_number(value: float, number_format: str) -> Cell:
    if number_format.lower() in {"general", "@"}:
        return f"{value:.15g}"
    plain_format = re.fullmatch(r"(0+(?:\.(0+))?)(%?)", number_format)  # such as 007 or 0.0%
    if not plain_format:
        return Unreadable(f"the number under '{{column}}' has the format {number_format}", _AS_TEXT)
    digits, decimals, percent_sign = plain_format.groups(default="")
    scaled = value * 100 if percent_sign else value
    return f"{scaled:0{len(digits)}.{len(decimals)}f}{percent_sign}"


def _mark_formulas(lines: dict[int, list[Cell]], results: Any, formulas: Any) -> None:
    """Make each formula with no saved result unreadable. The two sheets are views of one."""
    formulas.reset_dimensions()
    rows = zip(lines.values(), results.iter_rows(), formulas.iter_rows(), strict=True)
    for cells, result_row, formula_row in rows:
        pairs = zip(result_row, formula_row, strict=True)
        for at, (result, formula) in enumerate(islice(pairs, len(cells))):
            if formula.data_type == "f" and result.value is None and result.data_type != "str":
                cells[at] = _FORMULA


def _fill_merged(lines: dict[int, list[Cell]], spans: Sequence[str], header: Header) -> None:
    """Give all cells that are merged down a column the top cell's value.

    Across columns the meaning of a merge is unclear, so the cells to the right become unreadable.
    """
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
            width = max([left - 1, *covered]) + 1
            cells += [""] * (width - len(cells))
            cells[left - 1] = value
            for at in covered:
                cells[at] = _MERGED


def _report_hidden(
    place: str, xml: bytes, lines: dict[int, list[Cell]], header: Header
) -> frozenset[str]:
    """Warn of the sheet's hidden rows and columns, and return the names of the hidden columns."""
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
