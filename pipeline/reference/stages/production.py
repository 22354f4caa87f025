"""The main report's chapter on production experiments, and the tidy table."""

from typing import TYPE_CHECKING

import pandas as pd

from pipeline.harness.declarations import chapter
from pipeline.harness.run import Run
from pipeline.io.files import write
from pipeline.reference import ReferenceStudy
from pipeline.reference.fitting.fits import FIT, PREDICTION
from pipeline.reference.production.comparison import Comparison
from pipeline.reference.production.design import Experiment
from pipeline.reference.production.model import Sayings, mention_rates
from pipeline.reference.production.tidy import tidy_table
from pipeline.reference.stages import shared

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

_CHOICES = ("responses.parquet", "descriptions.parquet", "llm_scores.parquet")
_FITS = ("fits.parquet", "predictions.parquet")


@chapter(
    reads=[],
    may_read=["objects.parquet", "trials.parquet", *_CHOICES, *_FITS],
    writes=["tidy.parquet", "tidy.csv"],
    shows=["responses.conditions", "seed"],
)
def production_chapter(run: Run[ReferenceStudy]) -> "Chapter":
    """People, the model and the fitted speakers, side by side."""
    from pipeline.reference.report import production_page
    from pipeline.reference.report.production_findings import Production
    from pipeline.report.chapters import Chapter
    from pipeline.report.tables import as_csv

    no_fits = [pd.DataFrame(columns=FIT), pd.DataFrame(columns=PREDICTION)]
    fits, predictions = list(shared.fresh_tables(run, _FITS)) or no_fits
    results = []
    if any(map(run.has_rows, _CHOICES)):
        experiments = shared.read_experiments(run, run.settings.responses.conditions)
        sayings = shared.read_sayings(run, experiments[0])
        for experiment in experiments:
            comparison = Comparison(experiment, _predicted(experiment, sayings, predictions))
            coverage = [sum(sayings[x].values()) for x in experiment.games if x in sayings]
            own_fits = fits[fits["experiment"] == experiment.name]
            results.append(Production(comparison, own_fits, coverage, run.settings.seed))
    tidy = tidy_table([result.comparison for result in results])
    run.write("tidy.parquet", tidy)
    write(run.out / "tidy.csv", as_csv(tidy))
    answers = shared.read_answers(run)
    if results and (len(answers) or len(fits) or "descriptions.parquet" in run.stamps):
        return production_page.chapter(results, answers)
    return Chapter()


def _predicted(
    experiment: Experiment, sayings: Sayings, predictions: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The model's rates, and those of the speakers that are fitted to people or else to it."""
    rates = mention_rates(sayings, experiment)
    predicted = {"model": rates} if len(rates) else {}
    is_shown = predictions["of"] == ("people" if experiment.has_people else "model")
    shown = predictions[is_shown & (predictions["experiment"] == experiment.name)]
    for speaker, rows in shown.groupby("speaker", sort=False):
        games = ["scene", "target_id"]
        predicted[str(speaker)] = rows.pivot(index=games, columns="attribute", values="prob")
    return predicted
