"""Read the corpus into distinct scenes, the trials that showed them, and people's answers."""

import logging

from pipeline.harness.declarations import stage
from pipeline.harness.paths import under_dvc
from pipeline.harness.run import Run
from pipeline.io.answers import ANSWERED_BY, note_of_tests
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.overview import (
    how_it_was_read,
    warn_of_idle_prior,
    warn_of_unread_descriptions,
)
from pipeline.reference.production import answers
from pipeline.reference.scenes import FACTOR
from pipeline.reference.stages.shared import CORPUS, CORPUS_DATA, corpus_and_answers, write_scenes

log = logging.getLogger(__name__)

_BY = FACTOR + ANSWERED_BY


@stage(
    data=CORPUS_DATA,
    settings=CORPUS,
    validates=["rsa.prior", "responses.conditions"],
    writes=["objects.parquet", "trials.parquet", "responses.parquet"],
)
def parse(run: Run[ReferenceStudy]) -> None:
    """Read the scenes, and people's answers."""
    settings = run.settings
    corpus, responses = corpus_and_answers(run)
    settings.rsa.check_prior(corpus.domain)
    warn_of_idle_prior(corpus, settings.rsa.prior or ())
    log.info("Read %s. Attributes: %s.", corpus.summary, ", ".join(corpus.domain.attributes))
    log.info("\n".join(how_it_was_read(corpus)))
    warn_of_unread_descriptions(corpus)
    write_scenes(run, "objects.parquet", corpus.scenes, corpus.domain, {"corpus": corpus.counts})
    run.write("trials.parquet", corpus.trials, {"corpus": corpus.counts})
    if len(responses):
        log.info("Read %s", answers.in_words(responses))
    if len(responses) or under_dvc():  # DVC requires every output that a stage declares
        notes = {"responses": answers.counts_of(responses)} | note_of_tests(responses.get(_BY, ()))
        run.write("responses.parquet", responses, notes)
