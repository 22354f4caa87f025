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
FOLDED_ABOVE = 8  # rows
PLACEMENTS = ("random", "adversarial")
NAMES = (
    "speaker",
    "listener",
    "player",
    "minus",
    "partner",
    "pair",
    "run",
    "feedback",
    "example_1",
    "example_2",
)
FEEDBACK = ("answers", "successes", "unreadable", "examples", "steps")
_EFFECTS = {
    "relative_yaw": ("relative yaw", "Log-odds are for each 90° of yaw."),
    "overlap": ("overlap", "Log-odds are for the whole range of overlap."),
    "speaker_visible": ("whether the speaker is in view", "Being in view goes with a large yaw."),
}


def render(study: Study) -> dict[str, str | bytes]:
    """The page and its exports, by path."""
    return build(
        list(_sections(study)),
        title="Reference across perspectives",
        subtitle="The game of Tang et al. (2024): a speaker describes one of three balls to a listener who sees the "
        "room from elsewhere. Chance is a third.",
        statements=statements(study),
        cautions=cautions(study),
        topics=["perspective"],
    )


def statements(study: Study) -> dict[str, str]:
    """Each speaker's success, and what the adversary and the training change."""
    found = {}
    for speaker, its in study.pairs.groupby("speaker", sort=False) if len(study.games) else ():
        placement = "random" if any(x.n for x in its["random"]) else "adversarial"
        rates = "; ".join(
            f"{name} {x:.2f}" for name, x in zip(its["listener"], its[placement], strict=True)
        )
        found[f"Success of the speaker {speaker}"] = (
            f"With {placement} placement, by listener: {rates}."
        )
    for row in study.adversary.to_dict("records"):
        found[f"Adversary against {row['pair']}"] = (
            f"On {row['layouts']} held-out layouts, success goes from {row['random'].value:.2f} to "
            f"{row['adversarial'].value:.2f}, a change of {row['change']:.2f}."
        )
    for (run, objective), its in (
        study.learning.groupby(["run", "objective"], sort=False) if study.trained else ()
    ):
        changes = "; ".join(
            f"{name} {x:.2f}" for name, x in zip(its["listener"], its["change"], strict=True)
        )
        found[f"Training by {objective}, in the folder '{run}'"] = (
            f"Change in success, by listener: {changes}."
        )
    return found


def cautions(study: Study) -> list[str]:
    """What limits the findings."""
    notes, games = [], study.games
    if not all(x["own_rooms"] for x in study.notes):
        notes.append(
            "The rooms are built from simple shapes. They are not photorealistic, as the paper's are."
        )
    if any(x["split"] == "train" for _, x in study.trained.values()):
        notes.append(
            "A trained speaker is tested on the scenes that it learned from, since play.split is train."
        )
    if not len(games):
        return notes
    if "people" not in {*games["speaker"], *games["listener"]}:
        notes.append("No person played.")
    if {"perspective", "egocentric"} & {*games["listener"]}:
        notes.append(
            "The geometric players know where things are, and share one small language. They are a yardstick."
        )
    if unreadable := int((~games["readable"]).sum()):
        notes.append(
            f"{unreadable} of {len(games)} answers are unreadable. They count as failures, and apart."
        )
    for most in sorted({x["max_tokens"] for x in study.notes if x.get("max_tokens")}):
        notes.append(f"A model's description is cut at {most} tokens, which caps its length.")
    notes.append(
        f"Strategies and errors are labelled by {_labellers(study)}, and no person has checked them."
    )
    return notes


def _sections(study: Study) -> Iterator[Section]:
    if study.scenes:
        text = "The speaker's view is above, with the target blue, and the listener's below. The listener wears yellow."
        yield Section(
            "Scenes",
            text,
            [Picture("scenes", "Scenes from a small to a large relative yaw", _scenes(study))],
        )
    if len(study.games):
        yield _success(study)
    if len(study.heard):
        yield from (_difficulty(study), _strategies(study), _errors(study))
    if study.adversaries:
        histories = {name: x["history"] for name, (_, x) in study.adversaries.items()}
        yield Section(
            "Adversary",
            "A vision transformer learns, on layouts of its own, to place the balls so that one pair fails.",
            [
                Picture(
                    "adversary", "The pair's success during training", curves(histories, "success")
                )
            ],
            _tables(
                (
                    "adversary",
                    "On held-out layouts",
                    "The p-value is from McNemar's exact test.",
                    study.adversary,
                )
            ),
        )
    if study.trained:
        yield _learning(study)


def _success(study: Study) -> Section:
    people = pd.DataFrame([x["people"] for x in study.notes if x.get("people")])
    return Section(
        "Success",
        "A game is won if the listener picks the target. Several descriptions of one scene count as one. The tests are "
        "paired over layouts, with Holm's correction in each table.",
        [
            Picture(
                "success", "Success of each speaker → listener", _by_pair(study.pairs, PLACEMENTS)
            )
        ],
        _tables(
            *(
                (name, f"With {name} placement", "Listeners are across.", study.matrix(name))
                for name in PLACEMENTS
            ),
            (
                "pairs",
                "Every pair, with unreadable answers",
                "The change is adversarial minus random.",
                study.pairs,
            ),
            ("differences", "Players compared", "", study.differences),
            ("people", "People's answers", "", people),
        ),
    )


def _difficulty(study: Study) -> Section:
    by = {measure: study.by(measure) for measure in BANDS}
    yaw = _by_pair(_first_placement(by["relative_yaw"]), BANDS["relative_yaw"][1])
    return Section(
        "Difficulty",
        "Relative yaw is 0° for agents who face the same way. Overlap is the share of the balls' visible surface that "
        "both see. The p-values are from Wald's test of a logistic regression. Where the measure parts "
        "the wins from the losses, there is no slope, and the test is exact.",
        [
            Picture(
                "yaw",
                f"Success by relative yaw, with {by['relative_yaw']['placement'][0]} placement",
                yaw,
            )
        ],
        _tables(
            *(
                (name, f"Success by {title}", note, by[name])
                for name, (title, note) in _EFFECTS.items()
            )
        ),
    )


def _strategies(study: Study) -> Section:
    marked, strategies = f"Labelled by {_labellers(study)}.", study.strategies()
    shares = stacked(strategies.set_index("speaker"), "share of descriptions")
    return Section(
        "Strategies",
        "A description places the ball among the other candidates, by objects in the room, or from the listener's or "
        f"the speaker's point of view. {marked}",
        [Picture("strategies", f"Strategies, labelled by {_labellers(study)}", shares)],
        _tables(
            ("examples", "Descriptions", "", study.examples),
            ("strategies", "Shares of descriptions", marked, strategies),
            ("strategies_by_overlap", "Shares by overlap", marked, study.strategies("overlap")),
            (
                "success_by_strategy",
                "Success with each strategy",
                marked,
                study.success_by_strategy,
            ),
        ),
    )


def _errors(study: Study) -> Section:
    marked, errors = f"Labelled by {_labellers(study)}.", study.errors()
    shares = stacked(_named(_first_placement(errors)).drop(columns="placement"), "share of games")
    return Section(
        "Errors",
        f"The share of all games in which the listener chose a wrong ball for each reason. {marked}",
        [
            Picture(
                "errors",
                f"Errors with {errors['placement'][0]} placement, labelled by {_labellers(study)}",
                shares,
            )
        ],
        _tables(
            ("errors", "Errors by placement", marked, errors),
            ("errors_by_yaw", "Errors by relative yaw", marked, study.errors("relative_yaw")),
        ),
    )


def _learning(study: Study) -> Section:
    notes = {run: x for run, (_, x) in study.trained.items()}
    feedback = pd.DataFrame(
        {"run": run} | {name: x[name] for name in FEEDBACK} for run, x in notes.items()
    )
    return Section(
        "Learning from success",
        "The speaker is trained on one round of a listener's choices. It plays the same scenes before and after.",
        [
            Picture(
                "losses",
                "Training loss",
                curves({run: x["losses"] for run, x in notes.items()}, "loss"),
            )
        ],
        _tables(
            (
                "learning",
                "Success and length, before and after",
                "Changes are paired.",
                study.learning,
            ),
            (
                "learned_strategies",
                "Strategies",
                f"Labelled by {_labellers(study)}.",
                study.learned_strategies,
            ),
            ("feedback", "What it learned from", "", feedback),
        ),
    )


def _tables(*tables: tuple[str, str, str, pd.DataFrame]) -> list[Table]:
    return [
        Table(*table, verbatim=NAMES, folded=len(table[-1]) > FOLDED_ABOVE)
        for table in tables
        if len(table[-1])
    ]


def _first_placement(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["placement"] == table["placement"][0]]


def _named(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.set_index(pairs["speaker"] + " → " + pairs["listener"]).drop(columns=PAIR)


def _by_pair(pairs: pd.DataFrame, columns: Sequence[str]) -> Figure:
    return intervals({"success": _named(pairs)[list(columns)]}, CHANCE)


def _labellers(study: Study) -> str:
    tables = [study.games, *(table for table, _ in study.trained.values())]
    names = dict.fromkeys(name for table in tables for name in table.get("labelled_by", ()))
    return " and ".join(x if x == "rules" else f"the model {x}" for x in names)


def _scenes(study: Study) -> Figure:
    ordered = sorted(study.scenes, key=lambda scene: scene.relative_yaw)
    figure, (above, below) = panels(2, 3, 5.2)
    for speakers, listeners, share in zip(above, below, (0.1, 0.5, 0.9), strict=True):
        scene = ordered[int(share * len(ordered))]
        speakers.set_title(f"yaw {scene.relative_yaw:.0f}°, overlap {scene.overlap:.2f}")
        for axes, image in [(speakers, scene.speaker_image), (listeners, scene.listener_image)]:
            axes.imshow(imread(study.root / image))
            axes.set_axis_off()
    return figure
