"""The values of a scene table's attributes, each in one spelling."""

from collections.abc import Sequence

from pipeline.io import notices
from pipeline.io.cells import NO, YES, is_error, is_number, texts_under, truth_values, whole
from pipeline.io.rows import Row
from pipeline.reference.domain import Attribute

# The words that YAML reads as truth values, and so as `yes` and `no` in a domain file.
_YAML_TRUTH = {"on": True, "off": False} | dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_LETTERS = ({"t", "f"}, {"y", "n"}, {"j", "n"}, {"x"})  # may be yes and no, or may be letters
_PLACEHOLDERS = {"-", "--", "\u2013", "\u2014", ".", "undefined"}


def value_of(row: Row, column: str) -> str:
    """A cell, with one space between its words."""
    return " ".join(row.get(column).split())


def spellings(rows: Sequence[Row], column: str, attribute: Attribute) -> dict[str, str]:
    """One spelling for values that differ only in case: the domain's, or the least capitalised.

    Args:
        rows: The table.
        column: One of the table's attribute columns.
        attribute: What the domain says of that column.

    Returns:
        The spelling of each value, by its case-folded text. Truth values are `yes` and `no`.
    """
    texts = texts_under(rows, column)
    values = sorted({" ".join(text.split()) for text in texts} - {""})
    spelt = {value.casefold(): value for value in values}
    known = {value.casefold(): value for value in attribute.named}
    is_worded = attribute.template or known.keys() & spelt
    if known.keys() & {"yes", "no"} and spelt.keys() <= _YAML_TRUTH.keys():
        truth = {key: _YAML_TRUTH[key] for key in spelt}
    elif spelt.keys() <= {"0", "1"} or (is_worded and not spelt.keys() <= YES | NO):
        truth = {}  # the values may be counts, or the domain has its own words for them
    else:
        truth = truth_values(values)
    for value, is_true in truth.items():
        spelt[value.casefold()] = "yes" if is_true else "no"
    if not truth:
        _warn_of_odd_values(rows, column, texts, unworded=spelt.keys() - known.keys())
    return {key: known.get(key) or known.get(value, value) for key, value in spelt.items()}


def _warn_of_odd_values(
    rows: Sequence[Row], column: str, texts: Sequence[str], unworded: set[str]
) -> None:
    """Warn once of each kind of oddity among the values for which the domain has no words."""
    first_rows: dict[str, Row] = {}
    for text, row in zip(texts, rows, strict=True):
        first_rows.setdefault(" ".join(text.casefold().split()), row)
    warned = set()
    for value, row in first_rows.items():
        if value not in unworded:
            continue
        problem = _oddity(value, unworded)
        if "\n" in row.get(column):
            problem = "holds a line break. If a stray double quote has joined two rows, take it out"
        if problem and problem not in warned:
            warned.add(problem)
            notices.warn(f"{row.place}: '{value_of(row, column):.60}' under '{column}' {problem}.")


def _oddity(value: str, column: set[str]) -> str | None:
    """What is odd about speaking a value, given all the values of its column."""
    if value in {"yes", "no", "true", "false"} or column in _LETTERS:
        return (
            "is spoken as it stands. "
            "For `with` and `without`, a column must hold only yes, no and empty cells"
        )
    is_none_among_numbers = (
        value == "none" and len(column) > 1 and all(map(is_number, column - {value}))
    )
    if value in _PLACEHOLDERS or is_none_among_numbers:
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
