"""How often each 95% interval holds the truth: python -m benchmarks.coverage [DRAWS] [KIND ...]

Each line gives a population's coverage at 5, 20 and 50 units, and where its true value is 0, how
often the test rejects that. Wins, ties and losses are enumerated, so their figures are exact, and
are the worst over a grid of true values. The other populations are drawn DRAWS times, with a seed.
A sample that gets no interval claims nothing, so it is no miss; how many got none is shown.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from pipeline import stats
from pipeline.stats.estimate import Bounds

SIZES = (5, 20, 50)
LEAST_COVERAGE, MOST_REJECTIONS = 0.92, 0.06
Array = NDArray[np.float64]
Method = Callable[[Array], stats.Estimate]
Draw = Callable[[Generator, int], Array]  # gives a sample of so many units


@dataclass(frozen=True)
class Rates:
    """How well an interval and its test do on one population.

    Attributes:
        coverage: How often the interval holds the true value.
        rejections: How often the test rejects a true value of 0. For any other, this is None.
        no_interval: How often no interval is given.
    """

    coverage: float
    rejections: float | None
    no_interval: float = 0.0

    @property
    def sound(self) -> bool:
        """Whether both rates are within the limits."""
        return self.coverage >= LEAST_COVERAGE and (self.rejections or 0) <= MOST_REJECTIONS

    def __str__(self) -> str:
        rejects = "" if self.rejections is None else f" rejects {self.rejections:.3f}"
        none = f" none {self.no_interval:.2f}" if self.no_interval else ""
        return f"{self.coverage:.3f}{rejects}{none}{'' if self.sound else ' SHORT'}"


@dataclass(frozen=True)
class Drawn:
    """A population with a known true value."""

    kind: str
    name: str
    method: Method
    draw: Draw
    truth: float

    def rates(self, units: int, draws: int) -> Rates:
        """The rates in a seeded simulation."""
        rng = np.random.default_rng(0)
        low, high, p = _ends_and_p([self.method(self.draw(rng, units)) for _ in range(draws)])
        missed = (self.truth < low) | (high < self.truth)
        rejections = np.mean(p < 0.05) if self.truth == 0 else None
        return Rates(1 - missed.mean(), rejections, np.isnan(low).mean())


@dataclass(frozen=True)
class Enumerated:
    """Populations of a few `values`, with a row of `chances` for each population."""

    kind: str
    name: str
    method: Method
    values: Sequence[float]
    chances: Array

    def rates(self, units: int, draws: int = 0) -> Rates:
        """The exact rates in the worst population."""
        samples = np.array(list(combinations_with_replacement(self.values, units)), dtype=float)
        low, high, p = _ends_and_p([self.method(sample) for sample in samples])
        counts = (samples[:, :, None] == np.array(self.values)).sum(axis=1)
        weights = np.array(
            [scipy.stats.multinomial.pmf(counts, units, row) for row in self.chances]
        )
        truths = (self.chances @ self.values).round(12)[:, None]
        coverage = (weights * ((low <= truths) & (truths <= high))).sum(axis=1)
        rejections = (weights @ (p < 0.05))[truths[:, 0] == 0]
        return Rates(coverage.min(), rejections.max() if len(rejections) else None)


def _ends_and_p(estimates: Sequence[stats.Estimate]) -> Array:
    return np.array([[x.low, x.high, x.p] for x in estimates], dtype=float).T


def _grid(*ranges: Sequence[float]) -> Array:
    """Every choice of chances for all values but the last, which takes the rest."""
    return np.array([[*row, 1 - sum(row)] for row in product(*ranges) if sum(row) < 1])


def _counts() -> Iterator[Enumerated]:
    rare = [0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04]
    steps = [*rare, *np.arange(1, 20) / 20, 0.24, 0.32, 0.48, 0.49, 0.98]
    fine = _grid(np.arange(1, 1000) / 1000)
    square = _grid(steps, steps)
    yield Enumerated("share", "wins and losses", stats.share, (1, 0), fine)
    yield Enumerated("share", "wins, ties and losses", stats.share, (1, 0, 0.5), square)
    yield Enumerated("change", "whole flips", stats.change, (1, -1, 0), square)
    yield Enumerated("change", "half flips", stats.change, (0.5, -0.5, 0), square)
    lopsided = np.concatenate([square, [[2 * q, q, 1 - 3 * q] for q in np.arange(1, 34) / 100]])
    yield Enumerated("change", "half rises, whole falls", stats.change, (0.5, -1, 0), lopsided)


def _shares() -> Iterator[Drawn]:
    def share(name: str, draw: Draw, truth: float) -> Drawn:
        return Drawn("share", name, stats.share, draw, truth)

    def beta(a: float, b: float) -> Draw:
        return lambda rng, n: rng.beta(a, b, n)

    for a, b in [(2, 2), (0.5, 10), (0.1, 2), (20, 0.2)]:
        yield share(f"beta({a}, {b})", beta(a, b), a / (a + b))
    yield share("tenths near 1", lambda rng, n: rng.binomial(10, 0.97, n) / 10, 0.97)


def _changes() -> Iterator[Drawn]:
    def counted(trials: int, before: float, after: float) -> Draw:
        def draw(rng: Generator, n: int) -> Array:
            return (rng.binomial(trials, after, n) - rng.binomial(trials, before, n)) / trials

        return draw

    yield Drawn("change", "twins, no effect", stats.change, counted(2, 0.6, 0.6), 0)
    yield Drawn("change", "twins near 1", stats.change, counted(2, 0.9, 0.98), 0.08)
    yield Drawn("change", "quarters, no effect", stats.change, counted(4, 0.9, 0.9), 0)
    yield Drawn("change", "tenths, no effect", stats.change, counted(10, 0.97, 0.97), 0)


def _differences() -> Iterator[Drawn]:
    def difference(name: str, draw: Draw, truth: float) -> Drawn:
        return Drawn("difference", name, stats.difference, draw, truth)

    def moved(before: Sequence[float], after: Sequence[float]) -> Draw:
        return lambda rng, n: rng.beta(*after, n) - rng.beta(*before, n)

    def rare_flips(rng: Generator, n: int) -> Array:
        return rng.normal(0, 0.01, n) + 0.9 * (rng.random(n) < 0.05)

    yield difference("small, normal", lambda rng, n: rng.normal(0.001, 0.02, n), 0.001)
    for shape in [(5, 5), (10, 0.5), (0.1, 0.1), (2, 0.05)]:
        yield difference(f"beta{shape}, no effect", moved(shape, shape), 0)
    yield difference("beta(5, 5) to (7, 3)", moved((5, 5), (7, 3)), 0.2)
    yield difference("beta(9, 1) to (49, 1)", moved((9, 1), (49, 1)), 0.08)
    yield difference("small, but 1 in 20 flips", rare_flips, 0.045)


def _means() -> Iterator[Drawn]:
    def mean(name: str, draw: Draw, truth: float, bounds: Bounds = stats.ANY) -> Drawn:
        return Drawn("mean", name, partial(stats.mean, bounds=bounds), draw, truth)

    def correlations(a: float, b: float) -> Draw:
        return lambda rng, n: 2 * rng.beta(a, b, n) - 1

    def log_normal(spread: float) -> Draw:
        return lambda rng, n: rng.lognormal(5, spread, n)

    def log_gamma(rng: Generator, n: int) -> Array:
        return np.exp(rng.gamma(9, 0.35, n))

    yield mean("normal", lambda rng, n: rng.normal(size=n), 0)
    yield mean("uniform", lambda rng, n: rng.uniform(-1, 1, n), 0)
    yield mean("heavy tails, t(3)", lambda rng, n: rng.standard_t(3, n), 0)
    yield mean("skewed, with no bound", lambda rng, n: rng.exponential(size=n) - 1, 0)
    for a, b in [(13, 7), (9, 1)]:
        truth = (a - b) / (a + b)
        yield mean(f"correlations near {truth}", correlations(a, b), truth, stats.CORRELATION)
    yield mean("words, Poisson", lambda rng, n: rng.poisson(3, n), 3, (0, np.inf))
    yield mean("exponential", lambda rng, n: rng.exponential(size=n), 1, (0, np.inf))
    yield mean("log-probabilities", lambda rng, n: -rng.gamma(3, 7, n), -21, (-np.inf, 0))
    for spread in (0.5, 1.5):
        truth = np.exp(5 + spread**2 / 2)
        yield mean(f"perplexity, log-normal {spread}", log_normal(spread), truth, (1, np.inf))
    yield mean("perplexity, log-gamma", log_gamma, 0.65**-9, (1, np.inf))
    yield mean("a ratio like V, F(4, 3)", lambda rng, n: rng.f(4, 3, n), 3, (0, np.inf))
    yield Drawn("median", "log-normal", stats.median, lambda rng, n: rng.lognormal(0, 2, n), 1)
    yield Drawn("median", "with ties", stats.median, lambda rng, n: rng.poisson(2, n), 2)


def _contrasts() -> Iterator[Drawn]:
    """Populations whose samples are indexed [group, unit]."""

    def contrast(name: str, draw: Draw, weights: Sequence[float]) -> Drawn:
        return Drawn("contrast", name, lambda x: stats.contrast(list(x), weights), draw, 0)

    spreads = np.array([[1], [1], [0.2], [4]])
    yield contrast(
        "unequal spreads", lambda rng, n: spreads * rng.normal(size=(4, n)), [1, 1, -1, -1]
    )
    yield contrast("two skewed groups", lambda rng, n: rng.exponential(size=(2, n)), [1, -1])


def _crossed() -> Iterator[Drawn]:
    """Populations whose samples are indexed [item, wording]."""

    def normal(rng: Generator, n: int, wordings: int, spread: float) -> Array:
        item_effects = rng.normal(size=(n, 1))
        wording_effects = spread * rng.normal(size=wordings)
        return item_effects + wording_effects + rng.normal(size=(n, wordings))

    def shares(rng: Generator, n: int) -> Array:
        return rng.binomial(10, rng.beta(4.9, 0.1, (n, 1)) * rng.beta(49, 1, 3)) / 10

    def changes(rng: Generator, n: int) -> Array:
        return shares(rng, n) - shares(rng, n)

    for wordings, spread in [(2, 0.5), (3, 0.5), (3, 0)]:
        name = f"{wordings} wordings, spread {spread}"
        draw = partial(normal, wordings=wordings, spread=spread)
        yield Drawn("crossed_mean", name, stats.crossed_mean, draw, 0)
    mean_share = partial(stats.crossed_mean, bounds=stats.SHARE)
    yield Drawn("crossed_mean", "shares near 1", mean_share, shares, 0.98**2)
    mean_change = partial(stats.crossed_mean, bounds=stats.DIFFERENCE, over_items=stats.change)
    yield Drawn("crossed_mean", "sampled, no effect", mean_change, changes, 0)


def _jackknifed() -> Iterator[Drawn]:
    """Populations whose samples are indexed [unit, row, measure]."""

    def over_units(statistic: Callable[[Array, Array], float], bounds: Bounds) -> Method:
        def method(sample: Array) -> stats.Estimate:
            rows = sample.reshape(-1, 2)
            units = np.repeat(range(len(sample)), sample.shape[1])
            return stats.jackknife(lambda kept: statistic(*rows[kept].T), units, bounds)

        return method

    def related(rng: Generator, n: int, rows: int, rho: float) -> Array:
        row_effects = rng.normal(size=(2, n, rows)) * np.sqrt(0.7)
        unit_effects = rng.normal(size=(2, n, 1)) * np.sqrt(0.3)
        x, noise = row_effects + unit_effects
        return np.stack([x, rho * x + np.sqrt(1 - rho**2) * noise], axis=-1)

    def tagged(rng: Generator, n: int, recall: float) -> Array:
        labels = rng.random((n, 10)) < 0.3
        guesses = labels & (rng.random((n, 10)) < recall)
        return np.stack([labels, guesses], axis=-1).astype(float)

    def f1_score(labels: Array, guesses: Array) -> float:
        return 2 * labels @ guesses / max((labels + guesses).sum(), 1)

    correlation = over_units(stats.pearson, stats.CORRELATION)
    for rows, rho in [(1, 0), (1, 0.6), (10, 0), (10, 0.9)]:
        draw = partial(related, rows=rows, rho=rho)
        yield Drawn("jackknife", f"correlation {rho}, {rows} rows a unit", correlation, draw, rho)
    slope = over_units(lambda x, y: np.cov(x, y)[0, 1] / x.var(ddof=1), stats.ANY)
    yield Drawn("jackknife", "slope, 10 rows a unit", slope, partial(related, rows=10, rho=0), 0)
    f1 = over_units(f1_score, stats.SHARE)
    for recall in (0.02, 0.3, 0.98):
        draw = partial(tagged, recall=recall)
        yield Drawn("jackknife", f"F1 at recall {recall}", f1, draw, 2 * recall / (1 + recall))


def _slopes() -> Iterator[Drawn]:
    """Populations whose samples have a row of measures and a row of successes."""

    def played(rng: Generator, n: int, groups: bool, chance: float, slope: float) -> Array:
        x = rng.binomial(1, 0.4, n) if groups else rng.uniform(0, 2, n)
        chances = scipy.special.expit(scipy.special.logit(chance) + slope * x)
        return np.array([x, rng.random(n) < chances])

    def method(sample: Array) -> stats.Estimate:
        return stats.logistic_slope(*sample)

    for groups, (chance, slope) in product((False, True), [(0.5, 0), (0.1, 0), (0.85, -1.5)]):
        name = f"{'two groups' if groups else 'uniform x'}, from {chance}, slope {slope}"
        draw = partial(played, groups=groups, chance=chance, slope=slope)
        yield Drawn("logistic_slope", name, method, draw, slope)


POPULATIONS = [
    *_counts(),
    *_shares(),
    *_changes(),
    *_differences(),
    *_means(),
    *_contrasts(),
    *_crossed(),
    *_jackknifed(),
    *_slopes(),
]


def main(draws: str = "2000", *kinds: str) -> None:
    """Print the rates of every population, or of those of some kinds."""
    for population in POPULATIONS:
        if not kinds or population.kind in kinds:
            rates = " | ".join(str(population.rates(units, int(draws))) for units in SIZES)
            print(f"{population.kind}, {population.name}: {rates}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
