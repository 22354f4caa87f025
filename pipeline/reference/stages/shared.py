"""What the stages of the reference study share: groups of settings, and their stored scenes."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.domain import Domain
from pipeline.reference.production import answers, model
from pipeline.reference.production.design import Experiment, experiments_of
from pipeline.reference.scenes import Corpus, Scene, from_table, to_table
from pipeline.reference.speaking.pairs import pair_domain

CORPUS_DATA = ("corpus.path", "responses.path")  # the answers tell factors from attributes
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
    said = answers.descriptions_in(answers.read_rows(run.data("responses.path")))
    return pair_domain(settings.domain, run.data("corpus.path"), settings.corpus.attributes, said)


def corpus_and_answers(run: Run[ReferenceStudy]) -> tuple[Corpus, pd.DataFrame]:
    """The user's scenes and people's answers, with a warning of any that cannot be read."""
    settings, rows = run.settings, answers.read_rows(run.data("responses.path"))
    said = answers.descriptions_in(rows)
    corpus = read_corpus(run.data("corpus.path"), settings.domain, settings.corpus.attributes, said)
    table = answers.answers_of(rows, corpus)
    answers.warn_of_unread(table)
    scenes = {scene.id: scene for scene in corpus.scenes}
    if settings.responses.conditions:  # refuse an unknown factor now
        experiments_of(scenes, corpus.domain, corpus.trials, table, settings.responses.conditions)
    return corpus, table


def read_experiments(run: Run[ReferenceStudy], conditions: list[str] | None) -> list[Experiment]:
    """The experiments in the tables that `parse` wrote, with conditions from these factors."""
    scenes, domain = read_scenes(run)
    trials, table = run.read("trials.parquet"), read_answers(run)
    return experiments_of(scenes, domain, trials, table, conditions)


def read_answers(run: Run[ReferenceStudy]) -> pd.DataFrame:
    """People's answers, of which there may be no table."""
    has_answers = run.has_rows("responses.parquet")
    return run.read("responses.parquet") if has_answers else answers.as_table([])


def read_sayings(run: Run[ReferenceStudy], experiment: Experiment) -> model.Sayings:
    """What the model says of each target, from the stage `describe` or else from `score_llm`."""
    table = next(fresh_tables(run, ["descriptions.parquet"]), None)
    if table is None and run.has("llm_scores.parquet"):
        scores = run.read("llm_scores.parquet")
        table = model.from_scores(scores, experiment.scenes, experiment.domain)
    return {} if table is None else model.sayings_of(table)


def fresh_tables(run: Run[ReferenceStudy], files: Iterable[str]) -> Iterator[pd.DataFrame]:
    """Those of some tables that have rows and are not stale.

    A stale table is no error, since a command with the stages of version 0.1.0 does not remake it.
    """
    for file in filter(run.has_rows, files):
        if (table := run.read_if_fresh(file)) is not None:
            yield table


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
