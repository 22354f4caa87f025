"""The figure that production papers print: how often each attribute is mentioned, by condition."""

import math
import textwrap
from itertools import chain, cycle, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.report.figures import COLOURS, USERS_TEXT, panels
from pipeline.report.tables import label

COLUMNS = 3  # of panels
_LABEL_WIDTH = 44  # characters


def mention_rates(rates: pd.DataFrame, speakers: list[str]) -> Figure:
    """A panel for each attribute, and a line for each condition.

    People are a bar and the model a dot, each with its interval. Fitted speakers are small marks.
    """
    conditions, attributes = rates["condition"].unique(), rates["attribute"].unique()
    columns = min(COLUMNS, len(attributes))
    rows = math.ceil(len(attributes) / columns)
    figure, grid = panels(rows, columns, 0.9 + rows * (0.6 + 0.34 * len(conditions)))
    marks: dict[str, Any] = {}
    for axes, attribute in zip_longest(chain(*grid), attributes):
        axes.set_visible(attribute is not None)
        if attribute is None:
            continue
        cells = rates[rates["attribute"] == attribute]
        marks |= _draw(axes, pd.Index(conditions).get_indexer(cells["condition"]), cells[speakers])
        axes.set(xlim=(-0.03, 1.03), ylim=(len(conditions) - 0.5, -0.5), yticks=[])
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_title(attribute, gid=USERS_TEXT)
        axes.grid(axis="x", alpha=0.25)
    for first, *_ in grid:
        names = [textwrap.fill(name, _LABEL_WIDTH) for name in conditions]
        first.set_yticks(range(len(names)), names, gid=USERS_TEXT)
    for axes in grid[-1]:
        axes.set_xlabel("share that mention it")
    names = [label(speaker) for speaker in marks]
    figure.legend(marks.values(), names, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _draw(axes: Axes, lines: np.ndarray, estimates: pd.DataFrame) -> dict[str, Any]:
    """Draw each speaker's estimates, and return a mark for each in the legend."""
    marks = {}
    styles = zip(cycle("osD^v<>P"), cycle(COLOURS[2:]))
    for speaker, cells in estimates.items():
        values, lows, highs = np.array([[x.value, x.low, x.high] for x in cells], dtype=float).T
        mark: Any
        if speaker == "people":
            mark = axes.barh(lines, values, height=0.8, color="#c5dbed")
            axes.hlines(lines, lows, highs, color=COLOURS[0], linewidth=1.4)
        elif speaker == "model":
            axes.hlines(lines - 0.24, lows, highs, color=COLOURS[1], linewidth=1.4)
            [mark] = axes.plot(values, lines - 0.24, "o", color=COLOURS[1], markersize=5)
        else:
            marker, colour = next(styles)
            style: Any = {"color": colour, "markersize": 3.5, "markerfacecolor": "none"}
            [mark] = axes.plot(values, lines + 0.24, marker, **style)
        marks[str(speaker)] = mark
    return marks
