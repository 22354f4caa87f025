"""The tasks in which people describe the blue ball, or click the ball that was described."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pipeline.collect.pictures import Picture
from pipeline.collect.tasks import Task, Trial
from pipeline.errors import UserError
from pipeline.harness.declarations import task
from pipeline.harness.run import Run
from pipeline.io import notices
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.playing import geometric
from pipeline.perspective.playing.players import BY_A_MODEL
from pipeline.perspective.scenes import Scene
from pipeline.perspective.stages.shared import (
    SCENE_FILES,
    check_eyes,
    for_people,
    players_of,
    read_scenes,
)

_SETTINGS = ["seed", "prompt", "speaker_model", "encoding", "play", "learning.temperature"]
_FILES = {"reads": SCENE_FILES["random"], "may_read": SCENE_FILES["adversarial"]}
# The instructions are model-written.
_DESCRIBE = """\
# What to do

You are in a room with three balls, and one of them is blue. Another person, who wears yellow and
may be out of your sight, sees the same balls from where they stand. To them, all three look red.

Write one sentence that tells this person where the blue ball is, so that they can pick it out.
"""
_CLICK = """\
# What to do

You are in a room with three red balls. Another person, who wears white and may be out of your
sight, has described one of them from where they stand.

Click or tap the ball that you think they mean, and then confirm. If you are unsure, guess.
"""


@task(settings=_SETTINGS, **_FILES)
def perspective_describe(run: Run[PerspectiveStudy]) -> Task:
    """Describe the blue ball in a 3D room."""
    play = run.settings.play
    scenes = read_scenes(run, play.placements)
    shown, _ = for_people(run, players_of(run, scenes, []), scenes)

    def trial(scene: Scene) -> Trial:
        return _trial(run, scene, scene.speaker_image, {"task": "describe"})

    return Task(
        folder="perspective/describe",
        instructions=_DESCRIBE,
        question="Where is the blue ball?",
        trials=list(map(trial, shown)),
        practice=list(map(trial, _spare(scenes, shown))),
        columns=["task", "scene", "key", "description"],
        read_as="people.path",
        read_path="perspective",
        report=_report("play.speakers", play.speakers),
        summary=f"People describe the blue ball in {len(shown):,} scenes from {run.folder}.",
    )


@task(data="people.path", settings=_SETTINGS, **_FILES)
def perspective_click(run: Run[PerspectiveStudy]) -> Task:
    """Click the ball that a speaker has described."""
    play = run.settings.play
    check_eyes(run, play.speakers, [])
    scenes = read_scenes(run, play.placements)
    players = players_of(run, scenes, play.speakers)
    shown, temperature = for_people(run, players, scenes)

    @cache  # since a scene may have many descriptions
    def without_words(scene: Scene) -> Trial:
        return _trial(run, scene, scene.listener_image, {"task": "click"})

    def trial(speaker: str, scene: Scene, text: str) -> Trial:
        if speaker == "people" and players.people.tests:
            speaker = "test runs"
        bare = without_words(scene)
        return replace(
            bare,
            kind="click",
            passage=f"“{text}”",
            slot=f"{scene.scene} {speaker}",
            factors={**bare.factors, "speaker": speaker},
            cells={**bare.cells, "speaker": speaker, "description": text},
        )

    said = players.descriptions(shown, temperature)
    if blank := [speaker for speaker, _, text in said if not text.strip()]:
        notices.warn(
            f"{len(blank)} descriptions by {notices.listed(blank)} are blank, and left out."
        )
    if len(blank) == len(said):
        raise UserError("There are no descriptions to show.", "See play.speakers and people.path.")
    by_program = set(play.speakers) - {"people"}
    writer = "a language model" if by_program & set(BY_A_MODEL) else "a computer program"
    return Task(
        folder="perspective/click",
        instructions=_CLICK,
        question="Which ball is meant?",
        trials=[trial(speaker, scene, text) for speaker, scene, text in said if text.strip()],
        practice=[
            trial("perspective", scene, geometric.speak("perspective", scene))
            for scene in _spare(scenes, shown)
        ],
        columns=["task", "scene", "key", "speaker", "description", "x", "y"],
        read_as="people.path",
        read_path="perspective",
        report=_report("play.listeners", play.listeners),
        notice=f"Some of the descriptions were written by {writer}." if by_program else "",
        summary=f"People click the balls of {len(said) - len(blank):,} descriptions.",
    )


def _trial(run: Run[PerspectiveStudy], scene: Scene, image: str, cells: dict[str, str]) -> Trial:
    """A layout's random and adversarial scenes are one group, so that no one sees a room twice."""
    picture = Picture.at(run.folder / image, f"Scene {scene.scene}")
    cells = cells | {"scene": scene.scene, "key": scene.key}
    factors = {"placement": str(scene.placement)}
    return Trial("write", scene.scene, scene.layout, factors=factors, picture=picture, cells=cells)


def _spare(scenes: Sequence[Scene], shown: Sequence[Scene]) -> list[Scene]:
    """A scene for practice, if there is one whose layout is in no trial."""
    layouts = {scene.layout for scene in shown}
    return [scene for scene in scenes if scene.layout not in layouts][:1]


def _report(key: str, players: Sequence[str]) -> dict[str, str]:
    with_people = ",".join(dict.fromkeys([*players, "people"]))
    return {"stages": "[perspective_play,perspective_report]", key: f"[{with_people}]"}
