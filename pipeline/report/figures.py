"""Figures. Each is shown on the page as a PNG and saved as a PDF."""

import base64
import io
import logging
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipeline.io.notices import only_errors_from
from pipeline.report.fonts import FONT_LOGGER, choose_fonts, texts_of
from pipeline.report.tables import label, own_words

log = logging.getLogger(__name__)

COLOURS = ("#0b62a4", "#d9730d", "#8a8f98", "#2e8b6b", "#b061a8", "#5a4632", "#1d232b")
_MARKERS = "osD^v*"
SMALLEST_LABEL = 11  # pixels on a screen
# The gid of a label that holds a user's name. No glossary term is looked for in such a label.
USERS_TEXT = "users-text"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Picture:
    """A titled figure. A report also saves it as a PDF.

    Attributes:
        name: The name of the figure's file, such as `accuracy` for figures/accuracy.pdf.
        title: The caption.
        figure: A matplotlib figure.
    """

    name: str
    title: str
    figure: Figure

    @property
    def url(self) -> str:
        """The figure as a data URL.

        This is a PNG, unless the installed fonts lack some letters. Then it is an SVG, whose text
        the reader's browser draws.
        """
        if self._undrawable:
            with rc_context({"svg.fonttype": "none", "svg.hashsalt": self.name}):
                return _data_url("image/svg+xml", self._saved("svg", {"Date": None}))
        return _data_url("image/png", self._saved("png", {"Software": None}))

    @property
    def own_text(self) -> list[str]:
        """All the text in the figure, without users' names."""
        labels = [text.get_text() for text in self._labels if text.get_gid() != USERS_TEXT]
        return [self.title, *labels]

    @property
    def least_width(self) -> int:
        """The width in pixels below which the smallest label would be hard to read."""
        points = min((float(text.get_fontsize()) for text in self._labels), default=math.inf)
        return math.ceil(72 * self.figure.get_figwidth() * SMALLEST_LABEL / points)

    @property
    def paths(self) -> dict[str, str]:
        """Where the figure's export goes, by format."""
        return {"PDF": f"figures/{self.name}.pdf"}

    def files(self) -> dict[str, bytes]:
        """The figure's export, by path. It holds no date, so equal figures give equal bytes."""
        if self._undrawable:
            log.warning(
                "No installed font has the characters %s, so figures/%s.pdf cannot show them. "
                "In the report, the browser draws them. "
                "Install a font that has them, such as Noto Sans CJK, and run this stage again.",
                self._undrawable[:20],
                self.name,
            )
        return {self.paths["PDF"]: self._saved("pdf", {"CreationDate": None})}

    @cached_property
    def _labels(self) -> list[Text]:
        return [text for text in texts_of(self.figure) if text.get_text() and text.get_visible()]

    @cached_property
    def _undrawable(self) -> str:
        """The characters that no installed font has. The first call also chooses the fonts."""
        return choose_fonts(self.figure)

    def _saved(self, kind: str, metadata: dict[str, None]) -> bytes:
        content = io.BytesIO()
        with warnings.catch_warnings(), only_errors_from(FONT_LOGGER):
            if self._undrawable:
                warnings.filterwarnings(
                    "ignore", "Glyph .* missing|Matplotlib currently does not support"
                )
            self.figure.savefig(content, format=kind, dpi=150, metadata=metadata)
        return content.getvalue()


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def intervals(
    tables: Mapping[str, pd.DataFrame],
    reference: float | None = None,
    legend: Callable[[Any], str] = label,
) -> Figure:
    """A panel for each table of estimates, with a line for each row and a colour for each column.

    Args:
        tables: Each panel's estimates, by the label of the panel's x-axis.
        reference: Where to draw a dashed vertical line, if anywhere.
        legend: Puts a column's name into words.
    """
    heights = [0.5 + len(table) * (0.16 + 0.08 * len(table.columns)) for table in tables.values()]
    figure, grid = panels(len(tables), 1, sum(heights) + 0.3, heights)
    for [axes], (title, table) in zip(grid, tables.items(), strict=True):
        _draw_estimates(axes, table)
        if reference is not None:
            axes.axvline(reference, color="#555", linewidth=0.8, linestyle="--")
        _label_rows(axes, table.index)
        axes.set(xlabel=title, ylim=(len(table) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.25)
        if len(table.columns) > 1:
            _add_legend(axes, table.columns, legend)
    return figure


def _draw_estimates(axes: Axes, table: pd.DataFrame) -> None:
    """Draw each estimate as a mark on its interval, and shade every other row."""
    middle = (len(table.columns) - 1) / 2
    for n, (_, estimates) in enumerate(table.items()):
        numbers = [[estimate.value, estimate.low, estimate.high] for estimate in estimates]
        values, lows, highs = np.array(numbers, dtype=float).T
        positions = np.arange(len(table)) + (n - middle) * 0.14
        axes.hlines(positions, lows, highs, color=COLOURS[n], linewidth=1.4)
        axes.plot(values, positions, _MARKERS[n], color=COLOURS[n], markersize=4.5)
    for row in range(1, len(table), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0)


def _label_rows(axes: Axes, rows: pd.Index) -> None:
    axes.set_yticks(range(len(rows)), [label(name, rows.name) for name in rows])
    for tick, name in zip(axes.get_yticklabels(), rows, strict=True):
        if own_words(name, rows.name) != tick.get_text():
            tick.set_gid(USERS_TEXT)


def _add_legend(axes: Axes, columns: pd.Index, in_words: Callable[[Any], str]) -> None:
    # The marks are named here, since matplotlib drops a line's own label if it begins with _.
    marks = axes.get_lines()[: len(columns)]
    names = [in_words(name) for name in columns]
    legend = axes.legend(marks, names, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    if columns.name == "condition":
        for text in legend.get_texts():
            text.set_gid(USERS_TEXT)


def stacked(table: pd.DataFrame, measure: str) -> Figure:
    """A bar for each row of estimated shares, with a colour for each column."""
    figure, [[axes]] = panels(1, 1, 1.2 + 0.25 * len(table))
    values = table.map(lambda estimate: estimate.value)
    for n, name in enumerate(values):
        axes.barh(
            range(len(table)),
            values[name],
            left=values.iloc[:, :n].sum(axis=1),
            color=COLOURS[n],
            label=label(name),
        )
    axes.set_yticks(range(len(table)), table.index, gid=USERS_TEXT)
    axes.set(xlabel=measure, xlim=(0, 1), ylim=(len(table) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def curves(histories: Mapping[str, Sequence[float]], measure: str) -> Figure:
    """A small panel for each training run."""
    columns = min(3, len(histories))
    rows = math.ceil(len(histories) / columns)
    figure, grid = panels(rows, columns, 1.9 * rows)
    for axes, run in zip_longest(chain(*grid), histories.items()):
        axes.set_visible(run is not None)
        if run:
            name, history = run
            axes.plot(range(1, len(history) + 1), history, color=COLOURS[0], linewidth=1)
            axes.set(title=label(name), xlabel="step", ylabel=measure)
    return figure


def panels(
    rows: int, columns: int, height: float, ratios: list[float] | None = None
) -> tuple[Figure, list[list[Axes]]]:
    """An empty figure in the reports' style, and its grid of axes.

    Args:
        rows: The number of rows of panels.
        columns: The number of columns of panels.
        height: The figure's height in inches.
        ratios: The relative height of each row. By default, all are equal.
    """
    rcParams.update(STYLE)
    figure = Figure(figsize=(7.5, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, height_ratios=ratios).tolist()
