"""The ladder in the report: the figure of its first screen, and its sections."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeline.reference.ladder import people
from pipeline.reference.ladder.rungs import RUNGS
from pipeline.reference.ladder.verdicts import Cell
from pipeline.reference.report import ladder_findings
from pipeline.reference.report.ladder_findings import QUESTIONS, Ladder, place_of, scenes_in_words
from pipeline.reference.report.ladder_summary import ADAPTERS, verdict_in_words
from pipeline.report.figures import COLOURS, Picture, panels
from pipeline.report.layout import Section
from pipeline.report.tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONTROLS = {"need_only": "says only what is needed", "word_counting": "counts words"}
_CONTROL_COLOUR = "#6b727b"
_PEOPLE_COLOUR = COLOURS[3]
# The marker and the colour of each model that the figure can show.
_MODEL_STYLES = [("o", COLOURS[0]), ("s", COLOURS[1]), ("D", COLOURS[4]), ("v", COLOURS[5])]

_Place = tuple[str, bool]  # a row of the figure: a rung, and whether its pairs are word-matched
_PLACE_OF_PEOPLE = ("degen", False)


def lead(found: Ladder) -> Picture:
    """The model, people and the controls, on one scale."""
    places = {(cell.rung, cell.matched) for cell in found.cells} | {_PLACE_OF_PEOPLE}
    rows = sorted(places, key=lambda place: (RUNGS.index(place[0]), place[1]))
    figure, [[axes]] = panels(1, 1, 1.2 + 0.36 * len(rows))
    axes.axvspan(-found.margin, found.margin, color="#eceff2", zorder=0)
    axes.axvline(0, color="#555", linewidth=0.8)
    _draw_models(axes, found, rows)
    people_row = rows.index(_PLACE_OF_PEOPLE)
    axes.plot(people.OVERALL, people_row, "*", color=_PEOPLE_COLOUR, markersize=12, label="people")
    _draw_controls(axes, found, rows)
    axes.set_yticks(range(len(rows)), [scenes_in_words(*row) for row in rows])
    axes.set(
        xlabel="sensitivity: 0 ignores the listener's need, 1 always follows it",
        ylim=(len(rows) - 0.5, -0.5),
    )
    axes.set_xlim(min(axes.get_xlim()[0], -found.margin - 0.05), 1.05)
    axes.grid(axis="y", alpha=0.25)
    figure.legend(
        loc="outside lower center", ncols=3, frameon=False, columnspacing=1, handletextpad=0.2
    )
    title = (
        "Scenes from easy to hard, with 95% intervals. The grey band counts as no effect. Counting "
        "words means saying the target's rarest word in the list of objects. It fails on a "
        "word-matched pair, whose two scenes list the same words. Coverage is the share of what "
        "the model would say that was measured"
    )
    return Picture("ladder", title, figure)


def _draw_models(axes: "Axes", ladder: Ladder, rows: list[_Place]) -> None:
    """Draw the model under each question, and any trained adapters, with their intervals."""
    models = {
        f"this model, {QUESTIONS[question]}": cells for question, cells in ladder.questions.items()
    }
    models |= {words: ladder.of(name) for name, words in ADAPTERS.items() if ladder.of(name)}
    for n, (name, cells) in enumerate(models.items()):
        estimates = [cell.sensitivity for cell in cells]
        value, low, high = np.array([[x.value, x.low, x.high] for x in estimates], float).T
        shift = (n - (len(models) - 1) / 2) * 0.2  # spreads the models around their row
        heights = _heights(cells, rows) + shift
        marker, colour = _MODEL_STYLES[n]
        axes.hlines(heights, low, high, color=colour, linewidth=1.6)
        axes.plot(value, heights, marker, color=colour, markersize=5, label=name, zorder=4)


def _draw_controls(axes: "Axes", ladder: Ladder, rows: list[_Place]) -> None:
    """Draw the two controls a little apart, since together their markers make an asterisk."""
    for marker, shift, (speaker, words) in zip("|x", (-0.17, 0.17), _CONTROLS.items(), strict=True):
        if cells := ladder.of(speaker):
            axes.plot(
                np.array([cell.sensitivity.value for cell in cells], float),
                _heights(cells, rows) + shift,
                marker,
                color=_CONTROL_COLOUR,
                markersize=7,
                markeredgewidth=1.3,
                label=f"control: {words}",
            )


def _heights(cells: list[Cell], rows: list[_Place]) -> np.ndarray:
    """The row of the figure on which each cell lies."""
    return np.array([rows.index((cell.rung, cell.matched)) for cell in cells])


def sections(found: Ladder) -> Iterator[Section]:
    """The sections on the rungs, the free descriptions, people's conditions and the calibration."""
    if found.table is None:
        return
    if len(found.rows(found.model)):
        yield _rungs(found)
    if len(free := ladder_findings.free_speech(found)):
        yield _free_descriptions(free)
    if len(conditions := ladder_findings.beside_people(found)):
        yield _beside_people(conditions)
    if any(found.of(name) for name in ADAPTERS):
        yield _calibration(found)


def _rungs(ladder: Ladder) -> Section:
    cells = [cell for of_question in ladder.questions.values() for cell in of_question]
    tables = [
        Table(
            "ladder",
            "The model on each rung",
            "Needed and redundant are the two rates of mention, among true descriptions.",
            pd.DataFrame(map(_row, cells)),
        ),
        Table(
            "ladder_speakers",
            "The model beside other speakers",
            "Sensitivities. The reranked speaker shows how much reasoning about a listener would "
            "add to the model.",
            pd.DataFrame(_beside_others(ladder, cell) for cell in cells),
        ),
    ]
    wordings = ladder_findings.by_wording(ladder)
    wording_count = len(wordings.columns) - 2  # the first two columns name the cell
    if wording_count > 1:
        note = "Each pair is asked in one wording."
        tables.append(Table("ladder_wordings", "By wording", note, wordings))
    return Section(
        "The ladder",
        "Each pair of scenes has one target. One scene needs an attribute to find it, and the "
        "other does not. By default, the model has seen only examples of the format, which say "
        "nothing of need. After examples, it has seen descriptions of other things that say only "
        "what is needed. A rung is cleared only on word-matched pairs, after Holm's correction.",
        tables=tables,
    )


def _free_descriptions(table: pd.DataFrame) -> Section:
    note = (
        "Scored and sampled are sensitivities. "
        "The gap is in the rate of mention, sampled minus scored."
    )
    return Section(
        "Free descriptions",
        "The model also wrote its own descriptions of the same scenes, which a rule read. Where "
        "the interval of the gap holds 0, they agree with the scored ones.",
        tables=[Table("ladder_free", "Sampled beside scored descriptions", note, table)],
    )


def _beside_people(conditions: pd.DataFrame) -> Section:
    note = (
        "A design is the number of distractors, "
        "and then how many share the target's redundant value."
    )
    return Section(
        "Beside people",
        "How often a description mentions an attribute that is not needed, in the conditions of "
        f"Degen et al. (2020). People's sensitivity is {people.SENSITIVITY['colour']:.2f} for "
        f"colour and {people.SENSITIVITY['size']:.2f} for size. They saw pictures, where the model "
        "reads a list.",
        tables=[Table("ladder_people", "Redundant mentions", note, conditions, folded=True)],
    )


def _calibration(ladder: Ladder) -> Section:
    rows = [
        {"adapter": words, **_row(cell)}
        for name, words in ADAPTERS.items()
        for cell in ladder.of(name)
    ]
    table = pd.DataFrame(rows).drop(columns="asked")
    return Section(
        "Calibration",
        "Two adapters were trained on the same scenes, with equally long descriptions, and tested "
        "on other words.",
        tables=[Table("calibration", "The trained speakers", "", table)],
    )


def _row(cell: Cell) -> dict[str, object]:
    return {
        **place_of(cell.question, cell.rung, cell.matched),
        "sensitivity": cell.sensitivity,
        "needed": cell.needed,
        "redundant": cell.redundant,
        "coverage": cell.coverage,
        "true": cell.true,
        "pairs": cell.sensitivity.n,
        "verdict": verdict_in_words(cell),
    }


def _beside_others(ladder: Ladder, cell: Cell) -> dict[str, object]:
    """A row with the sensitivity in one of the model's cells, and other speakers' on its scenes."""

    def on_same_scenes(others: list[Cell]) -> list[Cell]:
        return [x for x in others if (x.rung, x.matched) == (cell.rung, cell.matched)]

    row: dict[str, object] = {
        **place_of(cell.question, cell.rung, cell.matched),
        "model": cell.sensitivity,
    }
    for reranked in on_same_scenes(ladder.of("reranked", cell.question)):
        row["reranked"] = reranked.sensitivity
    # A control does the same under both questions.
    for speaker in (*_CONTROLS, "literal"):
        for control in on_same_scenes(ladder.of(speaker)):
            row[speaker] = control.sensitivity.value
    return row
