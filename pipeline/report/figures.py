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
SMALLEST_LABEL = 11  # pixels on a screen
USERS_TEXT = (
    "users-text"  # the gid of a label that holds a user's name, in which no term is looked for
)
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
        name: The name of its file, such as `accuracy` for figures/accuracy.pdf.
        title: Its caption.
        figure: A matplotlib figure.
    """

    name: str
    title: str
    figure: Figure

    @property
    def url(self) -> str:
        """The PNG, inline. If it would lack letters, an SVG instead, whose text the reader's browser draws."""
        if not self._undrawable:
            return f"data:image/png;base64,{base64.b64encode(self._saved('png', {'Software': None})).decode()}"
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": self.name}):
            return f"data:image/svg+xml;base64,{base64.b64encode(self._saved('svg', {'Date': None})).decode()}"

    @property
    def own_text(self) -> list[str]:
        """All that it says, without users' names."""
        return [
            self.title,
            *(text.get_text() for text in self._labels if text.get_gid() != USERS_TEXT),
        ]

    @property
    def least_width(self) -> int:
        """The width in pixels below which its smallest label would be hard to read."""
        points = min((float(text.get_fontsize()) for text in self._labels), default=math.inf)
        return math.ceil(72 * self.figure.get_figwidth() * SMALLEST_LABEL / points)

    @property
    def paths(self) -> dict[str, str]:
        """Where its export goes, by format."""
        return {"PDF": f"figures/{self.name}.pdf"}

    def files(self) -> dict[str, bytes]:
        """Its export, by path. With no date in it, the same figure gives the same bytes."""
        if self._undrawable:
            log.warning(
                "No installed font has the characters %s, so figures/%s.pdf cannot show them. In the report, the "
                "browser draws them. Install a font that has them, such as Noto Sans CJK, and run this stage again.",
                *(self._undrawable[:20], self.name),
            )
        return {self.paths["PDF"]: self._saved("pdf", {"CreationDate": None})}

    @cached_property
    def _labels(self) -> list[Text]:
        return [text for text in texts_of(self.figure) if text.get_text() and text.get_visible()]

    @cached_property
    def _undrawable(self) -> str:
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


def intervals(
    tables: Mapping[str, pd.DataFrame],
    reference: float | None = None,
    legend: Callable[[Any], str] = label,
) -> Figure:
    """A panel for each table of estimates, with a line for each row and a colour for each column."""
    heights = [0.5 + len(table) * (0.16 + 0.08 * len(table.columns)) for table in tables.values()]
    figure, grid = panels(len(tables), 1, sum(heights) + 0.3, heights)
    for [axes], (title, table) in zip(grid, tables.items(), strict=True):
        for n, (_, estimates) in enumerate(table.items()):
            value, low, high = np.array(
                [[e.value, e.low, e.high] for e in estimates], dtype=float
            ).T
            at = np.arange(len(table)) + (n - (len(table.columns) - 1) / 2) * 0.14
            axes.hlines(at, low, high, color=COLOURS[n], linewidth=1.4)
            axes.plot(value, at, "osD^v*"[n], color=COLOURS[n], markersize=4.5)
        for row in range(1, len(table), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0)
        if reference is not None:
            axes.axvline(reference, color="#555", linewidth=0.8, linestyle="--")
        axes.set_yticks(range(len(table)), [label(name, table.index.name) for name in table.index])
        for tick, name in zip(axes.get_yticklabels(), table.index, strict=True):
            if own_words(name, table.index.name) != tick.get_text():
                tick.set_gid(USERS_TEXT)
        axes.set(xlabel=title, ylim=(len(table) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.25)
        if len(table.columns) > 1:
            marks = axes.get_lines()[
                : len(table.columns)
            ]  # named here, or a name that begins with _ would be dropped
            names = [legend(name) for name in table.columns]
            key = axes.legend(
                marks, names, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
            )
            if table.columns.name == "condition":
                for text in key.get_texts():
                    text.set_gid(USERS_TEXT)
    return figure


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
    rows = -(-len(histories) // columns)
    figure, grid = panels(rows, columns, 1.9 * rows)
    for axes, run in zip_longest(chain(*grid), histories.items()):
        axes.set_visible(run is not None)
        if run:
            axes.plot(range(1, len(run[1]) + 1), run[1], color=COLOURS[0], linewidth=1)
            axes.set(title=label(run[0]), xlabel="step", ylabel=measure)
    return figure


def panels(
    rows: int, columns: int, height: float, ratios: list[float] | None = None
) -> tuple[Figure, list[list[Axes]]]:
    """An empty figure in the reports' style, and its grid of axes."""
    rcParams.update(STYLE)
    figure = Figure(figsize=(7.5, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, height_ratios=ratios).tolist()
