"""Write the pages on which people describe balls, and click on balls that others described."""

import logging

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.stages.shared import (
    SCENE_FILES,
    check_eyes,
    for_people,
    players_of,
    read_scenes,
    unused_in_play,
)

log = logging.getLogger(__name__)


def _check(run: Run[PerspectiveStudy]) -> None:
    check_eyes(run, run.settings.play.speakers, [])


@stage(
    data="people.path",
    settings=[
        "seed",
        "prompt",
        "speaker_model",
        "encoding",
        "play.speakers",
        "play.placements",
        "play.split",
        "play.model_scenes",
        "play.max_tokens",
        "learning.temperature",
    ],
    reads=SCENE_FILES["random"],
    may_read=SCENE_FILES["adversarial"],
    writes="perspective_people",
    needs="text",
    unused=unused_in_play,
    check=_check,
)
def perspective_people(run: Run[PerspectiveStudy]) -> None:
    """Write the pages on which people describe and click."""
    from pipeline.perspective.report import people_page

    play = run.settings.play
    folder = "perspective_people"
    scenes = read_scenes(run, play.placements)
    players = players_of(run, scenes, play.speakers, may_lack=True)
    shown, temperature = for_people(run, players, scenes)
    descriptions = players.descriptions(shown, temperature)
    write(run.out / folder / "describe.html", people_page.describe(shown, run.out))
    if descriptions:
        write(run.out / folder / "click.html", people_page.click(descriptions, run.out))
    else:
        run.retire([f"{folder}/click.html"])
        log.info("There is no click.html, since no one has described these scenes yet.")
    log.info(
        "Send people a page from %s, "
        "and set people.path to the folder of the files that they save.",
        run.folder / folder,
    )
