"""CSV and TSV as a table, with warnings where a quote or a comma may have moved text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io import limits, notices
from pipeline.io.rows import Header, Line, Row, find_header, lacking, rows_under

DELIMITERS = "\t,;|"
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


def delimited_rows(path: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    """The rows under the header that has the `required` columns, whichever delimiter finds one."""
    opening = text[: limits.MB]
    headers = {
        mark: find_header(_records(path, opening, mark, strict=False), required)
        for mark in DELIMITERS
    }
    delimiter = min(headers, key=lambda mark: headers[mark].doubt)
    header = headers[delimiter]
    if header.missing:
        raise lacking(path, header, required)

    records = list(_records(path, text, delimiter, strict=True))
    lines = text.split("\n")
    if _quotes_all_text(lines[header.line - 1], delimiter):
        emptied = _without_bare_na(path, text, delimiter)
        records = list(_records(path, emptied, delimiter, strict=True))
        header = _with_row_names(header, records)
    starts = [number for number, _ in records if number > header.line]
    # A row's lines as they stand in the file, by the number of its first line
    written = {
        start: lines[start - 1 : end - 1] for start, end in pairwise([*starts, len(lines) + 1])
    }
    _warn_of_swallowed_rows(path, header, records, written, delimiter)
    if f"{delimiter} " not in lines[header.line - 1] and delimiter in ",;":
        _warn_of_split_cells(path, header, written, delimiter)
    fix = f"Name its column, or put double quotes around any cell that holds {delimiter!r}."
    return rows_under(header, records, f"{path}, line", fix)


def _records(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[Line]:
    """Each row's first line number and cells. Unless `strict`, a bad row just ends the reading."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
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


def _quotes_all_text(header_line: str, delimiter: str) -> bool:
    """Whether every name is in quotes, as R's write.csv and write.table put all text."""
    return bool(re.fullmatch(f"{_QUOTED}(?:{re.escape(delimiter)}{_QUOTED})*", header_line))


def _without_bare_na(path: Path, text: str, delimiter: str) -> str:
    """Where text is quoted, a bare NA is R's missing value. The text NA has quotes, and stays."""
    in_a_cell = f"[^{re.escape(delimiter)}\n]"
    quoted_or_na = re.compile(f"(?<!{in_a_cell})(?:({_QUOTED})|NA(?!{in_a_cell}))")
    emptied = quoted_or_na.sub(lambda cell: cell[1] or "", text)
    count = (len(text) - len(emptied)) // len("NA")
    if count:
        notices.note(
            f"{path}: NA without quotes is R's missing value, so {count:,} cells are read as empty."
        )
    return emptied


def _with_row_names(header: Header, records: Sequence[Line]) -> Header:
    """R's write.table starts each row with its number, and leaves that column out of the header."""
    body = [cells for number, cells in records if number > header.line and cells]
    numbered = all(
        len(cells) == len(header.names) + 1 and str(cells[0]).isdecimal() for cells in body
    )
    numbers_differ = len({cells[0] for cells in body}) == len(body)
    if numbered and numbers_differ and any(cells[-1] for cells in body):
        return replace(header, names=["", *header.names])
    return header


def _warn_of_swallowed_rows(
    path: Path,
    header: Header,
    records: Sequence[Line],
    written: dict[int, list[str]],
    delimiter: str,
) -> None:
    """Stray quotes on two lines make one cell of the rows between them."""
    width = len(header.names)
    for number, cells in records:
        lines = [line for line in written.get(number, ()) if line.strip()]
        if len(lines) < 2:
            continue
        holds_a_tab = delimiter == "\t" and any(
            "\n" in str(cell) and "\t" in str(cell) for cell in cells
        )
        if holds_a_tab or all(line.count(delimiter) + 1 == width for line in lines):
            notices.warn(
                f"{path}, line {number}: a double quote opens a cell that runs over {len(lines)} "
                "lines, so they are read as one row. If each is a row, take the quotes out, "
                'or write a cell "x" as """x""".'
            )
            return


def _warn_of_split_cells(
    path: Path, header: Header, written: dict[int, list[str]], delimiter: str
) -> None:
    """Between words, a delimiter with a space after it is likely to be punctuation."""
    splits = []
    for number, lines in written.items():
        line = "\n".join(lines)
        if f"{delimiter} " not in line:
            continue
        cells = re.sub(_QUOTED, '"', line).rstrip().split(delimiter)
        is_a_habit = all(cell[:1] in " " for cell in cells[1:])  # every delimiter has a space
        for (left, right), column in zip(pairwise(cells), header.names[1:], strict=False):
            between_words = re.match(r" [^\W\d]", right) and re.search(r"[^\W\d]$", left)
            has_a_phrase = " " in left.strip() + right.strip()
            if column and between_words and (has_a_phrase or not is_a_habit):
                splits.append((number, left.strip(), right.strip(), column))
    if splits:
        number, left, right, column = splits[0]
        others = len({split[0] for split in splits}) - 1
        more = f" {others:,} more rows are like it." if others else ""
        notices.warn(
            f"{path}, line {number}: the cell '{left:.60}' ends at the {delimiter!r}, "
            f"and '{right:.60}' is read under '{column}'. "
            f"If they are one cell, put double quotes around it.{more}"
        )
