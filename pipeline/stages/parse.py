"""Read the corpus into distinct scenes, and the trials that showed them."""

import logging

from pipeline.reference.tuna import read_corpus
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    corpus = read_corpus(run.data("corpus.path"), run.settings.domain)
    counts = corpus.counts
    left_out = ", ".join(f"{n} {reason.replace('_', ' ')}" for reason, n in counts["left_out"].items() if n)
    log.info(
        "Read %d trials of %d distinct scenes. Left out: %s.", counts["trials"], counts["scenes"], left_out or "none"
    )
    run.write("objects.parquet", corpus.objects, {"corpus": counts})
    run.write("trials.parquet", corpus.trials, {"corpus": counts})
