"""Ask for descriptions of scenes from easy to hard, with and without examples that follow need."""

import logging

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.ladder import speakers
from pipeline.reference.ladder.rungs import versions
from pipeline.reference.ladder.trials import trials_of
from pipeline.reference.stages.shared import (
    CORPUS,
    CORPUS_DATA,
    PROMPTING,
    domain_of_pairs,
    unused_in_pairs,
)

log = logging.getLogger(__name__)

_LADDER_KEYS = ("rungs", "pairs", "examples", "samples", "listener", "listener_weight")


def _check(run: Run[ReferenceStudy]) -> None:
    settings = run.settings
    wordings = settings.conversations.among(settings.sensitivity.wordings)
    if wordings and settings.model.driver.gives == "text" and not settings.ladder.samples:
        raise UserError(
            "A chat server is measured by its samples, and ladder.samples is 0.", "Raise it."
        )


@stage(
    data=CORPUS_DATA,
    settings=[
        *CORPUS,
        *PROMPTING,
        "sensitivity.wordings",
        *(f"ladder.{key}" for key in _LADDER_KEYS),
    ],
    writes="ladder.parquet",
    needs="text",
    unused=unused_in_pairs,
    check=_check,
)
def ladder(run: Run[ReferenceStudy]) -> None:
    """Test whether the model adapts on scenes from easy to hard."""
    settings = run.settings
    domain = domain_of_pairs(run)
    wordings = settings.conversations.among(settings.sensitivity.wordings)
    if not wordings:
        log.info(
            "The ladder has nothing to ask, "
            "since sensitivity.wordings names none of conf/conversations/."
        )
    elif lacking := [rung for rung in settings.ladder.rungs if not versions(rung, domain)]:
        log.warning(
            "The domain has too few attributes that vary for these rungs: %s.", ", ".join(lacking)
        )
    trials = trials_of(domain, settings.conversations, wordings, settings.ladder, settings.seed)
    table = speakers.measure(
        run.model(), trials, domain, settings.prompt, settings.ladder, settings.seed
    )
    notes = {
        "pairs": table["pair"].nunique(),
        "wordings": ", ".join(wordings),
        "listener": settings.ladder.listener,
    }
    run.write("ladder.parquet", table, {"ladder": notes} if trials else {})
