"""What the stages of the reference study share: groups of settings, and their stored scenes."""

from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, from_table, to_table
from pipeline.reference.speaking.pairs import pair_domain

CORPUS = ("corpus.attributes", "encoding", "domain")  # how the corpus is read
PROMPTING = ("domain", "prompt", "conversations", "model", "seed")  # how the model is asked
VARIANTS = ("utterances.wordings", "utterances.orders")  # in which forms each game is played
MEANING = ("domain", "prompt", "judge", "rsa.meanings", "rsa.rule", "rsa.threshold")
SPEAKER = ("rsa.speaker", "rsa.alpha", "rsa.depth", "rsa.cost", "rsa.prior")


def unused_in_games(settings: ReferenceStudy) -> Iterator[str]:
    """`conversations` does not matter if the corpus's games are all in other wordings."""
    if not settings.conversations.among(settings.utterances.wordings):
        yield "conversations"


def unused_in_pairs(settings: ReferenceStudy) -> Iterator[str]:
    """`conversations` does not matter if the generated pairs are all in other wordings."""
    if not settings.conversations.among(settings.sensitivity.wordings):
        yield "conversations"


def unused_in_meanings(settings: ReferenceStudy) -> Iterator[str]:
    """The judge does not matter if only the rule gives meanings."""
    if "prompt" not in settings.rsa.meanings:
        yield "judge"


def domain_of_pairs(run: Run[ReferenceStudy]) -> Domain:
    """The domain from which a run generates its pairs of scenes."""
    settings = run.settings
    return pair_domain(settings.domain, run.data("corpus.path"), settings.corpus.attributes)


def write_scenes(
    run: Run[ReferenceStudy],
    file: str,
    scenes: Iterable[Scene],
    domain: Domain,
    notes: dict[str, Any],
) -> None:
    """Write scenes as a table, and keep their domain in the table's stamp.

    A user's table of scenes adds its own attributes and values to the chosen domain, so later
    stages cannot take the domain from the settings.
    """
    run.write(file, to_table(scenes, domain), notes, legend=domain.model_dump_json())


def read_scenes(
    run: Run[ReferenceStudy], file: str = "objects.parquet"
) -> tuple[dict[str, Scene], Domain]:
    """What `write_scenes` wrote: the scenes by id, and their domain."""
    objects = run.read(file)
    domain = Domain.model_validate_json(run.stamps[file].legend)
    return from_table(objects, domain), domain
