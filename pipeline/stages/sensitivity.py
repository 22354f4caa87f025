"""Have the model describe the same target in scenes that need an attribute, and in scenes that do not."""

import logging

from pipeline.lm import LanguageModel
from pipeline.reference import sensitivity
from pipeline.reference.pairs import LEAST_ATTRIBUTES, generate_pairs
from pipeline.reference.scenes import to_table
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    settings, own, model = run.settings, run.settings.sensitivity, run.model()
    pairs = generate_pairs(settings.domain, own.repeats, settings.seed)
    if not pairs:
        log.warning("Context sensitivity is not measured: it takes %d attributes that vary.", LEAST_ATTRIBUTES)
    trials = sensitivity.trials_of(pairs, own, settings.seed)
    notes = {"pairs": len(pairs)}
    if isinstance(model, LanguageModel) and own.mode != "sample":
        table = sensitivity.score(model, trials, settings.domain, settings.prompt)
    else:
        table = sensitivity.sample(model, trials, settings.domain, settings.prompt, own, settings.seed)
        notes |= {"answers": len(table), **{s: int((table["status"] == s).sum()) for s in ("false", "unreadable")}}
        log.info("Of %(answers)d answers, %(unreadable)d are unreadable and %(false)d false of the target.", notes)
    scenes = [scene for pair in pairs for scene in pair.scenes.values()]
    run.write("sensitivity_objects.parquet", to_table(scenes, settings.domain))
    run.write("sensitivity.parquet", table, {"sensitivity": notes})
