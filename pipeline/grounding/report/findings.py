"""What the grounding study found.

A variant is a folder of results. It stands for a model, or for a model after some training.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.grounding import choice, embedding, perplexity
from pipeline.grounding.cases import units
from pipeline.grounding.training import acts
from pipeline.io.artifacts import Stamp

FILES = {
    "perplexity": "grounding.parquet",
    "prompt": "grounding_prompt.parquet",
    "embedding": "grounding_embedding.parquet",
    "finetune": "grounding_finetune.parquet",
    "reward": "grounding_reward.parquet",
    "acts": "grounding_acts.parquet",
}
TESTS = ("perplexity", "prompt", "embedding")
BASE = "base"  # the variant that the others are set against; without one, the first

Results = Mapping[str, tuple[pd.DataFrame, Stamp]]


class Study:
    """Summaries of every variant's results.

    Attributes:
        found: Each table and its stamp, by part (a key of `FILES`) and then by variant. The base
            variant comes first.
    """

    def __init__(self, found: Mapping[str, Results]) -> None:
        self.found = {part: _base_first(results) for part, results in found.items()}
        for variant in {variant for test in TESTS for variant in self.found[test]}:
            self._check_models(variant)
        self._outcomes = self._each("perplexity", perplexity.outcomes)
        self.perplexity = {
            variant: perplexity.summarise(cases) for variant, cases in self._outcomes.items()
        }
        self.prompt = self._each("prompt", choice.summarise)
        self.embedding = self._each("embedding", embedding.summarise)
        self.acts = self._each("acts", acts.f1_by_act)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each variant's share of cases won and its margin, minus the first variant's.

        The changes are paired by unit, and their p-values have Holm's correction.
        """
        by_unit = {
            variant: cases.groupby("unit")[["won", "margin"]].mean()
            for variant, cases in self._outcomes.items()
        }
        base, *others = by_unit
        rows = []
        for variant in others:
            won_change = stats.change(by_unit[variant]["won"] - by_unit[base]["won"])
            margin_change = stats.mean(by_unit[variant]["margin"] - by_unit[base]["margin"])
            rows.append((variant, base, won_change, margin_change))
        table = pd.DataFrame(rows, columns=["variant", "baseline", "won_change", "margin_change"])
        return table.assign(p_holm=stats.holm([change.p or 1.0 for change in table["won_change"]]))

    @cached_property
    def on_own_pairs(self) -> pd.DataFrame:
        """The margin on the training pairs, in nats a token, before and after training on them."""
        rows = []
        for variant, (pairs, stamp) in self.found["reward"].items():
            if "validation" in pairs:
                pairs = pairs[~pairs["validation"]]
            row = {"variant": variant, "objective": stamp.notes["training"]["objective"]}
            for column, suffix in [("margin_before", ""), ("margin_after", "_after")]:
                by_unit = perplexity.margins(pairs, suffix).groupby(units(pairs)).mean()
                row[column] = stats.mean(by_unit)
            rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def trainings(self) -> dict[str, dict[str, Any]]:
        """The notes of every training, by variant and part."""
        return {
            f"{variant}: {part}": stamp.notes["training"]
            for part in ("finetune", "reward", "acts")
            for variant, (_, stamp) in self.found[part].items()
        }

    @cached_property
    def other_settings(self) -> dict[str, list[str]]:
        """The settings in which each variant's tests differ from the first variant's.

        The model and the acts are left out, since variants are meant to differ in them.
        """
        differing: dict[str, set[str]] = defaultdict(set)
        for test in TESTS:
            tested = {variant: stamp.settings for variant, (_, stamp) in self.found[test].items()}
            first = next(iter(tested.values()), {})
            for variant, settings in tested.items():
                keys = {key for key in first if key in settings and settings[key] != first[key]}
                differing[variant] |= keys - {"model", "grounding.acts"}
        return {variant: sorted(keys) for variant, keys in differing.items() if keys}

    def metrics(self) -> dict[str, Any]:
        """Each variant's totals, for `dvc metrics diff`."""

        def totals(
            summaries: Mapping[str, pd.DataFrame], row: str, names: list[str]
        ) -> dict[str, Any]:
            return {
                variant: table.loc[row, names].to_dict() for variant, table in summaries.items()
            }

        perplexity_measures = ["won", "context_adds", "ppl_correct", "ppl_correct_median"]
        embedding_measures = ["v_above_1", "rewording_nearer", "v_mean", "v_median", "nearer_d3"]
        changes = self.changes[["variant", "won_change"]].to_numpy() if self.perplexity else []
        return {
            "perplexity": totals(self.perplexity, "all", perplexity_measures),
            "won_change": dict(changes),
            "prompt": totals(self.prompt, "all", ["chosen", "picks_first", "unreadable"]),
            "embedding": totals(self.embedding, "all", embedding_measures),
            "acts_macro_f1": totals(self.acts, "macro", ["tagger", "frequency"]),
        }

    def _check_models(self, variant: str) -> None:
        """Refuse a variant whose tests mix models, or used an older adapter than it now holds."""
        models = [stamp.models["model"] for stamp in self._stamps(variant, TESTS)]
        if len({model["revision"] or model["name"] for model in models}) > 1:
            raise UserError(
                f"The tests in the folder {variant} were run on different models or weights.",
                "Run them again with one model, or give each model its own out.",
            )
        revision = models[0]["revision"] or ""
        has_adapter = "+" in revision
        # A test may use the model that a training began with, or the adapter that it made.
        allowed = set()
        for stamp in self._stamps(variant, ["finetune", "reward"]):
            allowed |= {stamp.models["model"]["revision"], stamp.notes["training"]["adapter"]}
        if allowed and has_adapter and revision not in allowed:
            raise UserError(
                f"The tests in the folder {variant} were run on another adapter than the one last "
                "trained there.",
                "Run them again, with model.adapter set to it.",
            )

    def _stamps(self, variant: str, parts: Sequence[str]) -> list[Stamp]:
        return [self.found[part][variant][1] for part in parts if variant in self.found[part]]

    def _each(
        self, part: str, summarise: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        """Apply a function to each variant's table of one part."""
        return {variant: summarise(table) for variant, (table, _) in self.found[part].items()}


def _base_first(results: Results) -> Results:
    variants = sorted(results, key=lambda variant: variant != BASE)
    return {variant: results[variant] for variant in variants}
