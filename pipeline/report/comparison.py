"""Several runs side by side: paired differences, with Holm's correction."""

import logging
from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.report import figures, layout
from pipeline.report.figures import Picture
from pipeline.report.tables import Table, label

log = logging.getLogger(__name__)


def compare(runs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From each run's units, a row for each measure and each two runs that have it."""
    measures = {name: dict(list(units.groupby("measure", sort=False))) for name, units in runs.items()}
    rows = []
    for measure in dict.fromkeys(measure for its in measures.values() for measure in its):
        grids = {
            name: its[measure].pivot_table("value", "item", "condition", dropna=False)
            for name, its in measures.items()
            if measure in its
        }
        if len(grids) < len(runs):
            log.warning("%s is missing from %s.", measure, ", ".join(name for name in runs if name not in grids))
        for (baseline, a), (run, b) in combinations(grids.items(), 2):
            if not a.index.equals(b.index):
                raise UserError(
                    f"{baseline} and {run} measured {measure} on different items, so they cannot be paired: "
                    f"they have {len(a)} and {len(b)}, and share {len(a.index.intersection(b.index))}.",
                    "Run both with the same corpus.path, cases.path, domain, seed and sensitivity.repeats.",
                )
            if not a.columns.equals(b.columns):  # the wording is what is being compared
                a, b = (grid.mean(axis=1).to_frame() for grid in (a, b))
            difference = stats.crossed_mean((b - a).dropna())
            values = {"run_value": stats.crossed_mean(b.dropna()), "baseline_value": stats.crossed_mean(a.dropna())}
            rows.append(
                {"measure": measure, "run": run, "baseline": baseline, **values, "difference": difference}
                | {"units": difference.n, "p": np.nan if difference.p is None else difference.p}
            )
    if not rows:
        raise UserError("These runs have no measure in common.", "Run the same stages in each.")
    return pd.DataFrame(rows).assign(p_holm=lambda table: stats.holm(table["p"]))


def render(table: pd.DataFrame) -> dict[str, str | bytes]:
    """The page, the figure and the table, by path."""
    named = table.assign(pair=table["run"] + " − " + table["baseline"]).set_index("pair")
    panels = {label(measure): rows[["difference"]] for measure, rows in named.groupby("measure", sort=False)}
    section = layout.Section(
        "Paired differences",
        "Each difference is taken within a scene, a pair of scenes or a dialogue case. Intervals are not corrected; "
        "Holm's correction of p covers the whole table.",
        [Picture("compare", "Run minus baseline", figures.intervals(panels, 0))],
        [Table("compare", "Paired differences", "", table)],
    )
    runs = dict.fromkeys([*table["baseline"], *table["run"]])
    return layout.build([section], title="Runs compared", subtitle=f"{'; '.join(runs)}.")


def for_terminal(table: pd.DataFrame) -> str:
    """The differences, as text."""
    shown = Table("", "", "", table[["measure", "run", "baseline", "difference", "p_holm"]])
    return pd.DataFrame(shown.rows, columns=shown.header).to_string(index=False)
