"""The reference study: does a model describe an object as its listener needs it described?"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from pipeline.errors import suggest
from pipeline.harness import catalog
from pipeline.harness.declarations import study
from pipeline.harness.paths import under_dvc
from pipeline.harness.settings import Data, OneOrMore, Settings
from pipeline.io import artifacts
from pipeline.io.files import digest
from pipeline.lm import ModelSpec
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.settings import CalibrationSettings, LadderSettings
from pipeline.reference.measures.sensitivity import SensitivitySettings
from pipeline.reference.production import settings as production
from pipeline.reference.speakers import RsaSettings
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.prompts import Prompts
from pipeline.reference.speaking.utterances import UtteranceSettings, with_widths

log = logging.getLogger(__name__)

_PLAIN = "e61a480711037475"  # how the digest of the packaged `plain` wording begins
_WORDED_TABLES = {"utterances.parquet", "llm_scores.parquet", "sensitivity.parquet"}
_PLOTS = {
    "Games by PCC": {
        "x": "correlation",
        "y": {"${out}/plots/histograms.csv": ["pcc_logic", "pcc_topk", "pcc_all"]},
    },
    "Games by SRCC": {
        "x": "correlation",
        "y": {"${out}/plots/histograms.csv": ["srcc_logic", "srcc_topk", "srcc_all"]},
    },
    "Model against RSA": {
        "template": "scatter",
        "x": "prob",
        "y": {"${out}/plots/scatter.csv": "logprob_open"},
    },
    "Context sensitivity": {
        "template": "bar_horizontal",
        "x": "probability",
        "y": {"${out}/plots/sensitivity.csv": "attribute"},
    },
}


class CorpusData(Data):
    """The `corpus` section. `attributes` are the columns of a table that are spoken."""

    attributes: Annotated[OneOrMore, Field(min_length=1)] | None


class Sources(Record):
    """This study's keys of the `download` section."""

    tuna: str
    tuna_mirror: str | None
    tuna_commit: str
    degen: str
    degen_commit: str


def _conflicts(settings: "ReferenceStudy") -> Iterator[str]:
    known = settings.wordings
    for section in ("utterances", "sensitivity"):
        for name in getattr(settings, section).wordings:
            if name not in known:
                yield f"{section}.wordings: there is no '{name}'. {suggest(name, known)}"
    if settings.rsa.depth > 1 and "logic" not in settings.utterances.sources:
        yield "rsa.depth above 1 uses the logic utterances. Add logic to utterances.sources."


def _go_on_from_plain_tables(config: Any, settings: "ReferenceStudy", out: Path) -> bool:
    """Turn conversations off where `wordings: auto` would make the stored tables stale.

    That is so for the tables of version 0.1.0, which had no conversations.
    """
    is_auto = config.utterances.wordings == config.sensitivity.wordings == "auto"
    if under_dvc() or not is_auto or not settings.conversations.among(settings.utterances.wordings):
        return False
    stages = catalog.in_order(settings.stages)
    read = {file for stage in stages for file in stage.reads + stage.may_read} & _WORDED_TABLES
    remade = {file for stage in stages for file in stage.writes}
    stored = [artifacts.stamp_of(out / file) for file in read - remade if (out / file).exists()]
    if not stored or any("conversations" in stamp.settings for stamp in stored):
        return False
    log.info(
        "The tables in %s were made with no conversation, "
        "so this run goes on with conversations=none.",
        out,
    )
    config.conversations.wordings = {}
    return True


def _with_beam_widths(config: Any) -> Any:
    """The configuration with numbers for `auto` widths, which are narrow in conversations alone."""
    with suppress(KeyError, TypeError, AttributeError):  # the fields' checks say what is wrong
        utterances, conversations = config["utterances"], config["conversations"]["wordings"]
        wordings = utterances["wordings"]
        in_conversation = wordings != "auto" and all(name in conversations for name in wordings)
        beams = with_widths(utterances["beams"], in_conversation)
        config = config | {"utterances": utterances | {"beams": beams}}
    return config


@study(
    "reference",
    position=1,
    main_run=["parse", "utterances", "score_llm", "score_rsa", "sensitivity", "ladder"],
    plots=_PLOTS,
    downloads=["data/tuna.zip", "data/degen"],
    problems=_conflicts,
    adjust=_go_on_from_plain_tables,
)
class ReferenceStudy(Settings):
    """The settings of the reference study."""

    judge: ModelSpec
    domain: Domain
    prompt: Prompts
    conversations: Conversations
    corpus: CorpusData
    utterances: UtteranceSettings
    rsa: RsaSettings
    sensitivity: SensitivitySettings
    ladder: LadderSettings
    calibration: CalibrationSettings
    responses: production.ResponseSettings
    picks: production.PickSettings
    describe: production.DescribeSettings
    fit: production.FitSettings
    download: Sources

    @property
    def wordings(self) -> set[str]:
        """The names of the speaker's wordings."""
        return {*self.prompt.speaker, *self.conversations.wordings}

    @model_validator(mode="before")
    @classmethod
    def _choose_wordings(cls, config: Any) -> Any:
        """`auto` is the first conversation, unless the user has rewritten the `plain` wording.

        A wording in conf/prompt/ wins over a conversation of the same name.
        """
        with suppress(KeyError, TypeError, AttributeError):  # the fields' checks say what is wrong
            speaker, conversations = config["prompt"]["speaker"], config["conversations"]
            wordings = {k: x for k, x in conversations["wordings"].items() if k not in speaker}
            config = config | {"conversations": conversations | {"wordings": wordings}}
            if wordings and digest(speaker["plain"]).startswith(_PLAIN):
                for section in ("utterances", "sensitivity"):
                    if config[section]["wordings"] == "auto":
                        config[section] = config[section] | {"wordings": list(wordings)[:1]}
        return _with_beam_widths(config)
