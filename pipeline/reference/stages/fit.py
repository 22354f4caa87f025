"""Fit speakers to people's answers, and to the model's."""

import logging
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.fitting import fits
from pipeline.reference.fitting.games import Games
from pipeline.reference.fitting.likelihood import Choices
from pipeline.reference.fitting.norms import degen_norms, read_norms
from pipeline.reference.production.model import mention_rates
from pipeline.reference.stages.shared import read_experiments, read_sayings

log = logging.getLogger(__name__)


def _check(run: Run[ReferenceStudy]) -> None:
    fits.check_names(run.settings.fit.speakers or ())


@stage(
    data=["corpus.path", "fit.typicality", "fit.costs"],
    settings=["fit.speakers", "fit.folds", "seed", "encoding"],
    reads=["objects.parquet", "trials.parquet"],
    may_read=["responses.parquet", "descriptions.parquet", "llm_scores.parquet"],
    writes=["fits.parquet", "predictions.parquet"],
    plugins="speaker",
    check=_check,
)
def fit(run: Run[ReferenceStudy]) -> None:
    """Fit speakers to people's answers, and to the model's."""
    settings = run.settings
    rows: list[dict[str, Any]] = []
    predictions: list[pd.DataFrame] = []
    for of, games, choices in _choices(run):
        where = f" in experiment {games.experiment.name}" if games.experiment.name else ""
        log.info("Fitting speakers to %d choices of %s%s.", len(choices.game), of, where)
        names, folds = settings.fit.speakers, settings.fit.folds
        fitted = fits.fit_speakers(games, choices, names, folds, settings.seed)
        new_rows, new_predictions = fits.tables(of, games, choices, fitted)
        rows += new_rows
        predictions += new_predictions
    if not rows and settings.fit.speakers == ["typicality"]:
        problem = "fit.speakers names only typicality, which needs norms."
        raise UserError(problem, "Set fit.typicality to a table of them.")
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(fits.FIT + [k for x in rows for k in x])))
    run.write("fits.parquet", table)
    empty = pd.DataFrame(columns=fits.PREDICTION)
    run.write("predictions.parquet", pd.concat(predictions or [empty], ignore_index=True))


def _choices(run: Run[ReferenceStudy]) -> Iterator[tuple[str, Games, Choices]]:
    """Whose choices there are to fit in each experiment, and what they are."""
    experiments = read_experiments(run, conditions=None)
    domain, sayings = experiments[0].domain, read_sayings(run, experiments[0])
    if not experiments[0].has_people and not sayings:
        raise UserError(
            f"There is nothing to fit: responses.path has no rows, and {run.folder} holds no "
            "logic utterances that a model has scored.",
            "Set responses.path to people's answers, or add describe to stages.",
        )
    own_norms = read_norms(run.data("fit.typicality"), run.data("fit.costs"), domain)
    for experiment in experiments:
        norms = own_norms.or_else(degen_norms(run.data("corpus.path"), experiment.name, domain))
        if not experiment.compared:
            log.warning("No attribute tells a target from a distractor, so no speaker is fitted.")
            continue
        if experiment.has_people:
            yield "people", *fits.of_people(experiment, norms)
        if len(mention_rates(sayings, experiment)):
            yield "model", *fits.of_model(experiment, sayings, norms)
