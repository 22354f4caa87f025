"""The counterparts of the flowers paper's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.flowers import humans
from pipeline.flowers.report.findings import Study
from pipeline.flowers.settings import CONDITIONS, Game
from pipeline.report.figures import COLOURS, panels
from pipeline.report.tables import label

PAYOFFS = ("individual", "shared")
SMOOTHED_OVER = 50  # steps


def points_by_condition(study: Study) -> Figure:
    """Figure 3: every game or run, and the means."""
    figure, [[axes]] = panels(1, 1, 3.6)
    width = 0.8 / len(study.points)
    for n, (who, means) in enumerate(study.points.iterrows()):
        games, shift = study.games[study.games["who"] == who], (n + 0.5) * width - 0.4
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(games)) * width
        axes.plot(
            games["condition"].map(CONDITIONS.index) + shift + jitter,
            games["points"],
            ".",
            color=_colour(n),
            alpha=0.3,
        )
        value, low, high = np.array([[x.value, x.low, x.high] for x in means], dtype=float).T
        axes.vlines(np.arange(len(means)) + shift, low, high, color=_colour(n))
        axes.plot(np.arange(len(means)) + shift, value, "o", color=_colour(n), label=who)
    _landmarks(axes, study.game, named=True)
    axes.set_xticks(range(len(CONDITIONS)), map(label, CONDITIONS))
    axes.set(ylabel="points a trial, summed over players")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def points_by_length(trials: pd.DataFrame) -> Figure:
    """Figure 2A: people's points against the length of their game, coloured by their words."""
    games = humans.by_game(trials)
    figure, [row] = panels(1, 2, 3.0)
    for axes, payoff in zip(row, PAYOFFS, strict=True):
        silent, talk = (
            games[games["condition"] == f"{payoff}_{kind}"] for kind in ("silent", "language")
        )
        axes.scatter(
            silent["minutes"], silent["points"], s=16, marker="^", color=COLOURS[2], label="no chat"
        )
        dots = axes.scatter(
            talk["minutes"], talk["points"], 20, talk["words"], vmin=0, vmax=games["words"].max()
        )
        axes.set(title=payoff, xlabel="minutes", ylabel="points a trial")
    row[1].sharex(row[0])
    row[1].sharey(row[0])
    row[0].legend(frameon=False, loc="lower right")
    figure.colorbar(dots, label="words in the game")
    return figure


def by_trial(study: Study) -> Figure:
    """Figure 2B and more: points and words over the trials, as means over games."""
    figure, grid = panels(3, 2, 6.4)
    agents = study.points.to_dict("index").get("agents", {})
    for row, (kind, measure) in zip(
        grid, [("language", "words"), ("language", "points"), ("silent", "points")], strict=True
    ):
        for axes, payoff in zip(row, PAYOFFS, strict=True):
            name = f"{payoff}_{kind}"
            for n, who in enumerate(study.points.index):
                its = study.trials[
                    (study.trials["who"] == who) & (study.trials["condition"] == name)
                ]
                if len(its):
                    axes.plot(its.groupby("trial")[measure].mean(), color=_colour(n), label=who)
                if len(its) and measure == "words":
                    axes.plot(
                        its["trial"], its[measure], ".", color=_colour(n), alpha=0.15, markersize=3
                    )
                if who == "agents" and measure == "points" and agents[name].n:
                    axes.axhline(agents[name].value, color=_colour(n), label=who)
            if measure == "points":
                _landmarks(axes, study.game, named=True)
            axes.set(title=label(name), xlabel="trial", ylabel=measure)
    lines = {
        name: line
        for row in grid
        for axes in row
        for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, frameon=False)
    return figure


def learning(study: Study) -> Figure:
    """Each run's expected points during training."""
    figure, [[axes]] = panels(1, 1, 3.0)
    for name, history in study.histories:
        smooth = pd.Series(history).rolling(SMOOTHED_OVER, min_periods=1).mean()
        axes.plot(smooth, color=COLOURS[CONDITIONS.index(name)], linewidth=1, label=label(name))
    _landmarks(axes, study.game, named=False)
    axes.set(xlabel="step", ylabel="expected points a trial")
    lines = {name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    axes.legend(lines.values(), lines, frameon=False, loc="lower right")
    return figure


def _landmarks(axes: Axes, game: Game, named: bool) -> None:
    for name, points, style in [
        ("best possible", game.best_points, "--"),
        ("random choice", game.random_points, ":"),
    ]:
        axes.axhline(
            points, color="#555", linewidth=0.8, linestyle=style, label=name if named else None
        )


def _colour(n: int) -> str:
    return COLOURS[n % len(COLOURS)]
