"""The reference study's chapter of the main report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pipeline.reference.measures.design import Design
from pipeline.reference.measures.profile import OUTCOMES
from pipeline.reference.report import ladder_page, metrics, summary, thesis_figures
from pipeline.reference.report.findings import Findings, Profile, Reference, Sensitivity
from pipeline.reference.scenes import GAME
from pipeline.reference.speakers import RsaSettings
from pipeline.report import figures
from pipeline.report.chapters import Chapter
from pipeline.report.figures import Picture
from pipeline.report.layout import Listing, Section, fill
from pipeline.report.tables import Table, as_csv, label
from pipeline.stats import Estimate

TOP = 5  # utterances shown for each speaker in a game


def chapter(found: Findings) -> Chapter:
    """All that the study adds to the main report."""
    sections: list[Section] = []
    listings, files = [], metrics.plots(found)
    if found.ladder:
        sections += ladder_page.sections(found.ladder)
    if found.sensitivity:
        sections.append(_sensitivity(found.sensitivity))
    if reference := found.reference:
        profile = reference.profile
        sections += _design(profile.design if profile else None)
        sections += [*_profile(profile), *_people(profile), _correlation(reference)]
        listings.append(listing_of_games(_games(reference)))
        if len(own := reference.llm_scores.query("own")):
            own = own.merge(reference.scores[[*GAME, "utterance", "meaning", "prob"]], how="left")
            shown = [*GAME, "target", "utterance", "logprob", "logprob_open", "meaning", "prob"]
            files["tables/own_utterances.csv"] = as_csv(own[shown])
    results = {"score_llm and score_rsa": found.reference, "sensitivity": found.sensitivity}
    return Chapter(
        findings=summary.further(found),
        sections=sections,
        metrics=metrics.headline(found),
        cautions=summary.cautions(found),
        tested_on=summary.data(found),
        units=metrics.units(found),
        verdicts=summary.verdicts(found),
        lead=ladder_page.lead(found.ladder) if found.ladder else None,
        setup=_setup(found.rsa),
        listings=listings,
        files=files,
        topics=["reference"],
        missing=[stages for stages, result in results.items() if not result],
    )


def listing_of_games(games: list[dict[str, Any]]) -> Listing:
    """The games, each with its objects and its likeliest utterances."""
    text = (
        "Each speaker's likeliest utterances in each game, for the model and for RSA. The model's "
        "probabilities count ending there, and are not renormalised."
    )
    entries = fill("games.html", __package__, games=games)
    return Listing("games", "Games", text, "targets, objects and utterances", entries)


def _setup(rsa: RsaSettings) -> str:
    if rsa.speaker == "rsa":
        speaker = f"RSA with alpha {rsa.alpha:g} and cost {rsa.cost}"
    else:
        speaker = f"{label(rsa.speaker)}, in place of RSA"
    return f"The reference speaker is {speaker}, at depth {rsa.depth}."


def _sensitivity(found: Sensitivity) -> Section:
    both = pd.DataFrame({"model": found.model["probability"], "rsa": found.rsa["probability"]})
    figure = figures.intervals(
        {"change in the probability of a mention, needed minus redundant": both}, 0
    )
    table = pd.concat({"model": found.model, "rsa": found.rsa}, names=["speaker"]).reset_index()
    note = "Probability and log-odds are differences. Needed and redundant are the two rates of mention."
    return Section(
        "Context sensitivity",
        "Each pair of scenes has six objects, with the same target and the same words. In one, the listener needs a "
        "certain attribute to find the target, and in the other they do not. Only a speaker who attends to the "
        "distractors can differ.",
        [Picture("sensitivity", "Context sensitivity, by attribute", figure)],
        [Table("sensitivity", "Context sensitivity", note, table)],
    )


def _design(found: Design | None) -> Iterator[Section]:
    if found is None:
        return
    pictures = []
    if len(found.conditions) > 0 and found.conditions["condition"].nunique() <= len(
        figures.COLOURS
    ):
        grid = found.conditions.pivot(index="measure", columns="condition", values="model")
        grid = grid.loc[found.conditions["measure"].unique()].map(
            lambda x: Estimate() if pd.isna(x) else x
        )
        pictures.append(
            Picture(
                "conditions",
                "The model, by condition",
                figures.intervals({"share": grid}, legend=str),
            )
        )
    text = "From each scene's logic utterances. A unit is a distinct scene, or the scenes that are matched with it."
    if len(found.conditions) and found.differences.empty:
        text += " Conditions are compared within units, and no unit has two; a pair column makes such units."
    if found.sensitivity.empty:
        text += " Context sensitivity takes a pair whose scenes share a target, and differ in what it needs; none does."
    needed = "The probability of a mention where the scene needs the attribute, minus that where its match does not."
    among = "Specification and mentions are among true utterances."
    paired = "Condition minus baseline, within the units that have both. The p is the model's, after Holm."
    names = ("condition", "baseline")
    tables = [
        Table("own_pairs", "Context sensitivity on your pairs", needed, found.sensitivity),
        Table("conditions", "By condition", among, found.conditions, names),
        Table(
            "condition_differences",
            "Differences between conditions",
            paired,
            found.differences,
            names,
        ),
    ]
    yield Section("Your design", text, pictures, [table for table in tables if len(table.frame)])


def _profile(found: Profile | None) -> Iterator[Section]:
    if found is None:
        return
    shown = [*OUTCOMES, "overspecified", "underspecified"]
    table = (
        found.summary
        if found.people is None
        else found.summary.assign(people=found.people["people"])
    )
    note = (
        "Coverage is the probability that the candidates hold before normalising. Specification is among true ones."
        + (
            ""
            if found.people is None
            else " People described only the corpus's targets; the next section matches them."
        )
    )
    tables = [Table("profile", "Profile", note, table.reset_index())]
    if len(found.speakers):
        note = (
            "Log-likelihood of the model's choices on held-out scenes, in nats a game; higher is better. "
            "IBR has no cost, so it also predicts a speaker who simply says everything."
        )
        tables.append(
            Table("speakers", "Which speaker predicts the model best?", note, found.speakers)
        )
    yield Section(
        "Profile",
        "Where the model's probability goes among each scene's logic utterances, beside RSA and three controls: a "
        "speaker who sees only length, a literal one, and the same model asked about another target. "
        f"The weight that it gives to being informative, alpha, is {found.alpha:.2f}.",
        [
            Picture(
                "profile",
                "The profile, beside the controls",
                figures.intervals({"share": table.loc[shown]}),
            )
        ],
        tables,
    )


def _people(found: Profile | None) -> Iterator[Section]:
    if found is None or found.people is None:
        return
    source = (
        "a rule reads them. Left out: {unreadable} in which it finds no attribute, and {false} that it finds false."
        if "unreadable" in found.people_counts
        else "the corpus's annotators labelled them. Left out: {use_position} that use position, which the model is "
        "not shown, and {not_annotated} with no annotation."
    )
    text = (
        f"Agreement with the attributes in the corpus's {{descriptions}} descriptions, as {source} People's agreement "
        "with one another is the ceiling for a speaker who varies as they do."
    )
    note = "The model and RSA speak among true utterances."
    table = Table("people", "Agreement with people", note, found.people.reset_index())
    yield Section("People", text.format(**found.people_counts), tables=[table])


def _correlation(found: Reference) -> Section:
    keys = ["meaning", "source", "speaker"]
    by_game = found.summary[[*keys, "pcc", "pcc_sd", "srcc", "srcc_sd", "games", "undefined"]]
    note = "A game is undefined, and left out, where either speaker's scores are constant."
    return Section(
        "Correlation with RSA",
        "The measure of Jian (2024). A high correlation needs no pragmatics, so read each beside its controls.",
        [
            Picture(
                "histograms",
                "The model's correlation in each game",
                thesis_figures.histograms(found.per_game),
            ),
            Picture(
                "scatter", "Every utterance of every game", thesis_figures.scatter(found.scores)
            ),
        ],
        [
            Table("correlation", "Mean over games", note, by_game),
            Table(
                "correlation_pooled",
                "Pooled over games",
                "",
                found.summary[[*keys, "pooled_pcc", "pooled_srcc"]],
            ),
        ],
    )


def _games(found: Reference) -> list[dict[str, Any]]:
    def top(table: pd.DataFrame, column: str) -> dict[Any, list[tuple[str, float]]]:
        best = table.sort_values(column, ascending=False, kind="stable").groupby(GAME).head(TOP)
        return {
            key: list(zip(rows["utterance"], rows[column], strict=True))
            for key, rows in best.groupby(GAME)
        }

    model = top(found.llm_scores.assign(prob=np.exp(found.llm_scores["logprob"])), "prob")
    rsa = top(found.scores[found.scores["meaning"] == found.scores["meaning"].iloc[0]], "prob")
    return [
        {
            "scene": scene,
            "variant": variant,
            "things": things,
            "target": things[found.scenes[scene].index(target_id)],
        }
        | {
            "top": {
                "Model": model[scene, target_id, variant],
                "RSA": rsa.get((scene, target_id, variant), []),
            }
        }
        for scene, target_id, variant in model
        for things in [found.scenes[scene].things]
    ]
