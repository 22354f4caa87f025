"""The perspective study (Tang et al., 2024): two agents in a 3D room, and three balls."""

from pipeline.harness.declarations import study
from pipeline.harness.settings import Data, Settings
from pipeline.lm import ModelSpec
from pipeline.perspective.settings import (
    AdversarySettings,
    FreshSettings,
    LearningSettings,
    PerspectivePrompts,
    PlaySettings,
    SceneSettings,
    SmallSpeakerSettings,
)
from pipeline.record import Record


class RoomPrompts(Record):
    """This study's key of a file in conf/prompt/."""

    perspective: PerspectivePrompts


@study(
    "perspective",
    position=4,
    main_run=[],
    own_run=[
        "perspective_scenes",
        "perspective_adversary",
        "perspective_fresh",
        "perspective_play",
        "perspective_people",
        "perspective_learn",
        "perspective_small",
        "perspective_report",
    ],
)
class PerspectiveStudy(Settings):
    """The settings of the perspective study."""

    speaker_model: ModelSpec
    listener_model: ModelSpec
    labeller: ModelSpec
    prompt: RoomPrompts
    perspective: SceneSettings
    rooms: Data
    people: Data
    adversary: AdversarySettings
    fresh: FreshSettings
    play: PlaySettings
    learning: LearningSettings
    small_speaker: SmallSpeakerSettings
