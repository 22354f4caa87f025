"""The flowers study (Mankewitz et al., 2021): three players who do best by talking."""

from pipeline.flowers.settings import (
    PAYOFFS,
    AgentSettings,
    FlowersSettings,
    GamePrompts,
    PlayerSettings,
)
from pipeline.harness.declarations import Step, study
from pipeline.harness.settings import Settings
from pipeline.record import Record

_CONDITIONS: dict[str, list[object]] = {
    "payoff": [*PAYOFFS],
    "language": [True, False],
}
_IN_CONDITION = {"flowers.payoff": "${item.payoff}", "flowers.language": "${item.language}"}
_STEPS = [
    Step("flowers_humans"),
    Step(
        "flowers_train",
        matrix=_CONDITIONS | {"seed": [0, 1, 2]},
        folder="agents-${item.payoff}-${item.language}-${item.seed}",
        overrides=_IN_CONDITION | {"seed": "${item.seed}"},
    ),
    Step(
        "flowers_llm",
        matrix=_CONDITIONS,
        folder="llm-${item.payoff}-${item.language}",
        overrides=_IN_CONDITION,
    ),
    Step("flowers_report"),
]


class FlowersPrompts(Record):
    """This study's key of a file in conf/prompt/."""

    flowers: GamePrompts


class FlowersSource(Record):
    """This study's keys of the `download` section."""

    flowers: str
    flowers_commit: str


@study("flowers", position=3, main_run=[], own_run=_STEPS, downloads="data/flowers")
class FlowersStudy(Settings):
    """The settings of the flowers study."""

    prompt: FlowersPrompts
    flowers: FlowersSettings
    agents: AgentSettings
    players: PlayerSettings
    download: FlowersSource
