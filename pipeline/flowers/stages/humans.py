"""Read the games that people played: the paper's, or those of `pragmeter serve`."""

import logging
from functools import partial
from pathlib import Path

from pipeline.flowers import FlowersStudy, humans
from pipeline.flowers.live import games
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.download import Download
from pipeline.io.answers import ANSWERS
from pipeline.io.download import fetch_commit
from pipeline.io.files import write_json
from pipeline.report.values import as_json

log = logging.getLogger(__name__)


@stage(
    data="flowers.path",
    settings="encoding",
    writes=["flowers_humans.parquet", "flowers_humans.json"],
)
def flowers_humans(run: Run[FlowersStudy]) -> None:
    """Read the games that people played."""
    folder = run.data("flowers.path")
    if folder.is_file() or (folder / ANSWERS).is_file():
        _read_served(run, folder if folder.is_file() else folder / ANSWERS)
        return
    trials, left_out = humans.read_trials(folder)
    agents = humans.read_agents(folder)
    log.info(
        "Read %d complete games. Left out: %d incomplete games and %d duplicate rows.",
        trials["game"].nunique(),
        left_out["incomplete_games"],
        left_out["duplicate_rows"],
    )
    run.write("flowers_humans.parquet", trials, {"left_out": left_out, "their_agents": agents})
    summary = humans.summarise(trials) | {"left_out": left_out}
    write_json(run.out / "flowers_humans.json", as_json(summary))


def _read_served(run: Run[FlowersStudy], table: Path) -> None:
    trials = games.read_trials(table)
    log.info("Games read: %d.", trials["game"].nunique())
    run.write("flowers_humans.parquet", trials)
    summary: dict[str, dict[str, object]] = {}
    for row in games.summarise(trials).to_dict("records"):
        summary.setdefault(row.pop("who"), {})[row.pop("condition")] = row
    write_json(run.out / "flowers_humans.json", as_json(summary))


@stage(part_of="download", settings=["download.flowers", "download.flowers_commit"])
def download_flowers(run: Run[FlowersStudy]) -> Download:
    """The games that Mankewitz et al. released."""
    source = run.settings.download
    fetch = partial(fetch_commit, source.flowers, source.flowers_commit, humans.FILES)
    return Download("flowers.path", Path("data/flowers"), fetch)
