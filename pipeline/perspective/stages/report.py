"""The perspective study's metrics and report, from the results in `out` and its folders."""

from itertools import combinations

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.publishing import publish
from pipeline.harness.run import Run
from pipeline.io import artifacts
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.scenes import from_table
from pipeline.perspective.stages.shared import SCENE_FILES, SCENES

_TABLES = {
    part: f"perspective_{part}.parquet"
    for part in ("scenes", "adversary", "fresh", "games", "learning", "small")
}


@stage(
    may_read=SCENE_FILES["random"],
    gathers=_TABLES.values(),
    writes=["perspective_metrics.json", "perspective_report"],
)
def perspective_report(run: Run[PerspectiveStudy]) -> None:
    """Write the perspective study's metrics and report."""
    from pipeline.perspective.report import page
    from pipeline.perspective.report.findings import Study

    results = {part: run.gather(file) for part, file in _TABLES.items()}
    if not any(tables for part, tables in results.items() if part != "scenes"):
        raise UserError(
            f"{run.folder} holds no results of the perspective study.",
            "Run its stages first, or set out.",
        )
    _refuse_stale(results)
    file = run.folder / SCENE_FILES["random"][0]
    examples = from_table(artifacts.load(file)[0]) if file.exists() else []
    games, adversaries, learning = results["games"], results["adversary"], results["learning"]
    small, fresh = results["small"], results["fresh"]
    study = Study(games, adversaries, learning, examples, run.folder, small, fresh)
    publish(run, "perspective", page, study)


def _refuse_stale(results: dict[str, artifacts.Results]) -> None:
    """Stop if two tables of one folder were made with different scenes or adversaries."""
    must_agree = {*SCENES, "rooms.path", "adversary"}
    for (_, earlier_tables), (part, later_tables) in combinations(results.items(), 2):
        for folder in earlier_tables.keys() & later_tables.keys():
            _, earlier = earlier_tables[folder]
            _, later = later_tables[folder]
            for key in must_agree & earlier.settings.keys() & later.settings.keys():
                if earlier.settings[key] != later.settings[key]:
                    raise UserError(
                        f"In {folder}, perspective_{part}.parquet is stale: "
                        f"{earlier.stage} has run with different {key}.",
                        f"Run {later.stage} there again.",
                    )
