"""Several runs side by side: paired differences, with Holm's correction."""

import logging
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.report import figures, layout, study_files
from pipeline.report.figures import Picture
from pipeline.report.tables import Table, label

log = logging.getLogger(__name__)

Method = Callable[[pd.DataFrame], stats.Estimate]


def compare(runs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each measure and each two runs that have it. Counted measures get an exact test.

    Args:
        runs: Each run's table of units, as in units.parquet, by the run's name.
    """
    units_by_run = {
        run: dict(list(units.groupby("measure", sort=False))) for run, units in runs.items()
    }
    measures = dict.fromkeys(measure for units in units_by_run.values() for measure in units)
    rows = []
    for measure in measures:
        grids = {
            run: units[measure].pivot_table("value", "item", "condition", dropna=False)
            for run, units in units_by_run.items()
            if measure in units
        }
        if lacking := [run for run in runs if run not in grids]:
            log.warning("%s is missing from %s.", measure, ", ".join(lacking))
        rows += [_paired(measure, grids, baseline, run) for baseline, run in combinations(grids, 2)]
    if not rows:
        raise UserError("These runs have no measure in common.", "Run the same stages in each.")
    return pd.DataFrame(rows).assign(p_holm=lambda table: stats.holm(table["p"]))


def _paired(
    measure: str, grids: Mapping[str, pd.DataFrame], baseline: str, run: str
) -> dict[str, Any]:
    """The row for one measure and two runs. `grids` has each run's values, by [item, condition]."""
    before, after = grids[baseline], grids[run]
    if not before.index.equals(after.index):
        shared = before.index.intersection(after.index)
        raise UserError(
            f"{baseline} and {run} measured {measure} on different items, so they cannot be "
            f"paired: they have {len(before)} and {len(after)}, and share {len(shared)}.",
            f"Run both with the same {_paired_by()}.",
        )
    if not before.columns.equals(after.columns):  # the wording is what is being compared
        before, after = (grid.mean(axis=1).to_frame() for grid in (before, after))
    estimate_mean, estimate_change = _methods(str(measure), pd.concat([before, after]))
    difference = estimate_change((after - before).dropna())
    return {
        "measure": measure,
        "run": run,
        "baseline": baseline,
        "run_value": estimate_mean(after.dropna()),
        "baseline_value": estimate_mean(before.dropna()),
        "difference": difference,
        "units": difference.n,
        "p": np.nan if difference.p is None else difference.p,
    }


def _methods(measure: str, values: pd.DataFrame) -> tuple[Method, Method]:
    """What estimates a measure's mean in one run, and what estimates its change between two."""
    crossed = stats.crossed_mean
    traits: dict[str, object] = {}
    for pattern, declared in study_files.names("measures").items():
        if fnmatchcase(measure, pattern):
            traits |= declared
    paired = stats.change if traits.get("counted") else stats.difference
    if traits.get("range") == "correlation":
        return partial(crossed, bounds=stats.CORRELATION), partial(crossed, bounds=(-2, 2))
    if traits.get("range") == "difference":  # the measure is itself a difference between shares
        return (
            partial(crossed, bounds=stats.DIFFERENCE, over_items=paired),
            partial(crossed, bounds=(-2, 2), over_items=paired),
        )
    are_shares = not ((values < 0) | (values > 1 + 1e-9)).any(axis=None)
    if are_shares:
        return (
            partial(crossed, bounds=stats.SHARE),
            partial(crossed, bounds=stats.DIFFERENCE, over_items=paired),
        )
    return crossed, crossed


def _paired_by() -> str:
    """The settings in which two runs must agree to be paired, as a phrase."""
    files = study_files.by_study("names.yaml").values()
    *others, last = sorted({key for file in files for key in file.get("paired_by", [])})
    return f"{', '.join(others)} and {last}"


def render(table: pd.DataFrame) -> dict[str, str | bytes]:
    """The page, the figure and the table, by path."""
    named = table.assign(pair=table["run"] + " − " + table["baseline"]).set_index("pair")
    panels = {
        label(measure): rows[["difference"]]
        for measure, rows in named.groupby("measure", sort=False)
    }
    section = layout.Section(
        "Paired differences",
        "Each difference is taken within a scene, a pair of scenes or a dialogue case. "
        "Wins and sampled answers get an exact test. "
        "Intervals are not corrected; Holm's correction of p covers the whole table.",
        [Picture("compare", "Run minus baseline", figures.intervals(panels, 0))],
        [Table("compare", "Paired differences", "", table, verbatim=("run", "baseline"))],
    )
    runs = dict.fromkeys([*table["baseline"], *table["run"]])
    names_by_study = study_files.by_study("names.yaml")
    topics = [study for study, names in names_by_study.items() if "measures" in names]
    subtitle = f"{'; '.join(runs)}."
    return layout.build([section], title="Runs compared", subtitle=subtitle, topics=topics)


def for_terminal(table: pd.DataFrame) -> str:
    """The differences, as text."""
    cells = table[["measure", "run", "baseline", "difference", "p_holm"]]
    shown = Table("", "", "", cells, verbatim=("run", "baseline"))
    return pd.DataFrame(shown.rows, columns=shown.header).to_string(index=False)
