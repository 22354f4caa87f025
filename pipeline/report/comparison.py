"""Several runs side by side: paired differences, with Holm's correction."""

import logging
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from itertools import combinations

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
    measures = {
        name: dict(list(units.groupby("measure", sort=False))) for name, units in runs.items()
    }
    rows = []
    for measure in dict.fromkeys(measure for its in measures.values() for measure in its):
        grids = {
            name: its[measure].pivot_table("value", "item", "condition", dropna=False)
            for name, its in measures.items()
            if measure in its
        }
        if len(grids) < len(runs):
            log.warning(
                "%s is missing from %s.",
                measure,
                ", ".join(name for name in runs if name not in grids),
            )
        for (baseline, a), (run, b) in combinations(grids.items(), 2):
            if not a.index.equals(b.index):
                raise UserError(
                    f"{baseline} and {run} measured {measure} on different items, so they cannot be paired: "
                    f"they have {len(a)} and {len(b)}, and share {len(a.index.intersection(b.index))}.",
                    f"Run both with the same {_paired_by()}.",
                )
            if not a.columns.equals(b.columns):  # the wording is what is being compared
                a, b = (grid.mean(axis=1).to_frame() for grid in (a, b))
            of_values, of_differences = _methods(str(measure), pd.concat([a, b]))
            difference = of_differences((b - a).dropna())
            values = {"run_value": of_values(b.dropna()), "baseline_value": of_values(a.dropna())}
            rows.append(
                {
                    "measure": measure,
                    "run": run,
                    "baseline": baseline,
                    **values,
                    "difference": difference,
                }
                | {"units": difference.n, "p": np.nan if difference.p is None else difference.p}
            )
    if not rows:
        raise UserError("These runs have no measure in common.", "Run the same stages in each.")
    return pd.DataFrame(rows).assign(p_holm=lambda table: stats.holm(table["p"]))


def _methods(measure: str, values: pd.DataFrame) -> tuple[Method, Method]:
    """What estimates a measure's mean in one run, and what estimates its change between two."""
    crossed = stats.crossed_mean
    known: dict[str, object] = {}
    for pattern, traits in study_files.names("measures").items():
        known |= traits if fnmatchcase(measure, pattern) else {}
    paired = stats.change if known.get("counted") else stats.difference
    if known.get("range") == "correlation":
        return partial(crossed, bounds=stats.CORRELATION), partial(crossed, bounds=(-2, 2))
    if known.get("range") == "difference":  # itself a difference between shares
        return (
            partial(crossed, bounds=stats.DIFFERENCE, over_items=paired),
            partial(crossed, bounds=(-2, 2), over_items=paired),
        )
    if not ((values < 0) | (values > 1 + 1e-9)).any(axis=None):
        return partial(crossed, bounds=stats.SHARE), partial(
            crossed, bounds=stats.DIFFERENCE, over_items=paired
        )
    return crossed, crossed


def _paired_by() -> str:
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
        "Each difference is taken within a scene, a pair of scenes or a dialogue case. Wins and sampled answers get "
        "an exact test. Intervals are not corrected; Holm's correction of p covers the whole table.",
        [Picture("compare", "Run minus baseline", figures.intervals(panels, 0))],
        [Table("compare", "Paired differences", "", table, verbatim=("run", "baseline"))],
    )
    runs = dict.fromkeys([*table["baseline"], *table["run"]])
    topics = [name for name, x in study_files.by_study("names.yaml").items() if "measures" in x]
    subtitle = f"{'; '.join(runs)}."
    return layout.build([section], title="Runs compared", subtitle=subtitle, topics=topics)


def for_terminal(table: pd.DataFrame) -> str:
    """The differences, as text."""
    shown = Table(
        "",
        "",
        "",
        table[["measure", "run", "baseline", "difference", "p_holm"]],
        verbatim=("run", "baseline"),
    )
    return pd.DataFrame(shown.rows, columns=shown.header).to_string(index=False)
