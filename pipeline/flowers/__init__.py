"""The flowers study (Mankewitz et al., 2021): three players who do best by talking."""

import logging
from pathlib import Path
from typing import Any

from pipeline.flowers.settings import (
    CONDITIONS,
    PAYOFFS,
    AgentSettings,
    FlowersSettings,
    GamePrompts,
    LiveSettings,
    PlayerSettings,
)
from pipeline.harness import configs, stamps
from pipeline.harness.declarations import Step, study
from pipeline.harness.paths import under_dvc
from pipeline.harness.settings import Settings
from pipeline.io import artifacts
from pipeline.io.files import digest
from pipeline.record import Record

log = logging.getLogger(__name__)

# By section of the settings: the table that depends on it, and what version 0.1.0 had there
_OLDER_DEFAULTS: dict[str, tuple[str, dict[str, Any]]] = {
    "agents": (
        "flowers_train.parquet",
        {"entropy": dict(zip(CONDITIONS, (1.5, 1.5, 0.3, 1.5), strict=True))},
    ),
    "players": ("flowers_llm.parquet", {"games": 1}),
}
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
    Step("flowers_partner"),
    Step("flowers_report"),
]


class FlowersPrompts(Record):
    """This study's key of a file in conf/prompt/."""

    flowers: GamePrompts


class FlowersSource(Record):
    """This study's keys of the `download` section."""

    flowers: str
    flowers_commit: str


def _go_on_from_older_defaults(config: Any, settings: "FlowersStudy", out: Path) -> bool:
    """Take version 0.1.0's defaults, if ours would make the runs to be reported on stale."""
    if under_dvc() or settings.stages != ["flowers_report"]:
        return False
    has_changed = False
    for section, (file, older) in _OLDER_DEFAULTS.items():
        now = getattr(settings, section)
        then = stamps.section_as_text(now.model_copy(update=older))
        tables = [*out.glob(file), *out.glob(f"*/{file}")]
        stored = {artifacts.stamp_of(table).settings[section] for table in tables}
        is_default = all(getattr(now, key) == configs.defaults()[section][key] for key in older)
        if is_default and stored == {digest(then)}:
            log.info("The runs in %s have older defaults, so this goes on with %s.", out, older)
            config[section].update(older)
            has_changed = True
    return has_changed


@study(
    "flowers",
    position=3,
    main_run=[],
    own_run=_STEPS,
    downloads="data/flowers",
    adjust=_go_on_from_older_defaults,
)
class FlowersStudy(Settings):
    """The settings of the flowers study."""

    prompt: FlowersPrompts
    flowers: FlowersSettings
    agents: AgentSettings
    players: PlayerSettings
    live: LiveSettings
    download: FlowersSource
