"""Set several runs side by side, with paired intervals."""

from pathlib import Path

from pipeline.errors import UserError
from pipeline.io import artifacts
from pipeline.io.files import user_path, write
from pipeline.report import comparison
from pipeline.stages.run import Run

UNITS = "units.parquet"


def main(run: Run) -> None:
    folders = list(dict.fromkeys(folder for path in run.settings.compare.runs for folder in _runs(user_path(path))))
    if len(folders) < 2:
        raise UserError(
            f"compare needs at least two finished runs, and compare.runs leads to {len(folders)}.",
            "Give compare.runs=[DIR,DIR], or the folder of a sweep.",
        )
    names = [folder.name for folder in folders]
    if len(set(names) - {""}) < len(names):
        names = [str(folder) for folder in folders]
    table = comparison.compare({name: artifacts.load(f / UNITS)[0] for name, f in zip(names, folders, strict=True)})
    for name, content in comparison.render(table).items():
        write(run.out / "compare" / name, content)
    print(comparison.for_terminal(table), f"\nTable, figure and page: {run.out / 'compare'}")


def _runs(path: Path) -> list[Path]:
    """A sweep's jobs, or else the run itself."""
    jobs = sorted(file.parent for file in path.glob(f"*/{UNITS}"))
    own = [path] if (path / UNITS).exists() else []
    if not jobs and not own:
        raise UserError(f"{path} holds no finished run: it has no {UNITS}.", "Run correlate there first.")
    return (jobs or own) if (path / "multirun.yaml").exists() else (own or jobs)
