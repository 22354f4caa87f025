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
    listings = []
    files = metrics.plots(found)
    if found.ladder:
        sections += ladder_page.sections(found.ladder)
    if found.sensitivity:
        sections.append(_sensitivity(found.sensitivity))
    if reference := found.reference:
        if reference.profile:
            sections += _sections_of_profile(reference.profile)
        sections.append(_correlation(reference))
        listings.append(listing_of_games(_games(reference)))
        files |= _own_utterances(reference)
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
        setup=_setup(found.rsa) if found.reference or found.sensitivity or found.ladder else "",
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


def _own_utterances(reference: Reference) -> dict[str, str]:
    """A CSV file of the scores of the user's own utterances, by its path, if there are any."""
    utterances = reference.llm_scores.query("own")
    if utterances.empty:
        return {}
    rsa_scores = reference.scores[[*GAME, "utterance", "meaning", "prob"]]
    table = utterances.merge(rsa_scores, how="left")
    shown = [*GAME, "target", "utterance", "logprob", "logprob_open", "meaning", "prob"]
    return {"tables/own_utterances.csv": as_csv(table[shown])}


def _sensitivity(sensitivity: Sensitivity) -> Section:
    speakers = {"model": sensitivity.model, "rsa": sensitivity.rsa}
    effects = pd.DataFrame({name: table["probability"] for name, table in speakers.items()})
    axis = "change in the probability of a mention, needed minus redundant"
    figure = figures.intervals({axis: effects}, 0)
    table = pd.concat(speakers, names=["speaker"]).reset_index()
    note = (
        "Probability and log-odds are differences. "
        "Needed and redundant are the two rates of mention."
    )
    return Section(
        "Context sensitivity",
        "Each pair of scenes has six objects, with the same target and the same words. In one, the "
        "listener needs a certain attribute to find the target, and in the other they do not. Only "
        "a speaker who attends to the distractors can differ.",
        [Picture("sensitivity", "Context sensitivity, by attribute", figure)],
        [Table("sensitivity", "Context sensitivity", note, table)],
    )


def _sections_of_profile(profile: Profile) -> Iterator[Section]:
    if profile.design:
        yield _design(profile.design)
    yield _profile(profile)
    if profile.people is not None:
        yield _people(profile.people, profile.people_counts)


def _design(design: Design) -> Section:
    text = (
        "From each scene's logic utterances. "
        "A unit is a distinct scene, or the scenes that are matched with it."
    )
    if len(design.conditions) and design.differences.empty:
        text += (
            " Conditions are compared within units, and no unit has two; "
            "a pair column makes such units."
        )
    if design.sensitivity.empty:
        text += (
            " Context sensitivity takes a pair whose scenes share a target, "
            "and differ in what it needs; none does."
        )
    tables = [
        Table(
            "own_pairs",
            "Context sensitivity on your pairs",
            "The probability of a mention where the scene needs the attribute, "
            "minus that where its match does not.",
            design.sensitivity,
        ),
        Table(
            "conditions",
            "By condition",
            "Specification and mentions are among true utterances.",
            design.conditions,
            verbatim=("condition", "baseline"),
        ),
        Table(
            "condition_differences",
            "Differences between conditions",
            "Condition minus baseline, within the units that have both. "
            "The p is the model's, after Holm.",
            design.differences,
            verbatim=("condition", "baseline"),
        ),
    ]
    pictures = _pictures_of_conditions(design.conditions)
    return Section("Your design", text, pictures, [table for table in tables if len(table.frame)])


def _pictures_of_conditions(conditions: pd.DataFrame) -> list[Picture]:
    """The model's measures by condition, if there are conditions and a colour for each."""
    if conditions.empty or conditions["condition"].nunique() > len(figures.COLOURS):
        return []
    grid = conditions.pivot(index="measure", columns="condition", values="model")
    grid = grid.loc[conditions["measure"].unique()]  # since `pivot` sorts the measures
    grid = grid.map(lambda cell: Estimate() if pd.isna(cell) else cell)
    figure = figures.intervals({"share": grid}, legend=str)
    return [Picture("conditions", "The model, by condition", figure)]


def _profile(profile: Profile) -> Section:
    table = profile.summary
    note = (
        "Coverage is the probability that the candidates hold before normalising. "
        "Specification is among true ones."
    )
    if profile.people is not None:
        table = table.assign(people=profile.people["people"])
        note += " People described only the corpus's targets; the next section matches them."
    tables = [Table("profile", "Profile", note, table.reset_index())]
    if len(profile.speakers):
        note = (
            "Log-likelihood of the model's choices on held-out scenes, in nats a game; higher is "
            "better. IBR has no cost, so it also predicts a speaker who simply says everything. "
            "Alpha is fitted from 0 to 16, and at 0 all depths tie with the literal speaker. This "
            "alpha weighs cost and informativeness together, so it differs from the one above."
        )
        title = "Which speaker predicts the model best?"
        tables.append(Table("speakers", title, note, profile.speakers))
    figure = figures.intervals({"share": table.loc[[*OUTCOMES, "overspecified", "underspecified"]]})
    return Section(
        "Profile",
        "Where the model's probability goes among each scene's logic utterances, beside RSA and "
        "three controls: a speaker who sees only length, a literal one, and the same model asked "
        "about another target. "
        f"The weight that it gives to being informative, alpha, is {profile.alpha:.2f}.",
        [Picture("profile", "The profile, beside the controls", figure)],
        tables,
    )


def _people(agreement: pd.DataFrame, counts: dict[str, int]) -> Section:
    if "unreadable" in counts:
        source = (
            f"a rule reads them. Left out: {counts['unreadable']} in which it finds no attribute, "
            f"and {counts['false']} that it finds false."
        )
    else:
        source = (
            f"the corpus's annotators labelled them. Left out: {counts['use_position']} that use "
            f"position, which the model is not shown, and {counts['not_annotated']} with no "
            "annotation."
        )
    text = (
        f"Agreement with the attributes in the corpus's {counts['descriptions']} descriptions, as "
        f"{source} People's agreement with one another is the ceiling for a speaker who varies as "
        "they do."
    )
    note = "The model and RSA speak among true utterances."
    table = Table("people", "Agreement with people", note, agreement.reset_index())
    return Section("People", text, tables=[table])


def _correlation(reference: Reference) -> Section:
    keys = ["meaning", "source", "speaker"]
    by_game = reference.summary[[*keys, "pcc", "pcc_sd", "srcc", "srcc_sd", "games", "undefined"]]
    pooled = reference.summary[[*keys, "pooled_pcc", "pooled_srcc"]]
    histograms = thesis_figures.histograms(reference.per_game)
    scatter = thesis_figures.scatter(reference.scores)
    note = "A game is undefined, and left out, where either speaker's scores are constant."
    return Section(
        "Correlation with RSA",
        "The measure of Jian (2024). "
        "A high correlation needs no pragmatics, so read each beside its controls.",
        [
            Picture("histograms", "The model's correlation in each game", histograms),
            Picture("scatter", "Every utterance of every game", scatter),
        ],
        [
            Table("correlation", "Mean over games", note, by_game),
            Table("correlation_pooled", "Pooled over games", "", pooled),
        ],
    )


def _games(reference: Reference) -> list[dict[str, Any]]:
    """What games.html shows of each game. RSA speaks under the first meaning function."""
    llm_scores, scores = reference.llm_scores, reference.scores
    of_model = _likeliest(llm_scores.assign(prob=np.exp(llm_scores["logprob"])))
    of_rsa = _likeliest(scores[scores["meaning"] == scores["meaning"].iloc[0]])
    games = []
    for game in of_model:
        scene_id, target_id, variant = game
        scene = reference.scenes[scene_id]
        games.append(
            {
                "scene": scene_id,
                "variant": variant,
                "things": scene.things,
                "target": scene.things[scene.index(target_id)],
                "top": {"Model": of_model[game], "RSA": of_rsa.get(game, [])},
            }
        )
    return games


def _likeliest(scores: pd.DataFrame) -> dict[Any, list[tuple[str, float]]]:
    """The `TOP` likeliest utterances of each game, with their probabilities."""
    top = scores.sort_values("prob", ascending=False, kind="stable").groupby(GAME).head(TOP)
    return {
        game: list(zip(rows["utterance"], rows["prob"], strict=True))
        for game, rows in top.groupby(GAME)
    }
