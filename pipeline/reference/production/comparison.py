"""People, the model and fitted speakers side by side, by how often each mentions each attribute."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.reference.production.design import Experiment
from pipeline.rsa import Array
from pipeline.stats import SHARE, Crossing, Estimate
from pipeline.stats.estimate import constant

SPLITS = 200  # of the participants into two halves
SCOPES = ("all", "redundant")  # every mention, or just those of attributes that are not needed
LEAST_CELLS = 3  # for a correlation


@dataclass(frozen=True)
class Agreement:
    """How near a speaker's rates are to people's, over the cells (conditions × attributes)."""

    correlation: Estimate
    error: Estimate  # the root mean square of the differences


@dataclass(frozen=True)
class Comparison:
    """One experiment's speakers.

    Attributes:
        experiment: The design, with people's answers if there are any.
        predicted: For the model and each fitted speaker, its chance of mentioning each attribute,
            as [game, attribute]. A speaker may lack some games and some attributes.
    """

    experiment: Experiment
    predicted: Mapping[str, pd.DataFrame]

    @cached_property
    def mentioned(self) -> dict[str, Array]:
        """For each speaker, [row of the experiment, compared attribute], or NaN for no value."""
        experiment, names = self.experiment, self.experiment.compared
        values = {}
        if experiment.has_people:
            said = [[name in x for name in names] for x in experiment.rows["mentions"]]
            values["people"] = np.array(said, dtype=float)
        for speaker, table in self.predicted.items():
            values[speaker] = table.reindex(experiment.row_games, columns=names).to_numpy()
        return values

    def rates(self) -> pd.DataFrame:
        """A row for each condition and attribute, with each speaker's rate of mention."""
        rows = []
        for condition, chosen, column in self._cells():
            row = {"condition": condition, "attribute": self.experiment.compared[column]}
            estimates = {x: self._rate(x, chosen, column) for x in self.mentioned}
            counted = "answers" if self.experiment.has_people else "games"
            rows.append(row | {counted: int(chosen.sum())} | estimates)
        return pd.DataFrame(rows)

    def agreement(self, speaker: str, scope: str) -> Agreement:
        """A speaker's agreement with people. The intervals follow from each answer's influence."""
        people, other = (self._in_scope(name, scope) for name in ("people", speaker))
        cells = [
            (chosen, column)
            for _, chosen, column in self._cells()
            if not np.isnan(other[chosen, column]).all()
        ]
        if not cells:
            return Agreement(Estimate(), Estimate())
        (x, x_influence), (y, y_influence) = _means(people, cells), _means(other, cells)
        crossing, error = self._crossing, float(np.sqrt(np.mean((x - y) ** 2)))
        slope = (x - y) / (len(cells) * max(error, 1e-12))
        errors = crossing.estimate(error, (x_influence - y_influence) @ slope, SHARE)
        if len(cells) < LEAST_CELLS or constant(x) or constant(y):
            return Agreement(Estimate(), errors)

        x, y = x - x.mean(), y - y.mean()
        x_size, y_size = np.linalg.norm(x), np.linalg.norm(y)
        r = float(np.clip(x @ y / (x_size * y_size), -1 + 1e-9, 1 - 1e-9))
        influence = x_influence @ (y / y_size - r * x / x_size) / x_size
        influence += y_influence @ (x / x_size - r * y / y_size) / y_size
        # r is the cosine of the angle between the two sets of rates. That angle's error stays the
        # same as r nears 1, whereas Fisher's z would make the interval explode.
        angle = crossing.estimate(np.arccos(r), influence / np.sqrt(1 - r**2), (0, np.pi))
        low, high = (None if x is None else float(np.cos(x)) for x in (angle.high, angle.low))
        return Agreement(Estimate(r, low, high, angle.n), errors)

    def ceiling(self, scope: str, seed: int) -> Agreement:
        """The agreement that a speaker with people's true rates could expect.

        Two random halves of the participants correlate at r. The whole sample's reliability is
        then 2r / (1 + r), and the root of that is its correlation with the true rates. Its error
        is half of that between the halves.
        """
        people, participants = self._in_scope("people", scope), self._crossing.participants
        count = participants.max() + 1
        cells = [np.where(chosen, people[:, column], np.nan) for _, chosen, column in self._cells()]
        by_participant = pd.DataFrame(np.transpose(cells)).groupby(participants)
        hits, answers = by_participant.sum().to_numpy(), by_participant.count().to_numpy()
        rng = np.random.default_rng(seed)
        correlations, squares = [], []
        for _ in range(SPLITS):
            first = rng.permutation(count) < count // 2
            in_both = answers[first].any(axis=0) & answers[~first].any(axis=0)
            x, y = (
                hits[half].sum(axis=0)[in_both] / answers[half].sum(axis=0)[in_both]
                for half in (first, ~first)
            )
            if len(x):
                squares.append(np.mean((x - y) ** 2))
            if len(x) >= LEAST_CELLS and not constant(x) and not constant(y):
                correlations.append(np.corrcoef(x, y)[0, 1])
        r = max(float(np.mean(correlations)), 0) if correlations else None
        return Agreement(
            Estimate(None if r is None else float(np.sqrt(2 * r / (1 + r)))),
            Estimate(float(np.sqrt(np.mean(squares))) / 2 if squares else None),
        )

    @cached_property
    def _crossing(self) -> Crossing:
        return Crossing.of(self.experiment.rows["participant"], self.experiment.rows["item"])

    @cached_property
    def _relevant(self) -> dict[str, NDArray[np.bool_]]:
        """For each scope, [row, attribute]: whether the row's target has it, in that scope."""
        experiment, names = self.experiment, self.experiment.compared
        targets = {game: dict(experiment.objects(game)[0].features) for game in experiment.games}
        has = np.array([[x in targets[game] for x in names] for game in experiment.row_games])
        needed = [[x in experiment.needed[game] for x in names] for game in experiment.row_games]
        return {"all": has, "redundant": has & ~np.array(needed)}

    def _in_scope(self, speaker: str, scope: str) -> Array:
        return np.where(self._relevant[scope], self.mentioned[speaker], np.nan)

    def _cells(self) -> Iterator[tuple[str, NDArray[np.bool_], int]]:
        """Each condition and attribute, with the condition's rows whose target has it."""
        conditions = self.experiment.rows["condition"]
        for column in range(len(self.experiment.compared)):
            for condition in conditions.cat.categories:
                chosen = (conditions == condition).to_numpy() & self._relevant["all"][:, column]
                if chosen.any():
                    yield condition, chosen, column

    def _rate(self, speaker: str, chosen: NDArray[np.bool_], column: int) -> Estimate:
        chosen = chosen & ~np.isnan(self.mentioned[speaker][:, column])
        values, crossing = self.mentioned[speaker][chosen, column], self._crossing.among(chosen)
        if speaker == "people":
            return crossing.share(values)
        if speaker != "model" or not len(values):
            return Estimate(float(values.mean()) if len(values) else None)
        by_items = Crossing(np.zeros_like(crossing.items), crossing.items)
        return by_items.estimate(values.mean(), values / len(values), SHARE)


def _means(values: Array, cells: list[tuple[NDArray[np.bool_], int]]) -> tuple[Array, Array]:
    """Each cell's mean, and each row's influence on it, as [row, cell]."""
    table = np.transpose([np.where(chosen, values[:, column], np.nan) for chosen, column in cells])
    means = np.nanmean(table, axis=0)
    return means, np.nan_to_num(table - means) / (~np.isnan(table)).sum(axis=0)
