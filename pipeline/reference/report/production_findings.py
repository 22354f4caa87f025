"""What one production experiment shows: in sentences, and for metrics.json."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from pipeline.reference.fitting.fits import FIT
from pipeline.reference.production.comparison import SCOPES, Agreement, Comparison
from pipeline.report.tables import label
from pipeline.stats import Estimate

MARGIN = 0.1  # an error that passes people's own by less than this counts as close
LOW_COVERAGE = 0.5
FEW_UNITS = 10  # participants or items
WHOSE = {"people": "people", "model": "the model"}


@dataclass(frozen=True)
class Production:
    """One experiment's results.

    Attributes:
        comparison: Each speaker's mentions.
        fits: The experiment's rows of fits.parquet.
        coverage: For each game that the model played, its probability of a true description.
        seed: For the splits of the participants.
    """

    comparison: Comparison
    fits: pd.DataFrame
    coverage: list[float]
    seed: int

    @property
    def name(self) -> str:
        """The experiment's name, which is empty if there is only one."""
        return self.comparison.experiment.name

    def titled(self, text: str) -> str:
        """A heading, which names the experiment if it has a name."""
        return f"Experiment {self.name}: {text}" if self.name else text[0].upper() + text[1:]

    @cached_property
    def agreements(self) -> dict[str, dict[str, Agreement]]:
        """By scope, each speaker's agreement with people, after the `ceiling`."""
        comparison = self.comparison
        if not comparison.experiment.has_people or not comparison.experiment.compared:
            return {}
        return {
            scope: {"ceiling": comparison.ceiling(scope, self.seed)}
            | {speaker: comparison.agreement(speaker, scope) for speaker in comparison.predicted}
            for scope in SCOPES
        }

    def statements(self) -> dict[str, str]:
        """The findings, by their headings."""
        statements: dict[str, str] = {}
        if "model" in self.agreements.get("all", {}):
            statements |= self._beside_people()
        for of, fits in self.fits.groupby("of", sort=False):
            statements |= self._best_speaker(WHOSE[str(of)], fits)
        return {self.titled(heading): text for heading, text in statements.items()}

    def cautions(self) -> Iterator[str]:
        """What limits the findings."""
        experiment = self.comparison.experiment
        sizes = experiment.rows[["participant", "item"]].nunique()
        for unit in sizes.index[(sizes > 0) & (sizes < FEW_UNITS)]:
            yield self.titled(f"the number of {unit}s is {sizes[unit]}, so intervals are rough.")
        if self.coverage and (mean := sum(self.coverage) / len(self.coverage)) < LOW_COVERAGE:
            yield self.titled(
                f"true descriptions hold only {mean:.0%} of the model's probability, "
                "and its rates are shares of that part."
            )
        if silent := self.coverage.count(0):
            yield self.titled(f"{silent} games have no true description by the model, so no rate.")

    def metrics(self) -> dict[str, Any]:
        """The experiment's entry in metrics.json."""
        metrics: dict[str, Any] = {}
        for scope, agreements in self.agreements.items():
            shown = {
                name: vars(x) for name, x in agreements.items() if name in {"model", "ceiling"}
            }
            metrics[f"{scope}_mentions"] = shown
        for of, fits in self.fits.groupby("of", sort=False):
            metrics[f"fits_of_{of}"] = {
                "best": next(iter(fits["speaker"][fits["standing"] == "best"]), None),
                "loglik_held_out": dict(zip(fits["speaker"], fits["loglik_held_out"], strict=True)),
            }
        return metrics

    def _beside_people(self) -> dict[str, str]:
        model, ceiling = self.agreements["all"]["model"], self.agreements["all"]["ceiling"]
        close = (ceiling.error.value or 0) + MARGIN
        heading = "it is unclear how near the model is to people"
        if model.error.low is not None and model.error.low > close:
            heading = "the model does not mention what people mention"
        elif model.error.high is not None and model.error.high < close:
            heading = "the model mentions attributes about as often as people do"
        redundant = self.agreements["redundant"]
        return {
            heading: f"Over conditions and attributes, its rates differ from people's by "
            f"{model.error:.2f}, and correlate with theirs at {model.correlation:.2f}. The "
            f"split-half ceiling is an error of {ceiling.error:.2f} and a correlation of "
            f"{ceiling.correlation:.2f}. For redundant mentions alone, the correlation is "
            f"{redundant['model'].correlation:.2f}, and the ceiling "
            f"{redundant['ceiling'].correlation:.2f}."
        }

    @staticmethod
    def _best_speaker(whose: str, fits: pd.DataFrame) -> dict[str, str]:
        if not (fits["standing"] == "best").any():
            text = "All the answers are about one item, so no item can be held out."
            return {f"the speakers cannot be compared on {whose}": text}
        best = fits[fits["standing"] == "best"].iloc[0]
        name = label(best["speaker"])
        text = (
            f"It has the highest log-likelihood on held-out items, {best['loglik_held_out']:.1f}."
        )
        heading = f"the speaker that best explains {whose} is {name}"
        tied = fits[fits["standing"] == "tied"].sort_values("parameters", kind="stable")
        if len(tied):
            heading = f"several speakers explain {whose} about as well as {name}"
            others = ", ".join(map(label, tied["speaker"]))
            text += f" The data cannot separate it from these, from the simplest up: {others}."
        elif len(fits) > 1:
            text += " Every other speaker is clearly behind."
        if best["trade_offs"]:
            text += f" These of its parameters trade off: {best['trade_offs']}."
        return {heading: text}


def estimate_in(fit: dict[Any, Any], name: str) -> Estimate:
    """A value with any interval that it has, from a row of fits.parquet."""
    ends: list[Any] = [fit[name], fit.get(f"{name}_low"), fit.get(f"{name}_high")]
    value, low, high = (None if pd.isna(x) else float(x) for x in ends)
    return Estimate(value, low, high)


def parameters_in(fit: dict[Any, Any]) -> dict[str, Estimate]:
    """The parameters in a row of fits.parquet, each of which takes three columns."""
    names = list(fit)[len(FIT) :: 3]
    return {name: estimate_in(fit, name) for name in names if pd.notna(fit[name])}
