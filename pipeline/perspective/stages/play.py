"""Pair every speaker with every listener, and label their games."""

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.stages.shared import (
    GAMES,
    SCENE_FILES,
    check_eyes,
    in_split,
    labelled,
    players_of,
    read_scenes,
    unused_in_play,
)


def _check(run: Run[PerspectiveStudy]) -> None:
    check_eyes(run, run.settings.play.speakers, run.settings.play.listeners)


@stage(
    data="people.path",
    settings=[*GAMES, "play.speakers", "play.placements"],
    reads=SCENE_FILES["random"],
    may_read=SCENE_FILES["adversarial"],
    writes="perspective_games.parquet",
    needs="text",
    unused=unused_in_play,
    check=_check,
)
def perspective_play(run: Run[PerspectiveStudy]) -> None:
    """Pair every speaker with every listener."""
    play = run.settings.play
    scenes = read_scenes(run, play.placements)
    players = players_of(run, scenes, [*play.speakers, *play.listeners])
    tested = in_split(run, scenes, play.split)
    games = labelled(run, players.play(tested, play.speakers), scenes)
    notes = {
        "people": players.people.counts,
        "max_tokens": play.max_tokens if "model" in play.speakers else None,
    }
    run.write("perspective_games.parquet", games, notes)
