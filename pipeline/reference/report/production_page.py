"""The main report's chapter on production experiments."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from pipeline.reference.production import answers as people
from pipeline.reference.report.production_figure import mention_rates
from pipeline.reference.report.production_findings import (
    WHOSE,
    Production,
    estimate_in,
    parameters_in,
)
from pipeline.report.chapters import Chapter
from pipeline.report.figures import Picture
from pipeline.report.layout import Section
from pipeline.report.tables import Table, label


def chapter(results: Sequence[Production], answers: pd.DataFrame) -> Chapter:
    """The findings, figure and tables of each experiment, and the answers that were not read."""
    sections: list[Section] = []
    for number, result in enumerate(results, start=1):
        # A file's name takes the experiment's own only if that is plain.
        suffix = result.name if re.fullmatch("[a-z0-9]{0,20}", result.name) else f"no_{number}"
        suffix = suffix and f"_{suffix}"
        if result.comparison.experiment.compared:
            sections.append(_side_by_side(result, suffix))
        if len(result.fits):
            sections.append(_speakers(result, suffix))
    cautions = [caution for result in results for caution in result.cautions()]
    doubtful = answers[~answers["status"].isin(["coded", "read"]) | answers["unread"].notna()]
    if len(doubtful):
        sections.append(_doubtful(doubtful, answers))
    if unread := answers["unread"].count():
        cautions.append(f"Answers with unknown words: {unread:,}. tables/unread.csv lists them.")
    if len(answers) and not any(len(result.fits) for result in results):
        cautions.append("No speakers are fitted to people's answers. For that, add fit to stages.")
    counts = people.counts_of(answers)
    tested_on = f"{counts['answers']:,} answers from {counts['participants']:,} participants"
    return Chapter(
        findings={k: text for result in results for k, text in result.statements().items()},
        sections=sections,
        metrics={"production": {result.name or "all": result.metrics() for result in results}},
        cautions=cautions,
        tested_on=[tested_on] if len(answers) else [],
        topics=["reference"],
    )


def _side_by_side(result: Production, suffix: str) -> Section:
    comparison, experiment = result.comparison, result.comparison.experiment
    rates = comparison.rates()
    text = "Conditions go by which attributes are needed."
    if experiment.factors:
        text = f"The conditions come from: {', '.join(experiment.factors)}."
    text += " To choose them, set responses.conditions."
    if experiment.has_people:
        text += " The intervals cover participants and items both."
    if result.coverage:
        text += (
            f" The model played {len(result.coverage):,} of the {len(experiment.games):,} games, "
            "and its rates are shares of its true descriptions."
        )
    if len(result.fits):
        text += f" The other speakers are fitted to {WHOSE[result.fits['of'].iloc[0]]}."
    title = "How often each attribute is mentioned"
    picture = Picture(f"mentions{suffix}", title, mention_rates(rates, list(comparison.mentioned)))
    verbatim = ("condition", "attribute")
    tables = [Table(f"mentions{suffix}", title, "", rates, verbatim, folded=True)]
    if result.agreements:
        tables.insert(0, _agreement(result, suffix))
    return Section(result.titled("mentions, side by side"), text, [picture], tables)


def _agreement(result: Production, suffix: str) -> Table:
    redundant = result.agreements["redundant"]
    rows = [
        {
            "speaker": "split_half_ceiling" if speaker == "ceiling" else speaker,
            **vars(agreement),
            "redundant_correlation": redundant[speaker].correlation,
            "redundant_error": redundant[speaker].error,
        }
        for speaker, agreement in result.agreements["all"].items()
    ]
    note = (
        "Each pair of a condition and an attribute is one point, and the error is the root mean "
        "square of the differences. The last two columns count only attributes that are not "
        "needed, which is the harder test. The fitted speakers have seen these answers."
    )
    return Table(f"agreement{suffix}", "Agreement with people", note, pd.DataFrame(rows))


def _speakers(result: Production, suffix: str) -> Section:
    fits = result.fits.to_dict("records")
    rows = [
        {
            "fitted_to": fit["of"],
            "speaker": fit["speaker"],
            "standing": fit["standing"],
            "parameters": fit["parameters"],
            "loglik": estimate_in(fit, "loglik"),
            "loglik_held_out": estimate_in(fit, "loglik_held_out"),
            "behind": estimate_in(fit, "behind"),
        }
        for fit in fits
    ]
    note = (
        "The last column is the distance to the highest held-out value. A speaker is tied if the "
        "interval of that distance reaches 0."
    )
    table = Table(f"fits{suffix}", "Fitted speakers", note, pd.DataFrame(rows))
    estimates = pd.DataFrame(
        {"fitted_to": fit["of"], "speaker": fit["speaker"], "parameter": name, "estimate": value}
        for fit in fits
        for name, value in parameters_in(fit).items()
    )
    parameters = Table(
        f"parameters{suffix}",
        "Their parameters",
        "An interval that ends where the parameter's range ends says that the data set no limit.",
        estimates,
        verbatim=("parameter",),
        folded=True,
    )
    text = "Each speaker is fitted by maximum likelihood to the attributes that were mentioned. "
    tables = [table, parameters] if len(estimates) else [table]
    return Section(result.titled("fitted speakers"), text + " ".join(_remarks(fits)), [], tables)


def _remarks(fits: Sequence[dict[Any, Any]]) -> Iterator[str]:
    for fit in fits:
        where = f"For {WHOSE[fit['of']]} under {label(fit['speaker'])}"
        if fit["trade_offs"] and fit["standing"] != "behind":
            yield f"{where}, the data cannot separate {fit['trade_offs']}."
        if fit["order"] and fit["standing"] != "behind":
            yield f"{where}, the order is {fit['order']}."


def _doubtful(doubtful: pd.DataFrame, answers: pd.DataFrame) -> Section:
    columns = ["row", "participant", "description", "status", "unread"]
    frame = doubtful[columns].dropna(axis=1, how="all").fillna("")
    note = (
        "An answer with the status `read` counts, without its unknown words. So does a `loose` "
        "one, which has a value that no object of its scene has, such as pink for purple."
    )
    table = Table("unread", "Answers to look at", note, frame, tuple(columns), folded=True)
    text = (
        f"{people.in_words(answers)} To have an unknown word read, give it as a synonym in your "
        "domain file, and run the command again."
    )
    return Section("Answers that were not read in full", text, [], [table])
