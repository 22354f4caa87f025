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

    given = map(user_path, run.settings.compare.runs)
    folders = list(dict.fromkeys(folder for path in given for folder in _runs(path)))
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
    is_a_run = stamps.exists(path / UNITS)
    may_be_a_sweep = not is_a_run or (path / "multirun.yaml").exists()
    jobs = variants.present(path, UNITS, with_root=False) if may_be_a_sweep else []
    if not jobs and not is_a_run:
        problem = f"{path} holds no finished run: it has no {UNITS}."
        raise UserError(problem, "Run correlate there first.")
    if not jobs:
        return [path]
    started = {table.parent for table in path.glob("*/*.parquet")}
    if unfinished := sorted(job.name for job in started if not (job / UNITS).exists()):
        message = "These runs in %s have not finished correlate, and are left out: %s."
        log.warning(message, path, ", ".join(unfinished))
    return jobs


def _units(folder: Path) -> pd.DataFrame:
    """A run's units, with a warning if an earlier stage has since run under other settings."""
    for step in catalog.main_run():
        outputs.require_finished(folder, step.stage)
    table, stamp = stamps.load(folder / UNITS)
    report = catalog.writers()[UNITS]
    changed: set[str] = set()
    for file in report.reads + report.may_read:
        if (folder / file).exists():
            now = artifacts.stamp_of(folder / file)
            changed.update(stamps.differences(stamp, now.settings, stamp.prompts | now.prompts))
    if changed:
        log.warning(
            "%s is compared as correlate last saw it, but its scores have since been made with "
            "different %s. Run correlate there again to compare those.",
            folder,
            stamps.in_words(sorted(changed)),
        )
    return table
