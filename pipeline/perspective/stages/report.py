"""The perspective study's metrics and report, from `out` and every folder in it that holds results."""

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
    part: f"perspective_{part}.parquet" for part in ("scenes", "adversary", "games", "learning")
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

    found = {part: run.gather(file) for part, file in _TABLES.items()}
    if not (found["adversary"] or found["games"] or found["learning"]):
        raise UserError(
            f"{run.folder} holds no results of the perspective study.",
            "Run its stages first, or set out.",
        )
    for (_, earlier), (part, later) in combinations(found.items(), 2):
        for folder in earlier.keys() & later.keys():
            a, b = earlier[folder][1], later[folder][1]
            for key in {*SCENES, "rooms.path", "adversary"} & a.settings.keys() & b.settings.keys():
                if a.settings[key] != b.settings[key]:
                    raise UserError(
                        f"In {folder}, perspective_{part}.parquet is stale: {a.stage} has run with different {key}.",
                        f"Run {b.stage} there again.",
                    )
    file = run.folder / SCENE_FILES["random"][0]
    examples = from_table(artifacts.load(file)[0]) if file.exists() else []
    publish(
        run,
        "perspective",
        page,
        Study(found["games"], found["adversary"], found["learning"], examples, run.folder),
    )
