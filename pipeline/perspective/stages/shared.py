"""What the stages of the perspective study share: settings, scenes and players."""

import logging
from collections.abc import Iterator, Sequence

import pandas as pd

from pipeline.errors import UserError
from pipeline.harness.run import Run
from pipeline.lm import LanguageModel
from pipeline.lm.vision import Viewer
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.playing import labels
from pipeline.perspective.playing.people import Answers, read_answers
from pipeline.perspective.playing.players import BY_A_MODEL, Players
from pipeline.perspective.scenes import Scene, from_table

log = logging.getLogger(__name__)

SCENE_FILES = {  # by placement: the table, and the folder of its pictures
    "random": ("perspective_scenes.parquet", "perspective_images"),
    "adversarial": ("perspective_adversary.parquet", "perspective_adversary_images"),
}
SCENES = ("perspective", "encoding", "seed")  # with rooms.path, these decide the scenes
# These decide what a model says and chooses.
PLAYERS = ("prompt", "speaker_model", "listener_model", "play.max_tokens", "play.answers")
# These decide a speaker's games, and their labels.
GAMES = (
    "seed",
    *PLAYERS,
    "encoding",
    "labeller",
    "play.listeners",
    "play.split",
    "play.model_scenes",
    "play.labels",
)


def unused_models(
    settings: PerspectiveStudy, speakers: Sequence[str], listeners: Sequence[str]
) -> Iterator[str]:
    """The keys of the models that do not take part, when these kinds of player do."""
    if not set(BY_A_MODEL) & set(speakers):
        yield "speaker_model"
    if "model" not in listeners:
        yield "listener_model"
    if settings.play.labels != "model":
        yield "labeller"


def unused_in_play(settings: PerspectiveStudy) -> Iterator[str]:
    """The keys of the models that `play.speakers` and `play.listeners` leave out."""
    return unused_models(settings, settings.play.speakers, settings.play.listeners)


def read_scenes(run: Run[PerspectiveStudy], placements: Sequence[str]) -> list[Scene]:
    """The scenes of these placements, in the order of their layouts."""
    scenes = []
    for placement in dict.fromkeys(placements):
        file, _ = SCENE_FILES[placement]
        scenes += from_table(run.read(file))
    for scene in scenes:
        for image in [*scene.speaker_images, scene.listener_image]:
            if not (run.folder / image).is_file():
                raise UserError(
                    f"{run.folder / image} is missing.", "Run the stage that made its scene again."
                )
    return sorted(scenes, key=lambda scene: int(scene.layout))


def in_split(run: Run[PerspectiveStudy], scenes: Sequence[Scene], split: str) -> list[Scene]:
    """The scenes of one split. An empty split is an error."""
    selected = [scene for scene in scenes if scene.split == split]
    if not selected:
        raise UserError(
            f"No scene in {run.folder} is in the {split} split.",
            "See perspective.scenes, .validation and .test. "
            "The train split has only random placements.",
        )
    return selected


def players_of(
    run: Run[PerspectiveStudy],
    scenes: Sequence[Scene],
    kinds: Sequence[str],
    may_lack: bool = False,
) -> Players:
    """The players of a run.

    Args:
        run: The stage's run.
        scenes: The scenes that people's answers may be about.
        kinds: The kinds of player that take part. People's answers are read only if people do.
        may_lack: Whether it is all right that people have not answered yet.
    """
    settings = run.settings
    people = Answers()
    if "people" in kinds:
        people = read_answers(run.data("people.path"), scenes)
        if people.elsewhere:
            log.warning(
                "%d of people's answers are about other scenes than these, and are left out.",
                people.elsewhere,
            )
        if not people.seconds and not may_lack:
            raise UserError(
                f"{run.data('people.path')} has no answer about these scenes.",
                "Set people.path to the folder of the answers to `pragmeter serve`, "
                "or of the files that people saved from the pages of perspective_people.",
            )
    root = run.out if run.stage.writes else run.folder
    return Players(
        settings.play, settings.prompt.perspective, run.model, root, settings.seed, people
    )


def for_people(
    run: Run[PerspectiveStudy], players: Players, scenes: Sequence[Scene]
) -> tuple[list[Scene], float]:
    """The scenes that people play, and the temperature of the descriptions that they hear."""
    split = run.settings.play.split
    if split == "train":  # so people hear just what any other listener teaches from
        return in_split(run, scenes, split), run.settings.learning.temperature
    return players.few(in_split(run, scenes, split)), 0.0


def check_eyes(
    run: Run[PerspectiveStudy], speakers: Sequence[str], listeners: Sequence[str]
) -> None:
    """Stop if a local model that is to play cannot be shown images."""
    for role, kinds in [("speaker_model", speakers), ("listener_model", listeners)]:
        if "model" in kinds and isinstance(model := run.model(role), LanguageModel):
            Viewer(model).check()


def labelled(
    run: Run[PerspectiveStudy], games: pd.DataFrame, scenes: Sequence[Scene]
) -> pd.DataFrame:
    """The games, with their strategies and errors."""
    if games.empty:
        raise UserError(
            "No game was played.",
            "People's answers must be about play.split, and to play.speakers.",
        )
    model = run.model("labeller") if run.settings.play.labels == "model" else None
    return labels.label(games, scenes, model, run.settings.prompt.perspective)
