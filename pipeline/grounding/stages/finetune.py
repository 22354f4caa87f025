"""Fine-tune an adapter on whole dialogues, none of which a test names or quotes."""

import logging

from pipeline.grounding import GroundingStudy
from pipeline.grounding.stages.shared import DIALOGUES
from pipeline.grounding.training.dialogues import split_at
from pipeline.grounding.training.finetune import finetune, validate
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.train.plan import check_target

log = logging.getLogger(__name__)

ADAPTER = "dialogue_adapter"


def _check(run: Run[GroundingStudy]) -> None:
    check_target(run.settings.model, run.folder / ADAPTER)


@stage(
    data="cases.path",
    settings=[*DIALOGUES, "model", "seed", "training"],
    writes=[ADAPTER, "grounding_finetune.parquet"],
    needs="weights",
    check=_check,
)
def grounding_finetune(run: Run[GroundingStudy]) -> None:
    """Train an adapter on whole dialogues."""
    settings = run.settings
    lm = run.lm()
    adapter = run.out / ADAPTER
    split = split_at(run.data("cases.path"), settings.prompt.dialogue, settings.seed)
    proof = split.proof()
    capped = settings.training.max_tokens is not None
    before = validate(lm, split.validation, capped)
    lm.close()
    notes = finetune(lm, split, settings.training, run.job(), adapter)
    after = validate(run.adapted(adapter), split.validation, capped)
    log.info(
        "Validation perplexity went from %.1f to %.1f, on %d of %d examples. "
        "Use the adapter with model.adapter=%s",
        before["perplexity"],
        after["perplexity"],
        after["examples_scored"],
        after["examples"],
        run.folder / ADAPTER,
    )
    notes |= {"generated": split.generated, "before": before, "after": after}
    notes["adapter"] = run.adapted(adapter).source.revision
    run.write("grounding_finetune.parquet", proof, {"training": notes})
