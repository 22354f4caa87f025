"""Tables for people: on the page, as CSV and as LaTeX. In each, users' text stays text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import pandas as pd

from pipeline.report.latex import as_latex
from pipeline.report.study_files import names
from pipeline.report.values import P_VALUES, as_json, rounded_p, shown_p
from pipeline.stats import Estimate

INTERVALS = "Brackets hold 95% intervals."


@dataclass(frozen=True)
class Table:
    """A titled table, whose cells may be estimates. A report also saves it as CSV and as LaTeX.

    Attributes:
        name: The name of the table's files, such as `accuracy` for tables/accuracy.csv.
        title: The heading.
        note: What a reader needs to know about the table, or an empty string.
        frame: The cells. The index is not shown.
        verbatim: The columns that hold users' own names, which are not put into words.
        folded: Whether the page shows the table only when it is opened.
    """

    name: str
    title: str
    note: str
    frame: pd.DataFrame
    verbatim: tuple[str, ...] = ()
    folded: bool = False

    @property
    def header(self) -> list[str]:
        """The column names, in words."""
        return [label(name, self.frame.columns.name) for name in self.frame.columns]

    @property
    def rows(self) -> list[list[str]]:
        """The cells, in words."""
        return [
            [self._in_words(cell, column) for column, cell in row.items()]
            for row in self.frame.to_dict("records")
        ]

    @property
    def own_text(self) -> list[str]:
        """All the text in the table, without users' names and text."""
        columns = self.frame.columns
        texts = [self.title, self.note, *(own_words(name, columns.name) for name in columns)]
        for name, cells in self.frame.items():
            if name not in self.verbatim:
                texts += [own_words(cell, name) for cell in cells if isinstance(cell, str)]
        return texts

    @property
    def paths(self) -> dict[str, str]:
        """Where the table's exports go, by format."""
        return {"CSV": f"tables/{self.name}.csv", "LaTeX": f"tables/{self.name}.tex"}

    def files(self) -> dict[str, str]:
        """The table's exports, by path."""
        is_text = (all(isinstance(cell, str) for cell in cells) for _, cells in self.frame.items())
        naming_columns = sum(takewhile(bool, is_text))  # the columns of text at the left
        has_intervals = any(
            isinstance(cell, Estimate) and cell.low is not None
            for cell in self.frame.to_numpy().flat
        )
        note = f"{self.note} {INTERVALS}" if has_intervals else self.note
        latex = as_latex(self.title, note, self.header, self.rows, naming_columns)
        return {self.paths["CSV"]: as_csv(self.frame), self.paths["LaTeX"]: latex}

    def _in_words(self, cell: object, column: object) -> str:
        return str(cell) if column in self.verbatim else _show(cell, column)


def label(name: object, kind: object = None) -> str:
    """A column or row name, in words. A name that a user chose stays as it is.

    Args:
        name: Such as `pooled_pcc`.
        kind: The name of the column or index that holds it, such as `attribute`.
    """
    text = str(name)
    if _is_users(text, kind):
        return text
    prefix, _, users_name = text.partition("_")
    if users_name and prefix in names("prefixes"):
        return f"{names('prefixes')[prefix]} {users_name}"
    spaced = text.replace("_", " ") if text.isidentifier() else text
    return names("labels").get(text, spaced)


def own_words(name: object, kind: object = None) -> str:
    """The part of a name's `label` that no user chose."""
    if _is_users(str(name), kind):
        return ""
    prefix, _, users_name = str(name).partition("_")
    if users_name and prefix in names("prefixes"):
        return names("prefixes")[prefix]
    return label(name, kind)


def as_csv(frame: pd.DataFrame, rounded: Callable[[Any], Any] = as_json) -> str:
    """A table as CSV, in which an estimate takes three columns. A plot's takes `as_metrics`."""
    columns = {}
    for name, cells in frame.items():
        if any(isinstance(cell, Estimate) for cell in cells):
            for suffix, part in {"": "value", "_low": "low", "_high": "high"}.items():
                columns[f"{name}{suffix}"] = [
                    rounded(cell)[part] if isinstance(cell, Estimate) else None for cell in cells
                ]
        else:
            exported = rounded_p if name in P_VALUES else rounded
            columns[str(name)] = [_as_text(exported(cell)) for cell in cells]
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    """A cell's value, with an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell)
    return f"'{cell}" if is_formula else cell


def _is_users(name: str, kind: object) -> bool:
    """Whether a user chose this name, which stands in the column or index called `kind`."""
    return kind in names("users_names") and name not in names("users_names")[str(kind)]


def _show(cell: object, column: object) -> str:
    if column in P_VALUES and isinstance(cell, float):
        return shown_p(cell)
    if isinstance(cell, Estimate):
        if cell.value is None:
            return "n/a"
        return format(cell, ".3f" if abs(cell.value) < 10 else ".1f")
    if isinstance(cell, float):
        return "n/a" if pd.isna(cell) else f"{cell:z.3f}"
    return label(cell, column)
