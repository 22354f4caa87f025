"""Train one speaker to follow need and one to ignore it, and see if the ladder tells them apart."""

import logging

import pandas as pd

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.ladder.calibration import FOLLOWS_NEED, lessons, measure, train
from pipeline.reference.ladder.rungs import RUNGS, contrasts, versions
from pipeline.reference.stages.shared import CORPUS, CORPUS_DATA, PROMPTING, domain_of_pairs
from pipeline.train.plan import check_target

log = logging.getLogger(__name__)


def _check(run: Run[ReferenceStudy]) -> None:
    for adapter in FOLLOWS_NEED:
        check_target(run.settings.model, run.folder / adapter)


@stage(
    data=CORPUS_DATA,
    settings=[*CORPUS, *PROMPTING, "calibration", "ladder.rungs", "ladder.pairs"],
    writes=[*FOLLOWS_NEED, "calibration.parquet"],
    needs="weights",
    check=_check,
)
def calibration(run: Run[ReferenceStudy]) -> None:
    """Put an adapter that follows need, and one that ignores need, on the ladder."""
    settings = run.settings
    lm = run.lm()
    domain = domain_of_pairs(run)
    vocabulary = settings.conversations.vocabulary_for(domain)
    wording = settings.conversations.calibration
    rungs = [rung for rung in RUNGS if rung in settings.ladder.rungs]
    tests = [
        contrast
        for rung in rungs
        for matched in versions(rung, domain)
        for contrast in contrasts(rung, matched, domain, settings.ladder.pairs, settings.seed)
    ]
    if not tests:
        raise UserError(
            "The calibration has no scenes to test on.", "Set ladder.rungs, or use a larger domain."
        )
    lm.close()
    training = settings.calibration
    tables = []
    for name, follows_need in FOLLOWS_NEED.items():
        log.info("Training %s.", name)
        taught = lessons(vocabulary, wording, training.pairs, follows_need, settings.seed)
        counts = train(lm, taught, settings.prompt, training, run.job(), run.out / name)
        adapted = run.adapted(run.out / name)
        tables.append(measure(name, adapted, tests, wording, domain, settings.prompt))
        adapted.close()
    run.write("calibration.parquet", pd.concat(tables, ignore_index=True), {"calibration": counts})
