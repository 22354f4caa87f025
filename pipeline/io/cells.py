"""Numbers, truth values and gaps, as pandas, R and spreadsheets write them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from unicodedata import normalize

from pipeline.io import notices
from pipeline.io.rows import Row, tidy

YES, NO = {"yes", "true", "1"}, {"no", "false", "0"}
GAPS = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "n/a", "#NV"}

# Each pair is yes and then no. A spreadsheet writes them in capitals, in the user's language.
_OF_SPREADSHEETS = (
    "WAHR/FALSCH VRAI/FAUX VERDADERO/FALSO VERDADEIRO/FALSO VERO/FALSO WAAR/ONWAAR "
    "SANT/FALSKT SAND/FALSK SANN/USANN TOSI/EPÄTOSI PRAWDA/FAŁSZ PRAVDA/NEPRAVDA IGAZ/HAMIS "
    "DOĞRU/YANLIŞ ИСТИНА/ЛОЖЬ"
)
_OF_PEOPLE = (
    "ja/nein ja/nee ja/nej ja/nei oui/non sí/no si/no sì/no sim/não tak/nie ano/ne da/ne "
    "kyllä/ei igen/nem evet/hayır да/нет так/ні ναι/όχι 是/否 有/无 有/無 はい/いいえ "  # noqa: RUF001
    "あり/なし 예/아니요 نعم/لا כן/לא"
)
_WHOLE = re.compile(r"(-?\d+)(?:[.,]00?)?")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")


def whole(text: str) -> str:
    """`7` for `7.0`, which is how pandas writes whole numbers in a column with a gap."""
    number = _WHOLE.fullmatch(text)
    return number[1] if number else text


def is_number(text: str) -> bool:
    """Whether a cell is a plain number."""
    return bool(_NUMBER.fullmatch(text))


def truth_values(values: Collection[str]) -> dict[str, bool]:
    """What each value means, if all are yes or no in one language. Otherwise an empty dict."""
    if all(whole(value).lower() in YES | NO for value in values):
        return {value: whole(value).lower() in YES for value in values}
    for pair in f"{_OF_SPREADSHEETS} {_OF_PEOPLE}".split():
        yes, no = pair.split("/")
        spelt = {value: value if pair.isupper() else value.lower() for value in values}
        if set(spelt.values()) <= {yes, no}:
            return {value: spelling == yes for value, spelling in spelt.items()}
    return {}


def texts_under(rows: Sequence[Row], column: str) -> list[str]:
    """A column's cells. One that cannot be read is empty here, and is reported with its row."""
    cells = (row.cells.get(column, "") for row in rows)
    return [tidy(cell) if isinstance(cell, str) else "" for cell in cells]


def is_error(text: str) -> bool:
    """Whether a cell looks like a spreadsheet's error, such as `#NAME?`, as a CSV file holds it."""
    return text[:1] == "#" and text[-1] in "!?#"


def warn_of_gaps_and_errors(rows: Sequence[Row], column: str) -> None:
    """Warn of cells of free text that hold only a program's mark for a gap or an error."""
    suspects = [
        (row, text)
        for row, text in zip(rows, texts_under(rows, column), strict=True)
        if text in GAPS or is_error(text)
    ]
    if suspects:
        row, text = suspects[0]
        notices.warn(
            f"{row.place}: '{text}' under '{column}' is read as text, but looks like a missing "
            "value or a spreadsheet's error. If so, mend it. "
            f"Such cells in this column: {len(suspects)}."
        )


def warn_of_lookalikes(rows: Sequence[Row], column: str) -> None:
    """Warn of two names in a column, such as `hall` and `hall.`, that may be meant as one."""
    first_spellings: dict[str, str] = {}
    for row, text in zip(rows, texts_under(rows, column), strict=True):
        spelling = " ".join(text.casefold().split())
        key = _lookalike_key(spelling)
        first = first_spellings.setdefault(key, spelling)
        if key and first != spelling:
            notices.warn(
                f"{row.place}: '{text}' under '{column}' is not the same as '{first}' above it. "
                "If they are one, spell them alike."
            )
            return


def _lookalike_key(name: str) -> str:
    """A name without separators between its letters, final punctuation or quotes around it."""
    joined = re.sub(r"(?<=[^\W\d])[ _-](?=[^\W\d])", "", normalize("NFKC", name))
    return joined.rstrip(".,;:").strip("'\"")


def as_meant(rows: Sequence[Row], columns: Collection[str]) -> list[Row]:
    """The rows, without the marks that pandas and R leave on a column of numbers or truth values.

    In such a column `NA` is an empty cell. `1.0` is `1` if the column has a gap, holds only 0
    and 1, or has both spellings. Among words, `NA` stays a word, with a warning.

    Args:
        rows: A whole table.
        columns: The columns to mend. One that the table lacks is passed over.
    """
    respellings = {column: _respellings(rows, column) for column in columns}
    respelt = {column: changes for column, changes in respellings.items() if changes}

    def mended(row: Row) -> Row:
        cells = dict(row.cells)
        for column, changes in respelt.items():
            if isinstance(cell := cells.get(column), str):
                cells[column] = changes.get(tidy(cell), cell)
        return replace(row, cells=cells)

    return [mended(row) for row in rows] if respelt else list(rows)


def _respellings(rows: Sequence[Row], column: str) -> dict[str, str]:
    """The text that was meant, for each text in a column that `as_meant` changes."""
    texts = texts_under(rows, column)
    values = set(texts) - GAPS - {""}
    gaps = GAPS.intersection(texts)
    without_none = values - {"None"}
    if "None" in values and truth_values(without_none) and not all(map(is_number, without_none)):
        # Beside True and False, None is Python's own gap.
        gaps.add("None")
        values = without_none
    if gaps:
        first = next(row for row, text in zip(rows, texts, strict=True) if text in gaps)
        gap = first.get(column)
        if not values or not (truth_values(values) or all(map(is_number, values))):
            notices.warn(
                f"{first.place}: '{gap}' under '{column}' is read as a word. "
                "If it stands for a missing value, leave such cells empty."
            )
            return {}
        notices.note(
            f"{first.place}: '{gap}' under '{column}' is read as an empty cell, here and below."
        )
    changes = dict.fromkeys(gaps, "")
    were_whole = gaps or "" in texts or truth_values(values) or _are_mixed(values)
    if were_whole and all(map(_WHOLE.fullmatch, values)):
        changes |= {value: whole(value) for value in values if whole(value) != value}
    return changes


def _are_mixed(numbers: Collection[str]) -> bool:
    """Whether some whole number is spelt in two ways, such as `1` and `1.0`."""
    return len({whole(number) for number in numbers}) < len(numbers)
