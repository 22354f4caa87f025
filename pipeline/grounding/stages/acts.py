"""Train a tagger of grounding acts, test it on held-out dialogues, and tag every case's turns."""

import logging

from pipeline.errors import UserError, require_extra
from pipeline.grounding import GroundingStudy
from pipeline.grounding.stages.shared import CASES, unused_in_tables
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
    settings=[*CASES, "tagger", "seed", "tagger_training", "grounding.rare_acts"],
    writes=["grounding_acts.parquet", "case_acts.parquet"],
    needs="weights",
    unused=unused_in_tables,
    check=_check,
)
def grounding_acts(run: Run[GroundingStudy]) -> None:
    """Train a tagger of grounding acts, and tag the cases."""
    from pipeline.grounding.training.tagger import Tagger

    settings = run.settings
    path, rooms = run.data("cases.path"), settings.grounding.rooms
    split = split_at(path, settings.prompt.dialogue, settings.seed, acts=True, rooms=rooms)
    split.proof()  # raises if a test names or quotes a dialogue that is used
    training = settings.tagger_training
    rare_acts = settings.grounding.rare_acts and not split.generated
    tagger = Tagger(run.lm("tagger"), split.train, split.validation, training, run.job(), rare_acts)
    # Where validation has decided when to stop, the dialogues behind the tests are the fair test.
    is_left_out_tested = training.stops_early and not split.generated
    held_out = tagger.test(split.left_out if is_left_out_tested else split.validation)
    macro = f1_by_act(held_out).loc["macro"]
    log.info(
        "Macro-F1 on held-out dialogues is %s, and %s for guessing by frequency.",
        format(macro["tagger"]),
        format(macro["frequency"]),
    )
    notes = tagger.notes | {"generated": split.generated}
    run.write("grounding_acts.parquet", held_out, {"training": notes})
    run.write("case_acts.parquet", tagger.tag(split.cases))
