"""The perspective study's report."""

from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread

from pipeline.perspective.report.findings import BANDS, PAIR, Study
from pipeline.report.figures import Picture, curves, intervals, panels, stacked
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table

CHANCE = 1 / 3
FOLDED_ABOVE = 8  # a table with more rows is shown only when it is opened
PLACEMENTS = ("random", "adversarial")
# The columns whose cells are shown as they are, and not put into words
NAMES = (
    "speaker",
    "listener",
    "player",
    "minus",
    "partner",
    "pair",
    "run",
    "feedback",
    "program",
    "example_1",
    "example_2",
)
FEEDBACK = ("answers", "successes", "unreadable", "examples", "steps")
# By measure: its name in a table's title, and the table's note
_EFFECTS = {
    "relative_yaw": ("relative yaw", "Log-odds are for each 90° of yaw."),
    "overlap": ("overlap", "Log-odds are for the whole range of overlap."),
    "distance": ("the distance between the agents", "Log-odds are for each metre."),
    "speaker_visible": ("whether the speaker is in view", "Being in view goes with a large yaw."),
}


def render(study: Study, all_cautions: list[str]) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    return build(
        list(_sections(study)),
        title="Reference across perspectives",
        subtitle="The game of Tang et al. (2024): a speaker describes one of three balls to a "
        "listener who sees the room from elsewhere. Chance is a third.",
        statements=statements(study),
        cautions=all_cautions,
        topics=["perspective"],
    )


def statements(study: Study) -> dict[str, str]:
    """Each speaker's success, and what the adversary and the training change."""
    findings = {}
    if len(study.games):
        for speaker, pairs in study.pairs.groupby("speaker", sort=False):
            placement = "random" if any(rate.n for rate in pairs["random"]) else "adversarial"
            findings[f"Success of the speaker {speaker}"] = (
                f"With {placement} placement, by listener: {_by_listener(pairs, placement)}."
            )
    for row in study.adversary.to_dict("records"):
        findings[f"Adversary against {row['pair']}"] = (
            f"On {row['layouts']} held-out layouts, success goes from {row['random'].value:.2f} to "
            f"{row['adversarial'].value:.2f}, a change of {row['change']:.2f}."
        )
    if study.trained:
        for (run, objective), rows in study.learning.groupby(["run", "objective"], sort=False):
            findings[f"Training by {objective}, in the folder '{run}'"] = (
                f"Change in success, by listener: {_by_listener(rows, 'change')}."
            )
    if len(study.small.success):
        changes = [
            f"{study.small.name(row)} {row['change']:+.2f}"
            for row in study.small.success.to_dict("records")
        ]
        findings["Training the small speaker"] = f"Change in success: {'; '.join(changes)}."
    return findings


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    limits = []
    if not all(notes["own_rooms"] for notes in study.notes):
        limits.append(
            "The rooms are built from simple shapes. "
            "They are not photorealistic, as the paper's are."
        )
    if any(notes["split"] == "train" for _, notes in study.trained.values()):
        limits.append(
            "A trained speaker is tested on the scenes that it learned from, "
            "since play.split is train."
        )
    if len(study.small.success):
        limits.append(
            "The small speaker is given measurements, not pictures, and its intervals do not "
            "cover the seed of its training."
        )
    games = study.games
    if not len(games):
        return limits
    if "people" not in {*games["speaker"], *games["listener"]}:
        limits.append("No person played.")
    if {"perspective", "egocentric"} & {*games["listener"]}:
        limits.append(
            "The geometric players know where things are, and share one small language. "
            "They are a yardstick."
        )
    if unreadable := int((~games["readable"]).sum()):
        limits.append(
            f"{unreadable} of {len(games)} answers are unreadable. "
            "They count as failures, and apart."
        )
    for most in sorted({notes["max_tokens"] for notes in study.notes if notes.get("max_tokens")}):
        limits.append(f"A model's description is cut at {most} tokens, which caps its length.")
    limits.append(
        f"Strategies and errors are labelled by {_labellers(study)}, "
        "and no person has checked them."
    )
    return limits


def _sections(study: Study) -> Iterator[Section]:
    if study.scenes:
        yield _scenes(study)
    if len(study.games):
        yield _success(study)
    if len(study.heard):
        yield from (_difficulty(study), _strategies(study), _errors(study))
    if study.adversaries:
        yield _adversary(study)
    if study.trained:
        yield _learning(study)
    if len(study.small.success):
        yield _small_speaker(study)


def _scenes(study: Study) -> Section:
    return Section(
        "Scenes",
        "The speaker's view is above, with the target blue, and the listener's below. "
        "The listener wears yellow.",
        [Picture("scenes", "Scenes from a small to a large relative yaw", _three_scenes(study))],
    )


def _success(study: Study) -> Section:
    matrices = [
        (name, f"With {name} placement", "Listeners are across.", study.matrix(name))
        for name in PLACEMENTS
    ]
    change = "The change is adversarial minus random."
    people = pd.DataFrame([notes["people"] for notes in study.notes if notes.get("people")])
    figure = _by_pair(study.pairs, PLACEMENTS)
    return Section(
        "Success",
        "A game is won if the listener picks the target. Several descriptions of one scene count "
        "as one. The tests are paired over layouts, with Holm's correction in each table.",
        [Picture("success", "Success of each speaker → listener", figure)],
        _tables(
            *matrices,
            ("pairs", "Every pair, with unreadable answers", change, study.pairs),
            ("differences", "Players compared", "", study.differences),
            ("people", "People's answers", "", people),
        ),
    )


def _difficulty(study: Study) -> Section:
    success_by = {measure: study.by(measure) for measure in study.measures}
    by_yaw = success_by["relative_yaw"]
    _, yaw_bands = BANDS["relative_yaw"]
    figure = _by_pair(_first_placement(by_yaw), yaw_bands)
    tables = [
        (measure, f"Success by {title}", note, success_by[measure])
        for measure, (title, note) in _EFFECTS.items()
        if measure in success_by
    ]
    caption = f"Success by relative yaw, with {by_yaw['placement'][0]} placement"
    return Section(
        "Difficulty",
        "Relative yaw is 0° for agents who face the same way. Overlap is the share of the balls' "
        "visible surface that both see. The p-values are from Wald's test of a logistic "
        "regression. Where the measure parts the wins from the losses, there is no slope, and the "
        "test is exact.",
        [Picture("yaw", caption, figure)],
        _tables(*tables),
    )


def _strategies(study: Study) -> Section:
    note = f"Labelled by {_labellers(study)}."
    strategies = study.strategies()
    figure = stacked(strategies.set_index("speaker"), "share of descriptions")
    return Section(
        "Strategies",
        "A description places the ball among the other candidates, by objects in the room, or from "
        f"the listener's or the speaker's point of view. {note}",
        [Picture("strategies", f"Strategies, labelled by {_labellers(study)}", figure)],
        _tables(
            ("examples", "Descriptions", "", study.examples),
            ("programs", "The modular speaker's programs", "", study.programs),
            ("strategies", "Shares of descriptions", note, strategies),
            ("strategies_by_overlap", "Shares by overlap", note, study.strategies("overlap")),
            ("success_by_strategy", "Success with each strategy", note, study.success_by_strategy),
        ),
    )


def _errors(study: Study) -> Section:
    note = f"Labelled by {_labellers(study)}."
    errors = study.errors()
    by_distance = []
    if "distance" in study.measures:
        by_distance = [("errors_by_distance", "Errors by distance", note, study.errors("distance"))]
    figure = stacked(_named(_first_placement(errors)).drop(columns="placement"), "share of games")
    caption = f"Errors with {errors['placement'][0]} placement, labelled by {_labellers(study)}"
    return Section(
        "Errors",
        f"The share of all games in which the listener chose a wrong ball for each reason. {note}",
        [Picture("errors", caption, figure)],
        _tables(
            ("errors", "Errors by placement", note, errors),
            ("errors_by_yaw", "Errors by relative yaw", note, study.errors("relative_yaw")),
            *by_distance,
        ),
    )


def _adversary(study: Study) -> Section:
    histories = {name: notes["history"] for name, (_, notes) in study.adversaries.items()}
    note = "The p-value is from McNemar's exact test."
    caption = "The pair's success during training, where a rejected placement counts as a success"
    return Section(
        "Adversary",
        "A vision transformer learns, on layouts of its own, to place the balls so that one pair "
        "fails.",
        [Picture("adversary", caption, curves(histories, "success"))],
        _tables(("adversary", "On held-out layouts", note, study.adversary)),
    )


def _learning(study: Study) -> Section:
    losses = {run: notes["losses"] for run, (_, notes) in study.trained.items()}
    feedback = pd.DataFrame(
        {"run": run} | {name: notes[name] for name in FEEDBACK}
        for run, (_, notes) in study.trained.items()
    )
    paired = "Changes are paired."
    labelled = f"Labelled by {_labellers(study)}."
    return Section(
        "Learning from success",
        "The speaker is trained on one round of a listener's choices. "
        "It plays the same scenes before and after.",
        [Picture("losses", "Training loss", curves(losses, "loss"))],
        _tables(
            ("learning", "Success and length, before and after", paired, study.learning),
            ("learned_strategies", "Strategies", labelled, study.learned_strategies),
            ("feedback", "What it learned from", "", feedback),
        ),
    )


def _small_speaker(study: Study) -> Section:
    success = study.small.success
    named = success.set_index(success.apply(study.small.name, axis=1))
    figure = intervals({"success": named[["before", "after"]]}, CHANCE)
    note = "Paired over layouts, with Holm's correction. The control shuffles choices among games."
    return Section(
        "The small speaker",
        "A small network is taught to say what is true in its own view. It is then trained on a "
        "listener's choices with each objective, and describes every ball of the held-out scenes.",
        [Picture("small", "The small speaker's success, before and after training", figure)],
        _tables(
            ("small", "Success and ambiguity, before and after", note, success),
            ("objectives", "Objectives compared", "", study.small.compared),
        ),
    )


def _tables(*tables: tuple[str, str, str, pd.DataFrame]) -> list[Table]:
    """A table for each (name, title, note, frame) whose frame has rows."""
    return [
        Table(name, title, note, frame, verbatim=NAMES, folded=len(frame) > FOLDED_ABOVE)
        for name, title, note, frame in tables
        if len(frame)
    ]


def _by_listener(rows: pd.DataFrame, column: str) -> str:
    """Each row's listener with the estimate in a column, as a list in words."""
    estimates = zip(rows["listener"], rows[column], strict=True)
    return "; ".join(f"{listener} {estimate:.2f}" for listener, estimate in estimates)


def _first_placement(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have the placement of the first row."""
    return table[table["placement"] == table["placement"][0]]


def _named(pairs: pd.DataFrame) -> pd.DataFrame:
    """The table with `speaker → listener` as its index."""
    return pairs.set_index(pairs["speaker"] + " → " + pairs["listener"]).drop(columns=PAIR)


def _by_pair(pairs: pd.DataFrame, columns: Sequence[str]) -> Figure:
    return intervals({"success": _named(pairs)[list(columns)]}, CHANCE)


def _labellers(study: Study) -> str:
    """Who labelled the games, in words."""
    tables = [study.games, *(table for table, _ in study.trained.values())]
    names = dict.fromkeys(name for table in tables for name in table.get("labelled_by", ()))
    return " and ".join(name if name == "rules" else f"the model {name}" for name in names)


def _three_scenes(study: Study) -> Figure:
    """Both agents' views of scenes with a small, a middling and a large relative yaw."""
    ordered = sorted(study.scenes, key=lambda scene: scene.relative_yaw)
    figure, (top_row, bottom_row) = panels(2, 3, 5.2)
    for above, below, quantile in zip(top_row, bottom_row, (0.1, 0.5, 0.9), strict=True):
        scene = ordered[int(quantile * len(ordered))]
        above.set_title(f"yaw {scene.relative_yaw:.0f}°, overlap {scene.overlap:.2f}")
        for axes, image in [(above, scene.speaker_image), (below, scene.listener_image)]:
            axes.imshow(imread(study.root / image))
            axes.set_axis_off()
    return figure
