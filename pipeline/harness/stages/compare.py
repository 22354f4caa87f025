"""Set several runs side by side, with paired intervals."""

import logging
from pathlib import Path

import pandas as pd

from pipeline.errors import UserError
from pipeline.harness import catalog, stamps, variants
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings
from pipeline.io import artifacts, outputs
from pipeline.io.files import user_path, write

log = logging.getLogger(__name__)

UNITS = "units.parquet"


@stage(settings="compare.runs", writes="compare")
def compare(run: Run[Settings]) -> None:
    """Set the runs in compare.runs side by side."""
    from pipeline.report import comparison

    folders = list(
        dict.fromkeys(
            folder for path in run.settings.compare.runs for folder in _runs(user_path(path))
        )
    )
    if len(folders) < 2:
        raise UserError(
            f"compare needs at least two finished runs, and compare.runs leads to {len(folders)}.",
            "Give compare.runs=[DIR,DIR], or the folder of a sweep.",
        )
    names = [folder.name for folder in folders]
    if len(set(names) - {""}) < len(names):
        names = [str(folder) for folder in folders]
    table = comparison.compare({name: _units(f) for name, f in zip(names, folders, strict=True)})
    for name, content in comparison.render(table).items():
        write(run.out / "compare" / name, content)
    run.show(f"{comparison.for_terminal(table)}\nTable, figure and page: {run.folder / 'compare'}")


def _runs(path: Path) -> list[Path]:
    """A sweep's jobs, or else the run itself."""
    own = [path] if stamps.exists(path / UNITS) else []
    jobs = (
        []
        if own and not (path / "multirun.yaml").exists()
        else variants.present(path, UNITS, with_root=False)
    )
    if not jobs and not own:
        raise UserError(
            f"{path} holds no finished run: it has no {UNITS}.", "Run correlate there first."
        )
    if jobs and (
        others := sorted(
            {x.parent.name for x in path.glob("*/*.parquet") if not (x.parent / UNITS).exists()}
        )
    ):
        log.warning(
            "These runs in %s have not finished correlate, and are left out: %s.",
            path,
            ", ".join(others),
        )
    return jobs or own


def _units(folder: Path) -> pd.DataFrame:
    """A run's units, with a warning if an earlier stage has run again there under other settings."""
    for step in catalog.main_run():
        outputs.require_finished(folder, step.stage)
    table, stamp = stamps.load(folder / UNITS)
    report = catalog.writers()[UNITS]
    inputs = [folder / file for file in report.reads + report.may_read]
    earlier = [artifacts.stamp_of(path) for path in inputs if path.exists()]
    if changed := sorted(
        {
            key
            for x in earlier
            for key in stamps.differences(stamp, x.settings, stamp.prompts | x.prompts)
        }
    ):
        log.warning(
            "%s is compared as correlate last saw it, but its scores have since been made with different %s. "
            "Run correlate there again to compare those.",
            *(folder, stamps.in_words(changed)),
        )
    return table
