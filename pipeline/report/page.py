"""The report of the main stages."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pipeline.grounding.perplexity import CONTROL
from pipeline.reference.profile import OUTCOMES
from pipeline.reference.scenes import GAME
from pipeline.report import figures, summary, thesis_figures
from pipeline.report.figures import Picture
from pipeline.report.findings import Findings, Grounding, Profile, Reference, Sensitivity
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table, as_csv, label

TOP = 5  # utterances shown for each speaker in a game


def render(found: Findings) -> dict[str, str | bytes]:
    """The main report."""
    sections, games, failures, exports = [], [], [], {}
    if found.sensitivity:
        sections.append(_sensitivity(found.sensitivity))
    if found.reference:
        sections += [*_profile(found.reference.profile), _correlation(found.reference)]
        games = _games(found.reference)
    if found.grounding:
        sections.append(_grounding(found.grounding))
        lost = found.grounding.cases.query("won < 1")
        lost = lost[["case", "phenomenon", "context", "correct", "wrong", "ppl_correct", "ppl_wrong"]]
        failures = lost.assign(phenomenon=lost["phenomenon"].map(label)).to_dict("records")
        exports = {"tables/failed_dialogues.csv": as_csv(lost)}
    rsa = found.rsa
    speaker = f"RSA with alpha {rsa.alpha:g} and cost {rsa.cost}" if rsa.speaker == "rsa" else "IBR, in place of RSA"
    return exports | build(
        sections,
        title=f"How pragmatic is {found.model}?",
        subtitle=f"Tested on {summary.data(found)}. The reference speaker is {speaker}, at depth {rsa.depth}.",
        statements=summary.statements(found),
        cautions=summary.cautions(found),
        games=games,
        failures=failures,
    )


def _sensitivity(found: Sensitivity) -> Section:
    both = pd.DataFrame({"model": found.model["probability"], "rsa": found.rsa["probability"]})
    figure = figures.intervals({"change in the probability of a mention, needed minus redundant": both}, 0)
    table = pd.concat({"model": found.model, "rsa": found.rsa}, names=["speaker"]).reset_index()
    note = "Probability and log-odds are differences. Needed and redundant are the two rates of mention."
    return Section(
        "Context sensitivity",
        "Each pair of scenes has the same target and the same words. In one, the listener needs a certain attribute "
        "to find the target, and in the other they do not. Only a speaker who attends to the distractors can differ.",
        [Picture("sensitivity", "Context sensitivity, by attribute", figure)],
        [Table("sensitivity", "Context sensitivity", note, table)],
    )


def _profile(found: Profile | None) -> Iterator[Section]:
    if found is None:
        return
    shown = [*OUTCOMES, "overspecified", "underspecified"]
    table = found.summary if found.people is None else found.summary.assign(people=found.people["people"])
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
        tables.append(Table("speakers", "Which speaker predicts the model best?", note, found.speakers))
    yield Section(
        "Profile",
        "Where the model's probability goes among each scene's logic utterances, beside RSA and three controls: a "
        "speaker who sees only length, a literal one, and the same model asked about another target. "
        f"The weight that it gives to being informative, alpha, is {found.alpha:.2f}.",
        [Picture("profile", "The profile, beside the controls", figures.intervals({"share": table.loc[shown]}))],
        tables,
    )
    if found.people is not None:
        yield Section(
            "People",
            "Agreement with the attributes in {descriptions} descriptions that people gave, as the corpus's annotators "
            "labelled them. Left out: {use_position} that use position, which the model is not shown, and "
            "{not_annotated} with no annotation. People's agreement with one another is the ceiling for a speaker "
            "who varies as they do.".format(**found.people_counts),
            tables=[
                Table(
                    "people",
                    "Agreement with people",
                    "The model and RSA speak among true utterances.",
                    found.people.reset_index(),
                )
            ],
        )


def _correlation(found: Reference) -> Section:
    keys = ["meaning", "source", "speaker"]
    by_game = found.summary[[*keys, "pcc", "pcc_sd", "srcc", "srcc_sd", "games", "undefined"]]
    note = "A game is undefined, and left out, where either speaker's scores are constant."
    return Section(
        "Correlation with RSA",
        "The measure of Jian (2024). A high correlation needs no pragmatics, so read each beside its controls.",
        [
            Picture("histograms", "The model's correlation in each game", thesis_figures.histograms(found.per_game)),
            Picture("scatter", "Every utterance of every game", thesis_figures.scatter(found.scores)),
        ],
        [
            Table("correlation", "Mean over games", note, by_game),
            Table("correlation_pooled", "Pooled over games", "", found.summary[[*keys, "pooled_pcc", "pooled_srcc"]]),
        ],
    )


def _grounding(found: Grounding) -> Section:
    note = "A tie is half. A model that ignores the context wins exactly half of twins, and never both."
    figure = figures.intervals({"share of cases won": found.summary[["won", "won_no_context"]]}, 0.5)
    control = "The same responses after only their speaker's tag. The margin is in nats a token, wrong minus correct."
    return Section(
        "Conversational grounding",
        "The test of Mohapatra et al. (2024): a case is won if the correct response has the lower perplexity.",
        [Picture("grounding", "Cases won, by phenomenon", figure)],
        [
            Table("grounding", "Grounding", note, found.summary.drop(columns=CONTROL).reset_index()),
            Table(
                "grounding_control", "What the context adds", control, found.summary[["won", *CONTROL]].reset_index()
            ),
        ],
    )


def _games(found: Reference) -> list[dict[str, Any]]:
    def top(table: pd.DataFrame, column: str) -> dict[Any, list[tuple[str, float]]]:
        best = table.sort_values(column, ascending=False, kind="stable").groupby(GAME).head(TOP)
        return {key: list(zip(rows["utterance"], rows[column], strict=True)) for key, rows in best.groupby(GAME)}

    model = top(found.llm_scores.assign(prob=np.exp(found.llm_scores["logprob"])), "prob")
    rsa = top(found.scores[found.scores["meaning"] == found.scores["meaning"].iloc[0]], "prob")
    return [
        {"scene": scene, "variant": variant, "things": things, "target": things[found.scenes[scene].index(target_id)]}
        | {"top": {"Model": model[scene, target_id, variant], "RSA": rsa.get((scene, target_id, variant), [])}}
        for scene, target_id, variant in model
        for things in [found.scenes[scene].things]
    ]
