"""Read the corpus into distinct scenes, and the trials that showed them."""

import logging

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.overview import (
    how_it_was_read,
    warn_of_idle_prior,
    warn_of_unread_descriptions,
)
from pipeline.reference.stages.shared import CORPUS, write_scenes

log = logging.getLogger(__name__)


@stage(
    data="corpus.path",
    settings=CORPUS,
    validates="rsa.prior",
    writes=["objects.parquet", "trials.parquet"],
)
def parse(run: Run[ReferenceStudy]) -> None:
    """Read the scenes."""
    settings = run.settings
    corpus = read_corpus(run.data("corpus.path"), settings.domain, settings.corpus.attributes)
    settings.rsa.check_prior(corpus.domain)
    warn_of_idle_prior(corpus, settings.rsa.prior or ())
    log.info("Read %s. Attributes: %s.", corpus.summary, ", ".join(corpus.domain.attributes))
    log.info("\n".join(how_it_was_read(corpus)))
    warn_of_unread_descriptions(corpus)
    write_scenes(run, "objects.parquet", corpus.scenes, corpus.domain, {"corpus": corpus.counts})
    run.write("trials.parquet", corpus.trials, {"corpus": corpus.counts})
