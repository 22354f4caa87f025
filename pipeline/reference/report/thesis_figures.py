"""The counterparts of the thesis's figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pipeline.reference.report.metrics import BINS
from pipeline.reference.scenes import SOURCES, from_source
from pipeline.report.figures import COLOURS, panels
from pipeline.report.tables import label


def histograms(per_game: pd.DataFrame) -> Figure:
    """The thesis's Figures 4.1 and 4.2: the model's correlation in each game."""
    meanings = per_game[per_game["speaker"] == "model"].groupby("meaning", sort=False)
    figure, grid = panels(len(meanings), 2, 2.4 * len(meanings))
    for row, (meaning, table) in zip(grid, meanings, strict=True):
        sources = table.groupby("source", sort=False)
        for axes, kind in zip(row, ("pcc", "srcc"), strict=True):
            for colour, (source, games) in zip(COLOURS, sources, strict=False):
                counts, _ = np.histogram(games[kind].dropna(), BINS)
                axes.stairs(
                    counts,
                    BINS,
                    color=colour,
                    fill=source != "all",
                    alpha=0.65,
                    linewidth=1.5,
                    label=label(source),
                )
            axes.set(xlabel=f"{label(kind)}, {meaning} meaning function", ylabel="games")
        row[0].legend(frameon=False)
    return figure


def scatter(scores: pd.DataFrame) -> Figure:
    """The thesis's Figure 4.3: every utterance of every game."""
    meanings = scores.groupby("meaning", sort=False)
    figure, [row] = panels(1, len(meanings), 3.2)
    for axes, (meaning, table) in zip(row, meanings, strict=True):
        for colour, source in zip(COLOURS, SOURCES, strict=False):
            utterances = from_source(table, source)
            if len(utterances):
                axes.plot(
                    utterances["prob"],
                    utterances["model"],
                    "o",
                    markeredgewidth=0,
                    color=colour,
                    markersize=2.5,
                    alpha=0.35,
                    rasterized=True,
                    label=label(source),
                )
        axes.set(
            xlabel=f"RSA probability, {meaning} meaning function", ylabel="model's log-probability"
        )
    row[0].legend(frameon=False, markerscale=3, loc="lower right")
    return figure
