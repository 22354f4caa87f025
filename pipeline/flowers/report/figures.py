"""The counterparts of the flowers paper's figures."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.flowers import humans
from pipeline.flowers.report.findings import Study
from pipeline.flowers.settings import CONDITIONS, PAYOFFS, Game
from pipeline.report.figures import COLOURS, panels
from pipeline.report.tables import label

SMOOTHED_OVER = 50  # steps


def points_by_condition(study: Study) -> Figure:
    """Figure 3: every game or run, and the means."""
    figure, [[axes]] = panels(1, 1, 3.6)
    width = 0.8 / len(study.points)
    for n, (who, means) in enumerate(study.points.iterrows()):
        colour = _colour(n)
        shift = (n + 0.5) * width - 0.4  # kinds of player stand side by side in each condition

        games = study.games[study.games["who"] == who]
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(games)) * width
        game_positions = games["condition"].map(CONDITIONS.index) + shift + jitter
        axes.plot(game_positions, games["points"], ".", color=colour, alpha=0.3)

        value, low, high = np.array([[x.value, x.low, x.high] for x in means], dtype=float).T
        mean_positions = np.arange(len(means)) + shift
        axes.vlines(mean_positions, low, high, color=colour)
        axes.plot(mean_positions, value, "o", color=colour, label=who)
    _landmarks(axes, study.game, named=True)
    axes.set_xticks(range(len(CONDITIONS)), map(label, CONDITIONS))
    axes.set(ylabel="points a trial, summed over players")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def points_by_length(trials: pd.DataFrame) -> Figure:
    """Figure 2A: people's points against the length of their game, coloured by their words."""
    games = humans.by_game(trials)
    most_words = games["words"].max()
    figure, [row] = panels(1, 2, 3.0)
    for axes, payoff in zip(row, PAYOFFS, strict=True):
        silent = games[games["condition"] == f"{payoff}_silent"]
        chat = games[games["condition"] == f"{payoff}_language"]
        axes.scatter(
            silent["minutes"], silent["points"], s=16, marker="^", color=COLOURS[2], label="no chat"
        )
        dots = axes.scatter(
            chat["minutes"], chat["points"], s=20, c=chat["words"], vmin=0, vmax=most_words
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
    shown = [("language", "words"), ("language", "points"), ("silent", "points")]
    lines: dict[str, Artist] = {}
    for row, (kind, measure) in zip(grid, shown, strict=True):
        for axes, payoff in zip(row, PAYOFFS, strict=True):
            _draw_trials(axes, study, f"{payoff}_{kind}", measure)
            lines |= _labelled_lines(axes)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_trials(axes: Axes, study: Study, condition: str, measure: str) -> None:
    """One panel of `by_trial`. The agents play no series of trials, so their line is level."""
    in_condition = study.trials[study.trials["condition"] == condition]
    for n, who in enumerate(study.points.index):
        colour = _colour(n)
        trials = in_condition[in_condition["who"] == who]
        if len(trials):
            axes.plot(trials.groupby("trial")[measure].mean(), color=colour, label=who)
        if len(trials) and measure == "words":
            axes.plot(trials["trial"], trials[measure], ".", color=colour, alpha=0.15, markersize=3)
        if who == "agents" and measure == "points":
            points = study.points.loc[who, condition]
            if points.n:
                axes.axhline(points.value, color=colour, label=who)
    if measure == "points":
        _landmarks(axes, study.game, named=True)
    axes.set(title=label(condition), xlabel="trial", ylabel=measure)


def learning(study: Study) -> Figure:
    """Each run's expected points during training."""
    figure, [[axes]] = panels(1, 1, 3.0)
    for name, history in study.histories:
        smooth = pd.Series(history).rolling(SMOOTHED_OVER, min_periods=1).mean()
        axes.plot(smooth, color=COLOURS[CONDITIONS.index(name)], linewidth=1, label=label(name))
    _landmarks(axes, study.game, named=False)
    axes.set(xlabel="step", ylabel="expected points a trial")
    lines = _labelled_lines(axes)
    axes.legend(lines.values(), lines, frameon=False, loc="lower right")
    return figure


def _labelled_lines(axes: Axes) -> dict[str, Artist]:
    """One line for each label, so that a legend repeats none."""
    lines, labels = axes.get_legend_handles_labels()
    return dict(zip(labels, lines, strict=True))


def _landmarks(axes: Axes, game: Game, named: bool) -> None:
    """Mark the points of the best and of random play. If `named`, the legend lists both."""
    landmarks = [
        ("best possible", game.best_points, "--"),
        ("random choice", game.random_points, ":"),
    ]
    for name, points, style in landmarks:
        legend_label = name if named else None
        axes.axhline(points, color="#555", linewidth=0.8, linestyle=style, label=legend_label)


def _colour(n: int) -> str:
    return COLOURS[n % len(COLOURS)]
