"""Stage `correlate`, which makes the main report from the chapters that studies add to it."""

import json
import logging
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any

import pandas as pd

from pipeline.errors import RENAME, UserError
from pipeline.harness import catalog
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings
from pipeline.io.artifacts import FORMAT
from pipeline.io.files import write, write_json
from pipeline.report.values import as_metrics

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

log = logging.getLogger(__name__)

_FOLDERS = ("figures", "tables", "plots")
_PACKAGES = (
    "pragmeter",
    "torch",
    "transformers",
    "tokenizers",
    "llama-cpp-python",
    "numpy",
    "pandas",
    "scipy",
    "hydra-core",
)


@stage(
    writes=[
        "metrics.json",
        "plots",
        "report.html",
        "figures",
        "tables",
        "units.parquet",
        "run.json",
    ]
)
def correlate(run: Run[Settings]) -> None:
    """Write the metrics, plots and report.

    Whatever has no results in the output folder is left out.
    """
    from pipeline.report import chapters  # and so matplotlib, which other stages need not wait for

    report = chapters.joined(list(_chapters(run)))
    report = replace(report, cautions=[*report.cautions, *run.model_cautions])
    report = replace(report, verdicts={**run.not_by_people, **report.verdicts})
    if report.is_empty:
        fix = "Run the other stages first, or set out to the folder that has them."
        raise UserError(f"{run.folder} holds no scores.", fix)
    if missing := ", ".join(report.missing):
        log.info("The report leaves out what has no results in %s: %s.", run.folder, missing)

    model = run.models_read.get("model", {}).get("name")
    files = chapters.render(report, model)
    run.retire(_listed_in_the_last_record(run.folder))
    for name, content in files.items():
        write(run.out / name, content)
    for folder in _FOLDERS:  # DVC expects each, even if no chapter has put anything in it
        (run.folder / folder).mkdir(exist_ok=True)
    columns = ["measure", "item", "condition", "value"]
    run.write("units.parquet", pd.DataFrame(report.units, columns=columns))
    metrics = {"model": model, **report.metrics, "counts": run.notes_read}
    write_json(run.out / "metrics.json", as_metrics(metrics))
    write_json(run.out / "run.json", _record(run, sorted(files)))
    run.show(chapters.for_terminal(report, model, run.folder / "report.html"))


def _chapters(run: Run[Settings]) -> Iterator["Chapter"]:
    """Each study's chapter. No two may use one name for different results."""
    from pipeline.report.chapters import Chapter

    owners = {f"the metric {key}": "the report itself" for key in ("model", "counts")}
    for part in run.stage.parts:
        if part.reads and not any(map(run.has, part.reads)):
            writers = [catalog.writers()[file].name for file in part.reads]
            yield Chapter(missing=list(dict.fromkeys(writers)))
            continue
        chapter = run.call(part)
        if not isinstance(chapter, Chapter):
            problem = f"The chapter {part.name} returned {chapter!r:.60}."
            raise UserError(problem, "It must return a pragmeter.Chapter.")
        exports = [export for section in chapter.sections for export in section.exports]
        names = [f"the metric {key}" for key in chapter.metrics]
        names += [f"the finding '{heading}'" for heading in chapter.findings]
        names += [*chapter.files, *(path for x in exports for path in x.paths.values())]
        for name in names:
            if owners.setdefault(name, part.name) != part.name:
                problem = f"Both {owners[name]} and {part.name} write {name}."
                raise UserError(problem, RENAME)
        yield chapter


def _record(run: Run[Settings], files: list[str]) -> dict[str, Any]:
    versions = {"python": python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    commit = None
    with suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, check=True)
        commit = done.stdout.decode().strip()
    config = run.all_settings()
    models = {
        role: {k: x for k, x in model.items() if k != "made_by"}
        for role, model in run.models_read.items()
    }
    made = {"commit": commit, "packages": versions, "made_by": _made_by(run)}
    return {"format": FORMAT, **models, **made, "files": files, "config": config}


def _made_by(run: Run[Settings]) -> dict[str, dict[str, int] | None]:
    """For each stage that called a model, how many answers each set of library versions made."""
    return {
        stamp.stage: model.get("made_by")  # a table of version 0.1.0 does not say
        for stamp in run.stamps_in_job
        for role, model in stamp.models.items()
        if role in catalog.stages()[stamp.stage].settings
    }


def _listed_in_the_last_record(folder: Path) -> list[str]:
    """The figures and tables that the last run wrote. Version 0.1.0 kept no other list of them."""
    try:
        names = json.loads((folder / "run.json").read_bytes())["files"]
    except (OSError, ValueError, KeyError):
        return []
    return [name for name in names if Path(name).parent.as_posix() in _FOLDERS]
