"""Train a tagger of grounding acts, test it on held-out dialogues, and tag every case's turns."""

import logging

from pipeline.errors import UserError, require_extra
from pipeline.grounding import GroundingStudy
from pipeline.grounding.stages.shared import CASES
from pipeline.grounding.training.acts import f1_by_act
from pipeline.grounding.training.dialogues import split_at
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run

log = logging.getLogger(__name__)


def _check(run: Run[GroundingStudy]) -> None:
    require_extra("peft", "train")
    if not run.lm("tagger").text.vocabulary.encoder_decoder:
        raise UserError(
            f"The tagger {run.settings.tagger.label} is no encoder-decoder.", "Choose a T5 model."
        )


@stage(
    data="cases.path",
    settings=[*CASES, "tagger", "seed", "tagger_training"],
    writes=["grounding_acts.parquet", "case_acts.parquet"],
    needs="weights",
    check=_check,
)
def grounding_acts(run: Run[GroundingStudy]) -> None:
    """Train a tagger of grounding acts, and tag the cases."""
    from pipeline.grounding.training.tagger import Tagger

    settings = run.settings
    split = split_at(run.data("cases.path"), settings.prompt.dialogue, settings.seed, acts=True)
    split.proof()  # raises if a test names or quotes a dialogue that is used
    tagger = Tagger(run.lm("tagger"), split.train, settings.tagger_training, run.job())
    held_out = tagger.test(split.validation)
    macro = f1_by_act(held_out).loc["macro"]
    log.info(
        "Macro-F1 on held-out dialogues is %s, and %s for guessing by frequency.",
        format(macro["tagger"]),
        format(macro["frequency"]),
    )
    notes = tagger.notes | {"generated": split.generated}
    run.write("grounding_acts.parquet", held_out, {"training": notes})
    run.write("case_acts.parquet", tagger.tag(split.cases))
