"""What the grounding study found. A variant is a folder of results: a model, or a model after some training."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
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
    """Summaries of the tables in `found`, which is by part and then by variant."""

    def __init__(self, found: Mapping[str, Results]) -> None:
        self.found = {
            part: dict(sorted(its.items(), key=lambda x: x[0] != BASE))
            for part, its in found.items()
        }
        self._check_models()
        self.perplexity = self._each(
            "perplexity", lambda table: perplexity.summarise(perplexity.outcomes(table))
        )
        self.prompt = self._each("prompt", choice.summarise)
        self.embedding = self._each("embedding", embedding.summarise)
        self.acts = self._each("acts", acts.f1_by_act)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each variant's share of cases won, minus the first's, paired by unit and with Holm's correction."""
        won = self._each(
            "perplexity",
            lambda table: perplexity.outcomes(table).groupby("unit")[["won", "margin"]].mean(),
        )
        base, *others = won
        rows = [
            {"variant": name, "baseline": base}
            | {"won_change": stats.change(won[name]["won"] - won[base]["won"])}
            | {"margin_change": stats.mean(won[name]["margin"] - won[base]["margin"])}
            for name in others
        ]
        table = pd.DataFrame(rows, columns=["variant", "baseline", "won_change", "margin_change"])
        return table.assign(p_holm=stats.holm([change.p or 1.0 for change in table["won_change"]]))

    @cached_property
    def on_own_pairs(self) -> pd.DataFrame:
        """The margin on the training pairs, in nats a token, before and after each training on them."""
        rows = []
        for name, (table, stamp) in self.found["reward"].items():
            margins = {
                when: np.log(table[f"ppl_wrong{suffix}"] / table[f"ppl_correct{suffix}"])
                .groupby(units(table))
                .mean()
                for when, suffix in {"margin_before": "", "margin_after": "_after"}.items()
            }
            estimates = {when: stats.mean(x) for when, x in margins.items()}
            rows.append(
                {"variant": name, "objective": stamp.notes["training"]["objective"], **estimates}
            )
        return pd.DataFrame(rows)

    @cached_property
    def trainings(self) -> dict[str, dict[str, Any]]:
        """The notes of every training, by variant and part."""
        return {
            f"{name}: {part}": stamp.notes["training"]
            for part in ("finetune", "reward", "acts")
            for name, (_, stamp) in self.found[part].items()
        }

    @cached_property
    def other_settings(self) -> dict[str, list[str]]:
        """By variant, the settings besides its model and the acts in which its tests differ from the first's."""
        found: dict[str, set[str]] = defaultdict(set)
        for test in TESTS:
            stamps = {name: stamp.settings for name, (_, stamp) in self.found[test].items()}
            first = next(iter(stamps.values()), {})
            for name, its in stamps.items():
                found[name] |= {key for key in first if its.get(key, first[key]) != first[key]}
        return {
            name: kept
            for name, keys in found.items()
            if (kept := sorted(keys - {"model", "grounding.acts"}))
        }

    def metrics(self) -> dict[str, Any]:
        """For `dvc metrics diff`: totals by variant."""

        def totals(
            summaries: Mapping[str, pd.DataFrame], row: str, names: list[str]
        ) -> dict[str, Any]:
            return {
                variant: table.loc[row, names].to_dict() for variant, table in summaries.items()
            }

        return {
            "perplexity": totals(self.perplexity, "all", ["won", "context_adds", "ppl_correct"]),
            "prompt": totals(self.prompt, "all", ["chosen", "picks_first", "unreadable"]),
            "embedding": totals(self.embedding, "all", ["v_mean", "v_median", "nearer_d3"]),
            "acts_macro_f1": totals(self.acts, "macro", ["tagger", "frequency"]),
        }

    def _check_models(self) -> None:
        """A variant's tests must be of one model, and of no older adapter than the one trained there."""

        def stamps(name: str, parts: Sequence[str]) -> list[Stamp]:
            return [self.found[part][name][1] for part in parts if name in self.found[part]]

        for name in {name for test in TESTS for name in self.found[test]}:
            tested = {
                (x.models["model"]["name"], x.models["model"]["revision"] or "")
                for x in stamps(name, TESTS)
            }
            if len({revision or model for model, revision in tested}) > 1:
                raise UserError(
                    f"The tests in the folder {name} were run on different models or weights.",
                    "Run them again with one model, or give each model its own out.",
                )
            trainings, (_, revision) = stamps(name, ["finetune", "reward"]), tested.pop()
            known = {
                r
                for x in trainings
                for r in (x.models["model"]["revision"], x.notes["training"]["adapter"])
            }
            if trainings and "+" in revision and revision not in known:
                raise UserError(
                    f"The tests in the folder {name} were run on another adapter than the one last trained there.",
                    "Run them again, with model.adapter set to it.",
                )

    def _each(
        self, part: str, summarise: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> dict[str, pd.DataFrame]:
        return {name: summarise(table) for name, (table, _) in self.found[part].items()}
