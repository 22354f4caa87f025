"""The flowers study's report."""

import pandas as pd

from pipeline.flowers import humans
from pipeline.flowers.live import games
from pipeline.flowers.report import figures
from pipeline.flowers.report.findings import Study
from pipeline.flowers.settings import AgentSettings
from pipeline.report.figures import Picture
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table, label


def render(study: Study, all_cautions: list[str]) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    sections = [_points_section(study)] if len(study.games) else []
    if study.people is not None:
        sections.append(_people_section(study))
    if study.served is not None:
        sections.append(_served_section(study))
    if len(study.runs):
        sections.append(_agents_section(study))
    if study.models:
        sections.append(_models_section(study))
    if len(study.skills):
        sections.append(_partner_section(study))
    game = study.game
    subtitle = (
        f"The game of Mankewitz et al. (2021), with {game.players} players and {game.flowers} "
        f"flowers. Random choice earns {game.random_points:.1f} points a trial, and the best "
        f"flowers {game.best_points:.1f}."
    )
    return build(
        sections,
        title="The flowers game",
        subtitle=subtitle,
        statements=statements(study),
        cautions=all_cautions,
        topics=["flowers"],
    )


def statements(study: Study) -> dict[str, str]:
    """Each kind of player's points a trial, and gain from language."""
    paragraphs = {}
    for who, row in study.points.to_dict("index").items():
        means = [f"{label(condition)} {mean:.2f}" for condition, mean in row.items() if mean.n]
        paragraphs[f"Points a trial: {who}"] = "; ".join(means) + "."
    for who, gain, lead in study.gains.itertuples(index=False):
        text = f"{gain:+.2f} points a trial."
        if lead.value is not None:
            text += f" People's gain minus this is {lead:+.2f}."
        paragraphs[f"Gain from language: {who}"] = text
    for row in study.skills.to_dict("records"):
        paragraphs[f"With scripted partners, {row['skill']}: {row['model']}"] = (
            f"The messages add {row['gain']:+.2f} points a trial. "
            f"With a script in the model's seat, they add {row['gain_of_a_script']:+.2f}."
        )
    return paragraphs


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    notes = []
    if study.people is not None and not study.people_played_this_game:
        notes.append(
            "People and the paper's agents played with 3 players and 6 flowers, "
            "so their points differ in scale."
        )
    if study.served is not None:
        shapes = set(zip(study.served["players"], study.served["flowers"], strict=True))
        if shapes != {(study.game.players, study.game.flowers)}:
            notes.append(
                "Some games of your own had other numbers of players or flowers than "
                "flowers.players and flowers.flowers, so their points differ in scale."
            )
        if study.people is not None:
            notes.append(
                "Here, 'people' are the paper's, who saw photographs. "
                "In your own games, each flower was a drawing with a description."
            )
    if len(study.runs):
        notes.append(_training_note(study.training))
        for name in dict.fromkeys(study.runs["condition"]):
            if study.training.entropy[name] == "team" and name.startswith("individual"):
                notes.append(
                    f"In the condition {label(name)}, the agents began their training as a team, "
                    "and ended it with each on its own payoff. The paper's never were a team."
                )
    if study.models:
        notes.append(
            "Language models read descriptions of the flowers, where people saw photographs."
        )
        notes.append(
            f"A model's message is cut at {study.max_tokens} tokens, which caps its words. "
            "People's were not."
        )
        if (study.language_models["games"] == 1).any():
            notes.append(
                "A model's points from one game have no interval, and are rough. "
                "players.games adds more."
            )
        if invalid := study.language_models["invalid_moves"].sum():
            notes.append(f"{invalid} moves were invalid, and earned nothing.")
    return notes


def _training_note(training: AgentSettings) -> str:
    inputs = "the paper's inputs" if training.design == "paper" else "inputs of our own design"
    return (
        f"These agents have {inputs}, and were trained by {training.optimiser.title()} on "
        f"{training.steps * training.batch:,} deals. The paper's were trained by Adam on "
        "1,600,000. +experiment=flowers gives the paper's agent and training."
    )


def _points_section(study: Study) -> Section:
    text = (
        "Players pick one flower each, and each knows only some of the values. "
        "A flower that is picked twice pays 2. "
        "Payoffs are individual or shared, and players can talk or cannot."
    )
    caption = "Points by condition; a dot is a game or a run"
    pictures = [Picture("points", caption, figures.points_by_condition(study))]
    if len(study.trials):
        caption = "Words and points over the trials"
        pictures.append(Picture("trials", caption, figures.by_trial(study)))
    points = study.points.reset_index(names="who")
    tables = [Table("points", "Points a trial", "Intervals are over games or runs.", points)]
    if len(study.gains):
        note = "Points a trial with language minus those without, averaged over the two payoffs."
        tables.append(Table("gains", "Gain from language", note, study.gains))
    return Section("Points", text, pictures, tables)


def _people_section(study: Study) -> Section:
    summary = humans.summarise(study.people)
    text = (
        f"The complete games that the paper released hold {summary['words']:,} words. "
        f"{summary['groups_that_said_nothing']} groups could talk and said nothing. "
        "A game's words with individual payoffs, minus those with shared payoffs, are "
        f"{summary['more_words_if_individual']:+.0f}."
    )
    figure = figures.points_by_length(study.people)
    picture = Picture("people", "Points against the length of the game", figure)
    by_condition = pd.DataFrame({name: summary[name] for name in study.points.columns}).T
    counts = by_condition[["games", "words"]].astype(int).reset_index(names="condition")
    tables = [Table("people", "Games", "", counts)]
    for name, which in {
        "trends": "the games with language",
        "trends_in_all_games": "all games",
    }.items():
        trends = pd.Series(summary[name]).rename_axis("measure").reset_index(name="value")
        tables.append(Table(name, f"Trends in {which}", "Intervals are over games.", trends))
    return Section("People", text, [picture], tables)


def _served_section(study: Study) -> Section:
    text = (
        "The games that were played through a link. A group with a language model in a seat is "
        "kept apart from the groups of people alone, and so is a group of test runs."
    )
    note = "Intervals are over games. The points of a person or a model are those of one seat."
    table = Table("own_games", "Your own games", note, games.summarise(study.served), ("who",))
    return Section("Your own games", text, tables=[table])


def _agents_section(study: Study) -> Section:
    text = (
        "Transformers that learn by gradient ascent, tested on fresh deals with greedy choices. "
        "With shuffled messages, each agent hears what the others said in another deal."
    )
    picture = Picture("learning", "Training, with a line for each seed", figures.learning(study))
    note = "Clash is the share of trials with a flower picked twice."
    return Section("Agents", text, [picture], [Table("agents", "Agents", note, study.agents)])


def _partner_section(study: Study) -> Section:
    text = (
        "The model has one seat, and scripts that tell the truth have the others. "
        "In listening, they tell it the values that it cannot see, and their picks. "
        "In speaking, it writes to them, and they believe each value that they can read."
    )
    note = "The gain is over the same trial with no message. Intervals are over trials."
    table = Table("partners", "Listening and speaking", note, study.skills)
    return Section("With scripted partners", text, tables=[table])


def _models_section(study: Study) -> Section:
    text = "One model plays every seat. Each game's flowers_transcript.txt is beside its results."
    note = "A valid trial has no invalid move."
    table = Table("models", "Language models", note, study.language_models)
    return Section("Language models", text, tables=[table])
