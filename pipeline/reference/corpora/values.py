"""The values of a scene table's attributes, each in one spelling."""

from collections.abc import Sequence

from pipeline.io import notices
from pipeline.io.cells import NO, YES, is_error, is_number, texts_under, truth_values, whole
from pipeline.io.rows import Row
from pipeline.reference.domain import Attribute

_OF_YAML = {"on": True, "off": False} | dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_LETTERS = ({"t", "f"}, {"y", "n"}, {"j", "n"}, {"x"})  # may be yes and no, or may be letters
_PLACEHOLDERS = {"-", "--", "\u2013", "\u2014", ".", "undefined"}


def value_of(row: Row, column: str) -> str:
    """A cell, with one space between its words."""
    return " ".join(row.get(column).split())


def spellings(rows: Sequence[Row], column: str, attribute: Attribute) -> dict[str, str]:
    """One spelling for values that differ only in case: the domain's, or the least capitalised.

    Args:
        rows: The table.
        column: One of its attribute columns.
        attribute: What the domain says of that column.

    Returns:
        The spelling of each value, by its case-folded text. Truth values are `yes` and `no`.
    """
    texts = texts_under(rows, column)
    values = sorted({" ".join(text.split()) for text in texts} - {""})
    spelt = {value.casefold(): value for value in values}
    known = {value.casefold(): value for value in attribute.named}
    is_worded = attribute.template or known.keys() & spelt
    if known.keys() & {"yes", "no"} and spelt.keys() <= _OF_YAML.keys():
        truth = {key: _OF_YAML[key] for key in spelt}
    elif spelt.keys() <= {"0", "1"} or (is_worded and not spelt.keys() <= YES | NO):
        truth = {}
    else:
        truth = truth_values(values)
    spelt |= {value.casefold(): "yes" if is_true else "no" for value, is_true in truth.items()}
    if not truth:
        _warn_of_odd_values(rows, column, texts, spelt.keys() - known.keys())
    return {key: known.get(key) or known.get(value, value) for key, value in spelt.items()}


def _warn_of_odd_values(
    rows: Sequence[Row], column: str, texts: Sequence[str], unworded: set[str]
) -> None:
    keys = [" ".join(text.casefold().split()) for text in texts]
    first_rows = dict(zip(keys[::-1], rows[::-1], strict=True))
    warned = set()
    for key in (key for key in dict.fromkeys(keys) if key in unworded):
        problem = _oddity(key, unworded)
        if "\n" in first_rows[key].get(column):
            problem = "holds a line break. If a stray double quote has joined two rows, take it out"
        if problem and problem not in warned:
            warned.add(problem)
            row = first_rows[key]
            notices.warn(f"{row.place}: '{value_of(row, column):.60}' under '{column}' {problem}.")


def _oddity(value: str, column: set[str]) -> str | None:
    """What is odd about speaking a value, given all those of its column."""
    if value in {"yes", "no", "true", "false"} or column in _LETTERS:
        return "is spoken as it stands. For `with` and `without`, a column must hold only yes, no and empty cells"
    if value in _PLACEHOLDERS or (
        value == "none" and all(map(is_number, column - {value})) and len(column) > 1
    ):
        return "is spoken as it stands. If it stands for a missing value, leave such cells empty"
    if whole(value) != value and all(whole(other) != other for other in column):
        return (
            "is spoken with its decimals. If the column counts something, save it as whole numbers"
        )
    if "??" in value or value == "?":
        return "looks like letters that were lost in saving. If so, save the original as UTF-8"
    if is_error(value):
        return "looks like a spreadsheet's error. If so, mend its formula"
    return None
