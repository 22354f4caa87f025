"""Pair every speaker with every listener, and label their games."""

from collections.abc import Sequence
from typing import Any

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.playing import modular
from pipeline.perspective.playing.players import Players
from pipeline.perspective.scenes import Scene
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


def _programs(players: Players, scenes: Sequence[Scene]) -> list[dict[str, str]]:
    """The modular speaker's program for each scene, and why it said nothing if it did."""
    return [
        {"scene": scene.scene, "program": text, "fault": modular.run(text, scene).fault}
        for scene, text in zip(scenes, players.programs(scenes), strict=True)
    ]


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
    notes: dict[str, Any] = {
        "people": players.people.counts,
        "max_tokens": play.max_tokens if "model" in play.speakers else None,
        **players.people.tests,
    }
    if "modular" in play.speakers:
        notes["programs"] = _programs(players, players.few(tested))
    run.write("perspective_games.parquet", games, notes)
