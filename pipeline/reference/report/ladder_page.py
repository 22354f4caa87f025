"""The ladder in the report: the figure of its first screen, and its sections."""

from collections.abc import Iterator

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

_CONTROLS = {"need_only": "says only what is needed", "word_counting": "counts words"}
_NO_MODEL = "#6b727b"


def lead(found: Ladder) -> Picture:
    """The model, people and the controls, on one scale."""
    places = {(cell.rung, cell.matched) for cell in found.cells} | {("degen", False)}
    rows = sorted(places, key=lambda place: (RUNGS.index(place[0]), place[1]))
    figure, [[axes]] = panels(1, 1, 1.2 + 0.36 * len(rows))
    axes.axvspan(-found.margin, found.margin, color="#eceff2", zorder=0)
    axes.axvline(0, color="#555", linewidth=0.8)
    models = {
        f"this model, {QUESTIONS[question]}": cells for question, cells in found.questions.items()
    }
    models |= {words: found.of(name) for name, words in ADAPTERS.items() if found.of(name)}
    for n, (name, cells) in enumerate(models.items()):
        value, low, high = np.array(
            [[x.value, x.low, x.high] for x in (c.sensitivity for c in cells)], float
        ).T
        at = (
            np.array([rows.index((x.rung, x.matched)) for x in cells])
            + (n - (len(models) - 1) / 2) * 0.2
        )
        colour = COLOURS[(0, 1, 4, 5)[n]]
        axes.hlines(at, low, high, color=colour, linewidth=1.6)
        axes.plot(value, at, "osDv"[n], color=colour, markersize=5, label=name, zorder=4)
    axes.plot(
        people.OVERALL,
        rows.index(("degen", False)),
        "*",
        color=COLOURS[3],
        markersize=12,
        label="people",
    )
    for marker, shift, (speaker, words) in zip("|x", (-0.17, 0.17), _CONTROLS.items(), strict=True):
        if cells := found.of(speaker):
            points = np.array(
                [[x.sensitivity.value, rows.index((x.rung, x.matched))] for x in cells], float
            ).T
            points[1] += shift  # or the two would make an asterisk
            axes.plot(
                *points,
                marker,
                color=_NO_MODEL,
                markersize=7,
                markeredgewidth=1.3,
                label=f"control: {words}",
            )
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
        "Scenes from easy to hard, with 95% intervals. The grey band counts as no effect. Counting words means saying "
        "the target's rarest word in the list of objects. It fails on a word-matched pair, whose two scenes list the "
        "same words. Coverage is the share of what the model would say that was measured"
    )
    return Picture("ladder", title, figure)


def sections(found: Ladder) -> Iterator[Section]:
    """Every cell, the controls, the free descriptions, people's conditions, and the calibration."""
    if found.table is None:
        return
    if len(found.rows(found.model)):
        yield _rungs(found)
    if len(free := ladder_findings.free_speech(found)):
        note = "Scored and sampled are sensitivities. The gap is in the rate of mention, sampled minus scored."
        yield Section(
            "Free descriptions",
            "The model also wrote its own descriptions of the same scenes, which a rule read. Where the interval of "
            "the gap holds 0, they agree with the scored ones.",
            tables=[Table("ladder_free", "Sampled beside scored descriptions", note, free)],
        )
    if len(conditions := ladder_findings.beside_people(found)):
        note = "A design is the number of distractors, and then how many share the target's redundant value."
        yield Section(
            "Beside people",
            "How often a description mentions an attribute that is not needed, in the conditions of Degen et al. "
            f"(2020). People's sensitivity is {people.SENSITIVITY['colour']:.2f} for colour and "
            f"{people.SENSITIVITY['size']:.2f} for size. They saw pictures, where the model reads a list.",
            tables=[Table("ladder_people", "Redundant mentions", note, conditions, folded=True)],
        )
    if trained := [
        {"adapter": words} | _row(x) for name, words in ADAPTERS.items() for x in found.of(name)
    ]:
        yield Section(
            "Calibration",
            "Two adapters were trained on the same scenes, with equally long descriptions, and tested on other words.",
            tables=[
                Table(
                    "calibration",
                    "The trained speakers",
                    "",
                    pd.DataFrame(trained).drop(columns="asked"),
                )
            ],
        )


def _rungs(found: Ladder) -> Section:
    cells = [cell for cells in found.questions.values() for cell in cells]
    note = "Needed and redundant are the two rates of mention, among true descriptions."
    tables = [Table("ladder", "The model on each rung", note, pd.DataFrame(map(_row, cells)))]
    tables.append(
        Table(
            "ladder_speakers",
            "The model beside other speakers",
            "Sensitivities. The reranked speaker shows how much reasoning about a listener would add to the model.",
            pd.DataFrame(_beside_others(found, cell) for cell in cells),
        )
    )
    if len(wordings := ladder_findings.by_wording(found)) and len(wordings.columns) > 3:
        tables.append(
            Table("ladder_wordings", "By wording", "Each pair is asked in one wording.", wordings)
        )
    return Section(
        "The ladder",
        "Each pair of scenes has one target. One scene needs an attribute to find it, and the other does not. By "
        "default, the model has seen only examples of the format, which say nothing of need. After examples, it has "
        "seen descriptions of other things that say only what is needed. A rung is cleared only on word-matched "
        "pairs, after Holm's correction.",
        tables=tables,
    )


def _row(cell: Cell) -> dict[str, object]:
    rates = {
        name: getattr(cell, name)
        for name in ("sensitivity", "needed", "redundant", "coverage", "true")
    }
    return {
        **place_of(cell.question, cell.rung, cell.matched),
        **rates,
        **{"pairs": cell.sensitivity.n, "verdict": verdict_in_words(cell)},
    }


def _beside_others(found: Ladder, cell: Cell) -> dict[str, object]:
    row: dict[str, object] = {
        **place_of(cell.question, cell.rung, cell.matched),
        "model": cell.sensitivity,
    }
    for speaker in ("reranked", *_CONTROLS, "literal"):
        for other in found.of(speaker, cell.question if speaker == "reranked" else None):
            if (other.rung, other.matched) == (cell.rung, cell.matched):
                row[speaker] = (
                    other.sensitivity if speaker == "reranked" else other.sensitivity.value
                )
    return row
