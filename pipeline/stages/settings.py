"""The typed schema of the whole configuration."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, ValidationError, model_validator

from pipeline.errors import UserError, suggest
from pipeline.flowers.settings import AgentSettings, FlowersSettings, GamePrompts, PlayerSettings
from pipeline.grounding.choice import ChoicePrompts
from pipeline.grounding.settings import EmbeddingSettings, GroundingSettings, RewardSettings
from pipeline.lm import Compute, ModelSpec
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.prompts import Prompts
from pipeline.reference.sensitivity import SensitivitySettings
from pipeline.reference.speakers import RsaSettings
from pipeline.reference.utterances import UtteranceSettings
from pipeline.stages.catalog import STAGES
from pipeline.train.plan import TrainingSettings

OneOrMore = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class AllPrompts(Prompts, ChoicePrompts):
    dialogue: str
    flowers: GamePrompts


class Data(Record):
    path: str = Field(min_length=1)


class Cache(Record):
    dir: str | None


class Compare(Record):
    runs: OneOrMore


class Download(Record):
    tuna: str
    meetup: str
    meetup_commit: str
    flowers: str
    flowers_commit: str


class Settings(Record):
    """params.yaml, with the chosen options of conf/ in place of their names."""

    stages: OneOrMore = Field(min_length=1)
    model: ModelSpec
    judge: ModelSpec
    tagger: ModelSpec
    domain: Domain
    prompt: AllPrompts
    seed: NonNegativeInt
    out: str = Field(min_length=1)
    corpus: Data
    cases: Data
    utterances: UtteranceSettings
    rsa: RsaSettings
    sensitivity: SensitivitySettings
    grounding: GroundingSettings
    pairs: Data
    embedding: EmbeddingSettings
    training: TrainingSettings
    reward: RewardSettings
    tagger_training: TrainingSettings
    flowers: FlowersSettings
    agents: AgentSettings
    players: PlayerSettings
    cache: Cache
    compute: Compute
    compare: Compare
    download: Download

    @model_validator(mode="after")
    def _agree(self) -> Self:
        values = {value for attribute in self.domain.attributes.values() for value in attribute.wording}
        for key, names, known in [
            ("stages", self.stages, set(STAGES)),
            ("utterances.wordings", self.utterances.wordings, set(self.prompt.speaker)),
            ("sensitivity.wordings", self.sensitivity.wordings, set(self.prompt.speaker)),
            ("rsa.prior", list(self.rsa.prior or ()), values),
        ]:
            if unknown := [name for name in names if name not in known]:
                raise ValueError(f"{key}: there is no '{unknown[0]}'. {suggest(unknown[0], known)}")
        if self.rsa.depth > 1 and "logic" not in self.utterances.sources:
            raise ValueError("rsa.depth above 1 uses the logic utterances. Add logic to utterances.sources.")
        if Path(self.out).is_file():
            raise ValueError(f"out: {self.out} is a file. Choose a folder.")
        return self


def validate(config: Any) -> Settings:
    """Check every key and value, and list all problems at once."""
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        problems = "\n".join(f"  {_explain(problem)}" for problem in error.errors())
        raise UserError(
            f"Bad settings:\n{problems}", "Correct them on the command line, in params.yaml or in conf/."
        ) from error


def _explain(problem: Any) -> str:
    *parents, name = [str(part) for part in problem["loc"]] or [""]
    key = ".".join([*parents, name])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        section: Any = Settings
        for parent in parents:
            field = getattr(section, "model_fields", {}).get(parent)
            section = field and field.annotation
        hint = suggest(name, section.model_fields) if hasattr(section, "model_fields") else ""
        return f"{key}: there is no such setting. {hint}"
    if problem["type"] in {"value_error", "missing"}:
        return f"{key}: {message}" if key else message
    return f"{key}: {message}, not {problem['input']!r:.60}"
