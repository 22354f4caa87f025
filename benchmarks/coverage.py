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

SIZES = (5, 20, 50)
LEAST_COVERAGE, MOST_REJECTIONS = 0.92, 0.06
Array = NDArray[np.float64]
Method = Callable[[Array], stats.Estimate]


@dataclass(frozen=True)
class Rates:
    """How often an interval covers, a true null is rejected (if there is one), and no interval is given."""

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
    """A population with a known true value. `draw` gives a sample of so many units."""

    kind: str
    name: str
    method: Method
    draw: Callable[[Generator, int], Array]
    truth: float

    def rates(self, units: int, draws: int) -> Rates:
        """The rates in a seeded simulation."""
        rng = np.random.default_rng(0)
        low, high, p = _ends_and_p([self.method(self.draw(rng, units)) for _ in range(draws)])
        missed = (self.truth < low) | (high < self.truth)
        return Rates(
            1 - missed.mean(), np.mean(p < 0.05) if self.truth == 0 else None, np.isnan(low).mean()
        )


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
    steps = [
        0,
        0.002,
        0.005,
        0.01,
        0.02,
        0.03,
        0.04,
        *np.arange(1, 20) / 20,
        0.24,
        0.32,
        0.48,
        0.49,
        0.98,
    ]
    fine, square = _grid(np.arange(1, 1000) / 1000), _grid(steps, steps)
    yield Enumerated("share", "wins and losses", stats.share, (1, 0), fine)
    yield Enumerated("share", "wins, ties and losses", stats.share, (1, 0, 0.5), square)
    yield Enumerated("change", "whole flips", stats.change, (1, -1, 0), square)
    yield Enumerated("change", "half flips", stats.change, (0.5, -0.5, 0), square)
    lopsided = np.concatenate([square, [[2 * q, q, 1 - 3 * q] for q in np.arange(1, 34) / 100]])
    yield Enumerated("change", "half rises, whole falls", stats.change, (0.5, -1, 0), lopsided)


def _shares_and_differences() -> Iterator[Drawn]:
    for a, b in [(2, 2), (0.5, 10), (0.1, 2), (20, 0.2)]:
        yield Drawn(
            "share",
            f"beta({a}, {b})",
            stats.share,
            lambda r, n, a=a, b=b: r.beta(a, b, n),
            a / (a + b),
        )
    yield Drawn(
        "share", "tenths near 1", stats.share, lambda r, n: r.binomial(10, 0.97, n) / 10, 0.97
    )

    def counted(trials: int, before: float, after: float) -> Callable[[Generator, int], Array]:
        return lambda r, n: (r.binomial(trials, after, n) - r.binomial(trials, before, n)) / trials

    yield Drawn("change", "twins, no effect", stats.change, counted(2, 0.6, 0.6), 0)
    yield Drawn("change", "twins near 1", stats.change, counted(2, 0.9, 0.98), 0.08)
    yield Drawn("change", "quarters, no effect", stats.change, counted(4, 0.9, 0.9), 0)
    yield Drawn("change", "tenths, no effect", stats.change, counted(10, 0.97, 0.97), 0)

    def moved(before: Sequence[float], after: Sequence[float]) -> Callable[[Generator, int], Array]:
        return lambda r, n: r.beta(*after, n) - r.beta(*before, n)

    yield Drawn(
        "difference",
        "small, normal",
        stats.difference,
        lambda r, n: r.normal(0.001, 0.02, n),
        0.001,
    )
    for shape in [(5, 5), (10, 0.5), (0.1, 0.1), (2, 0.05)]:
        yield Drawn(
            "difference", f"beta{shape}, no effect", stats.difference, moved(shape, shape), 0
        )
    yield Drawn("difference", "beta(5, 5) to (7, 3)", stats.difference, moved((5, 5), (7, 3)), 0.2)
    yield Drawn(
        "difference", "beta(9, 1) to (49, 1)", stats.difference, moved((9, 1), (49, 1)), 0.08
    )

    def rare_flips(r: Generator, n: int) -> Array:
        return r.normal(0, 0.01, n) + 0.9 * (r.random(n) < 0.05)

    yield Drawn("difference", "small, but 1 in 20 flips", stats.difference, rare_flips, 0.045)


def _means() -> Iterator[Drawn]:
    def within(bounds: tuple[float, float]) -> Method:
        return partial(stats.mean, bounds=bounds)

    yield Drawn("mean", "normal", stats.mean, lambda r, n: r.normal(size=n), 0)
    yield Drawn("mean", "uniform", stats.mean, lambda r, n: r.uniform(-1, 1, n), 0)
    yield Drawn("mean", "heavy tails, t(3)", stats.mean, lambda r, n: r.standard_t(3, n), 0)
    yield Drawn(
        "mean", "skewed, with no bound", stats.mean, lambda r, n: r.exponential(size=n) - 1, 0
    )
    for a, b in [(13, 7), (9, 1)]:
        draw = partial(lambda r, n, a, b: 2 * r.beta(a, b, n) - 1, a=a, b=b)
        truth = (a - b) / (a + b)
        yield Drawn("mean", f"correlations near {truth}", within(stats.CORRELATION), draw, truth)
    yield Drawn("mean", "words, Poisson", within((0, np.inf)), lambda r, n: r.poisson(3, n), 3)
    yield Drawn("mean", "exponential", within((0, np.inf)), lambda r, n: r.exponential(size=n), 1)
    yield Drawn(
        "mean", "log-probabilities", within((-np.inf, 0)), lambda r, n: -r.gamma(3, 7, n), -21
    )
    for spread in (0.5, 1.5):
        draw = partial(lambda r, n, spread: r.lognormal(5, spread, n), spread=spread)
        yield Drawn(
            "mean",
            f"perplexity, log-normal {spread}",
            within((1, np.inf)),
            draw,
            np.exp(5 + spread**2 / 2),
        )
    yield Drawn(
        "mean",
        "perplexity, log-gamma",
        within((1, np.inf)),
        lambda r, n: np.exp(r.gamma(9, 0.35, n)),
        0.65**-9,
    )
    yield Drawn(
        "mean", "a ratio like V, F(4, 3)", within((0, np.inf)), lambda r, n: r.f(4, 3, n), 3
    )
    yield Drawn("median", "log-normal", stats.median, lambda r, n: r.lognormal(0, 2, n), 1)
    yield Drawn("median", "with ties", stats.median, lambda r, n: r.poisson(2, n), 2)


def _crossed() -> Iterator[Drawn]:
    def normal(r: Generator, n: int, wordings: int, spread: float) -> Array:
        return (
            r.normal(size=(n, 1)) + spread * r.normal(size=wordings) + r.normal(size=(n, wordings))
        )

    for wordings, spread in [(2, 0.5), (3, 0.5), (3, 0)]:
        draw = partial(normal, wordings=wordings, spread=spread)
        yield Drawn(
            "crossed_mean", f"{wordings} wordings, spread {spread}", stats.crossed_mean, draw, 0
        )

    def rates(r: Generator, n: int) -> Array:
        return r.binomial(10, r.beta(4.9, 0.1, (n, 1)) * r.beta(49, 1, 3)) / 10

    yield Drawn(
        "crossed_mean",
        "shares near 1",
        partial(stats.crossed_mean, bounds=stats.SHARE),
        rates,
        0.98**2,
    )
    changes = partial(stats.crossed_mean, bounds=stats.DIFFERENCE, over_items=stats.change)
    yield Drawn(
        "crossed_mean", "sampled, no effect", changes, lambda r, n: rates(r, n) - rates(r, n), 0
    )


def _jackknifed() -> Iterator[Drawn]:
    """Samples are indexed [unit, row, measure]."""

    def over_units(
        statistic: Callable[[Array, Array], float], bounds: tuple[float, float]
    ) -> Method:
        def method(sample: Array) -> stats.Estimate:
            rows, units = sample.reshape(-1, 2), np.repeat(range(len(sample)), sample.shape[1])
            return stats.jackknife(lambda kept: statistic(*rows[kept].T), units, bounds)

        return method

    def related(r: Generator, n: int, rows: int, rho: float) -> Array:
        x, noise = r.normal(size=(2, n, rows)) * np.sqrt(0.7) + r.normal(size=(2, n, 1)) * np.sqrt(
            0.3
        )
        return np.stack([x, rho * x + np.sqrt(1 - rho**2) * noise], axis=-1)

    correlation = over_units(stats.pearson, stats.CORRELATION)
    for rows, rho in [(1, 0), (1, 0.6), (10, 0), (10, 0.9)]:
        draw = partial(related, rows=rows, rho=rho)
        yield Drawn("jackknife", f"correlation {rho}, {rows} rows a unit", correlation, draw, rho)
    slope = over_units(lambda x, y: np.cov(x, y)[0, 1] / x.var(ddof=1), stats.ANY)
    yield Drawn("jackknife", "slope, 10 rows a unit", slope, partial(related, rows=10, rho=0), 0)

    def tagged(r: Generator, n: int, recall: float) -> Array:
        labels = r.random((n, 10)) < 0.3
        return np.stack([labels, labels & (r.random((n, 10)) < recall)], axis=-1).astype(float)

    f1 = over_units(
        lambda labels, guesses: 2 * labels @ guesses / max((labels + guesses).sum(), 1), stats.SHARE
    )
    for recall in (0.02, 0.3, 0.98):
        draw = partial(tagged, recall=recall)
        yield Drawn("jackknife", f"F1 at recall {recall}", f1, draw, 2 * recall / (1 + recall))


def _slopes() -> Iterator[Drawn]:
    def played(r: Generator, n: int, groups: bool, chance: float, slope: float) -> Array:
        x = r.binomial(1, 0.4, n) if groups else r.uniform(0, 2, n)
        return np.array(
            [x, r.random(n) < scipy.special.expit(scipy.special.logit(chance) + slope * x)]
        )

    for groups, (chance, slope) in product((False, True), [(0.5, 0), (0.1, 0), (0.85, -1.5)]):
        name = f"{'two groups' if groups else 'uniform x'}, from {chance}, slope {slope}"
        draw = partial(played, groups=groups, chance=chance, slope=slope)
        yield Drawn(
            "logistic_slope", name, lambda sample: stats.logistic_slope(*sample), draw, slope
        )


POPULATIONS = [
    *_counts(),
    *_shares_and_differences(),
    *_means(),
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
