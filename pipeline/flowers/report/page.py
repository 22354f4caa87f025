"""The flowers study's report."""

from collections.abc import Iterator

import pandas as pd

from pipeline.flowers import humans
from pipeline.flowers.report import figures
from pipeline.flowers.report.findings import Study
from pipeline.report.figures import Picture
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table, label


def render(study: Study) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    game = study.game
    return build(
        list(_sections(study)),
        title="The flowers game",
        subtitle=f"The game of Mankewitz et al. (2021), with {game.players} players and {game.flowers} flowers. "
        f"Random choice earns {game.random_points:.1f} points a trial, and the best flowers {game.best_points:.1f}.",
        statements=statements(study),
        cautions=cautions(study),
        topics=["flowers"],
    )


def statements(study: Study) -> dict[str, str]:
    """Each kind of player's points a trial."""
    return {
        f"Points a trial: {who}": "; ".join(
            f"{label(name)} {x:.2f}" for name, x in row.items() if x.n
        )
        + "."
        for who, row in study.points.to_dict("index").items()
    }


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    notes = []
    if study.people is not None and not study.people_played_this_game:
        notes.append(
            "People and the paper's agents played with 3 players and 6 flowers, so their points differ in scale."
        )
    if study.models:
        notes.append(
            "Language models read descriptions of the flowers, where people saw photographs."
        )
        notes.append(
            f"A model's message is cut at {study.max_tokens} tokens, which caps its words. People's were not."
        )
        if (study.language_models["games"] == 1).any():
            notes.append(
                "A model's points from one game have no interval, and are rough. players.games adds more."
            )
        if invalid := study.language_models["invalid_moves"].sum():
            notes.append(f"{invalid} moves were invalid, and earned nothing.")
    return notes


def _sections(study: Study) -> Iterator[Section]:
    pictures = [
        Picture(
            "points",
            "Points by condition; a dot is a game or a run",
            figures.points_by_condition(study),
        )
    ]
    if len(study.trials):
        pictures.append(
            Picture("trials", "Words and points over the trials", figures.by_trial(study))
        )
    yield Section(
        "Points",
        "Players pick one flower each, and each knows only some of the values. A flower that is picked twice pays 2. "
        "Payoffs are individual or shared, and players can talk or cannot.",
        pictures,
        [
            Table(
                "points",
                "Points a trial",
                "Intervals are over games or runs.",
                study.points.reset_index(names="who"),
            )
        ],
    )
    if study.people is not None:
        summary = humans.summarise(study.people)
        counts = (
            pd.DataFrame({name: summary[name] for name in study.points.columns})
            .T[["games", "words"]]
            .astype(int)
        )
        trends = pd.Series(summary["trends"]).rename_axis("measure").reset_index(name="value")
        yield Section(
            "People",
            f"The complete games that the paper released hold {summary['words']:,} words. "
            f"{summary['groups_that_said_nothing']} groups could talk and said nothing.",
            [
                Picture(
                    "people",
                    "Points against the length of the game",
                    figures.points_by_length(study.people),
                )
            ],
            [
                Table("people", "Games", "", counts.reset_index(names="condition")),
                Table(
                    "trends",
                    "Trends in the games with language",
                    "Intervals are over games.",
                    trends,
                ),
            ],
        )
    if len(study.runs):
        yield Section(
            "Agents",
            "Transformers that learn by gradient ascent, tested on fresh deals with greedy choices. With shuffled "
            "messages, each agent hears what the others said in another deal.",
            [Picture("learning", "Training, with a line for each seed", figures.learning(study))],
            [
                Table(
                    "agents",
                    "Agents",
                    "Clash is the share of trials with a flower picked twice.",
                    study.agents,
                )
            ],
        )
    if study.models:
        yield Section(
            "Language models",
            "One model plays every seat. Each game's flowers_transcript.txt is beside its results.",
            tables=[
                Table(
                    "models",
                    "Language models",
                    "A valid trial has no invalid move.",
                    study.language_models,
                )
            ],
        )
