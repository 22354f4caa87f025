"""Have the model describe one target in a scene that needs an attribute, and one that does not."""

import logging

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.lm import LanguageModel
from pipeline.reference import ReferenceStudy
from pipeline.reference.measures.sensitivity import sample, score, trials_of, with_conversations
from pipeline.reference.speaking.pairs import LEAST_ATTRIBUTES, contrast_attributes, generate_pairs
from pipeline.reference.stages.shared import (
    CORPUS,
    CORPUS_DATA,
    PROMPTING,
    domain_of_pairs,
    unused_in_pairs,
    write_scenes,
)

log = logging.getLogger(__name__)


def _check(run: Run[ReferenceStudy]) -> None:
    if run.settings.sensitivity.mode == "score":
        run.lm()  # which refuses a model that gives only text


@stage(
    data=CORPUS_DATA,
    settings=[*CORPUS, *PROMPTING, "sensitivity"],
    writes=["sensitivity.parquet", "sensitivity_objects.parquet"],
    needs="text",
    unused=unused_in_pairs,
    check=_check,
)
def sensitivity(run: Run[ReferenceStudy]) -> None:
    """Test whether the model adapts to the distractors."""
    settings = run.settings
    model = run.model()
    domain = domain_of_pairs(run)
    pairs = generate_pairs(domain, settings.sensitivity.repeats, settings.seed)
    if not pairs:
        log.warning(
            "Context sensitivity is not measured: it takes %d attributes that vary.",
            LEAST_ATTRIBUTES,
        )
    trials = trials_of(pairs, settings.sensitivity, settings.seed)
    trials = with_conversations(trials, settings.conversations, domain, settings.seed)
    notes: dict[str, object] = {
        "pairs": len(pairs),
        "attributes": ", ".join(contrast_attributes(domain)),
    }
    if isinstance(model, LanguageModel) and settings.sensitivity.mode != "sample":
        table = score(model, trials, domain, settings.prompt)
        if len(bounds := table.groupby(["scene", "variant"])["left_out"].first().dropna()):
            notes["not_followed"] = round(float(bounds.mean()), 3)
    else:
        table = sample(model, trials, domain, settings.prompt, settings.sensitivity, settings.seed)
        notes["answers"] = len(table)
        for status in ("false", "unreadable"):
            notes[status] = int((table["status"] == status).sum())
        log.info(
            "Of %(answers)d answers, %(unreadable)d are unreadable "
            "and %(false)d false of the target.",
            notes,
        )
    scenes = [scene for pair in pairs for scene in pair.scenes.values()]
    write_scenes(run, "sensitivity_objects.parquet", scenes, domain, {})
    run.write("sensitivity.parquet", table, {"sensitivity": notes})
