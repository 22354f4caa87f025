"""What the small speaker learned by each objective. The unit of every interval is a layout."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import pandas as pd

from pipeline import stats
from pipeline.io.artifacts import Results
from pipeline.perspective.settings import UNTRAINED

_MEASURES = ["success", "ambiguous"]


class SmallSpeakers:
    """The results of `perspective_small` in some folders.

    Attributes:
        success: A row for each training, with success and ambiguity before and after it.
        compared: How each two objectives differ in success, as in the paper's footnote 9.
    """

    def __init__(self, results: Results) -> None:
        self._has_several_runs = len(results) > 1
        trainings, differences = [], []
        for run, (games, _) in results.items():
            by_training = {
                training: rows.groupby("layout")[_MEASURES].mean()
                for training, rows in games.groupby(["objective", "shuffled"], sort=False)
            }
            before = by_training.pop((UNTRAINED, False))
            for (objective, shuffled), after in by_training.items():
                row = {"run": run, "objective": objective, "shuffled": shuffled}
                trainings.append(row | _before_and_after(before, after))
            real = {
                name: x["success"] for (name, shuffled), x in by_training.items() if not shuffled
            }
            for first, second in combinations(real, 2):
                row = {"run": run, "objective": first, "against": second}
                differences.append(row | {"difference": stats.change(real[first] - real[second])})
        self.success = with_holm(trainings, "change")
        self.compared = with_holm(differences, "difference")

    def name(self, row: Mapping[str, Any]) -> str:
        """What to call a row of `success`."""
        name = row["objective"] + (", shuffled" if row["shuffled"] else "")
        return f"{name} ({row['run']})" if self._has_several_runs else name

    def metrics(self) -> dict[str, Any]:
        """Each training's success and its change."""
        return {
            self.name(row): {key: row[key] for key in ("before", "after", "change")}
            for row in self.success.to_dict("records")
        }


def _before_and_after(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, stats.Estimate]:
    return {
        "before": stats.share(before["success"]),
        "after": stats.share(after["success"]),
        "change": stats.change(after["success"] - before["success"]),
        "ambiguous_before": stats.share(before["ambiguous"]),
        "ambiguous_after": stats.share(after["ambiguous"]),
    }


def with_holm(rows: list[dict[str, Any]], tested: str) -> pd.DataFrame:
    """The rows as a table, with the p-values of the column `tested` corrected by Holm's method."""
    return pd.DataFrame(rows).assign(p_holm=stats.holm([row[tested].p for row in rows]))
