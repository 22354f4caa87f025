"""The grounding study: does a model prefer the response that fits the dialogue?"""

from collections.abc import Iterator

from pydantic import Field

from pipeline.grounding.choice import ChoicePrompts
from pipeline.grounding.settings import EmbeddingSettings, GroundingSettings, RewardSettings
from pipeline.harness.declarations import Step, study
from pipeline.harness.settings import Data, Settings
from pipeline.lm import ModelSpec
from pipeline.record import Record
from pipeline.train.plan import TrainingSettings

_WITHOUT_ACTS = {"grounding.acts": "false"}
_FINE_TUNED = {"model.adapter": "${out}/grounding/dialogue/dialogue_adapter"}

# Each folder holds one variant of the model, and is one row of the report's tables.
_STEPS = [
    Step("grounding", folder="base", overrides=_WITHOUT_ACTS),
    Step("grounding_prompt", folder="base"),
    Step("grounding_embedding", folder="base"),
    Step("grounding_finetune", folder="dialogue"),
    Step(
        "grounding_reward",
        foreach=["reward", "dpo", "bounded"],
        folder="${item}",
        overrides={"reward.objective": "${item}"},
    ),
    Step(
        "grounding_reward",
        name="grounding_reward_after_finetune",
        folder="dialogue_reward",
        overrides=_FINE_TUNED | {"reward.objective": "reward"},
    ),
    Step(
        "grounding",
        name="grounding_trained",
        foreach={
            "dialogue": "dialogue_adapter",
            "reward": "reward_adapter",
            "dpo": "reward_adapter",
            "bounded": "reward_adapter",
            "dialogue_reward": "reward_adapter",
        },
        folder="${key}",
        overrides={"model.adapter": "${out}/grounding/${key}/${item}"} | _WITHOUT_ACTS,
    ),
    Step(
        "grounding_embedding",
        name="grounding_embedding_finetuned",
        folder="dialogue",
        overrides=_FINE_TUNED,
    ),
    Step("grounding_acts", folder="acts"),
    Step(
        "grounding", name="grounding_with_acts", folder="acts", overrides={"grounding.acts": "true"}
    ),
    Step("grounding_report"),
]
_PLOTS = {
    "Grounding": {
        "template": "bar_horizontal",
        "x": "won",
        "y": {"${out}/plots/grounding.csv": "phenomenon"},
    },
}


class DialoguePrompts(ChoicePrompts):
    """This study's keys of a file in conf/prompt/."""

    dialogue: str


class CaseData(Data):
    """The `cases` section. `answers` is the table of the turns that people chose."""

    answers: str = Field(min_length=1)


class MeetupSource(Record):
    """This study's keys of the `download` section."""

    meetup: str
    meetup_commit: str


def _conflicts(settings: "GroundingStudy") -> Iterator[str]:
    if settings.grounding.perplexity == "whole" and settings.grounding.chat:
        yield "grounding.perplexity=whole would score the chat template. Set grounding.chat=false."


@study(
    "grounding",
    position=2,
    main_run=[Step("grounding", settings_of=("grounding_acts",))],
    own_run=_STEPS,
    plots=_PLOTS,
    downloads="data/meetup",
    problems=_conflicts,
)
class GroundingStudy(Settings):
    """The settings of the grounding study."""

    tagger: ModelSpec
    prompt: DialoguePrompts
    cases: CaseData
    grounding: GroundingSettings
    pairs: Data
    embedding: EmbeddingSettings
    training: TrainingSettings
    reward: RewardSettings
    tagger_training: TrainingSettings
    download: MeetupSource
