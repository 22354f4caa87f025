"""Reading scenes from a user's table, which has a row for each object.

The rows are first grouped into items, which items.py checks. Several items may show one scene.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import scipy

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.cells import GAPS, as_meant, texts_under, truth_values, warn_of_lookalikes
from pipeline.io.rows import Row
from pipeline.io.tables import ROW_NUMBERS, read_table
from pipeline.reference.corpora.bookkeeping import TARGET_WORDS, is_rival
from pipeline.reference.corpora.columns import IMAGE, PICTURE_ROLE, Columns, assign_columns
from pipeline.reference.corpora.items import Designs, Entry, Items, check_items, has_marks
from pipeline.reference.corpora.values import spellings, value_of
from pipeline.reference.corpora.wording import fit_domain, narrowed
from pipeline.reference.domain import Attribute, Domain
from pipeline.reference.scenes import FACTOR, TRIAL, Corpus, Scene, Thing

# What a cell under `target` may hold, besides a word for yes, for no or for a distractor.
_TARGET_MARKS = {*TARGET_WORDS, "x", "y", "t", "✓"}
_DISTRACTOR_MARKS = {"", "n", "f"}

_Spellings = dict[str, dict[str, str]]  # for each attribute, the result of `spellings`


def read_stimuli(
    path: Path, domain: Domain, attributes: Sequence[str] | None = None, said: Sequence[str] = ()
) -> Corpus:
    """Read a table of scenes.

    Items that hold the same objects become one scene, under the first of their sorted names.

    Args:
        path: A table with a row for each object.
        domain: The wording, which the table's own attributes and values extend.
        attributes: The columns that are spoken. By default, all that have no other role.
        said: People's descriptions, which help to tell a factor from an attribute.
    """
    rows = read_table(path, ["scene"])
    columns = assign_columns(path, rows, domain, attributes, said)
    rows = as_meant(rows, [*columns.attributes, "scene", "object_id", "id", "pair", "condition"])
    for column in [*columns.attributes, "condition"]:
        warn_of_lookalikes(rows, column)
    spelt = {
        name: spellings(rows, column, domain.attributes.get(name, Attribute()))
        for column, name in columns.attributes.items()
    }
    with Problems() as problems:
        items = _read_items(rows, columns, spelt, problems)
        designs = check_items(items, Counter(texts_under(rows, "scene")), problems)

    values = {name: sorted(set(spelling.values())) for name, spelling in spelt.items() if spelling}
    entries = [entry for item in items.values() for entry in item]
    lacked = Counter(name for entry in entries for name in values if name not in entry.values)
    fitted = fit_domain(domain, values, lacked)
    scenes, trials = _scenes_and_trials(items, designs, fitted)
    for name, count in lacked.items():
        notices.note(
            f"{count} objects have an empty cell under '{name}', and so lack that attribute."
        )
    counts = {"generated": False, "trials": len(trials), "scenes": len(scenes), "left_out": {}}
    roles = columns.others | {name: "empty, not spoken" for name in spelt if name not in values}
    images = {
        name: [(entry.place, entry.factors[IMAGE]) for _, entry in _sorted_things(item, fitted)]
        for name, item in items.items()
        if roles.get(IMAGE) == PICTURE_ROLE
    }
    return Corpus(scenes, trials, fitted, narrowed(fitted, values), counts, roles, images=images)


def _read_items(
    rows: Sequence[Row], columns: Columns, spelt: _Spellings, problems: Problems
) -> Items:
    """Group the rows into items. A faulty row is left out, and its error is added to `problems`."""
    factor_texts = {name: texts_under(rows, name) for name in columns.others}
    recorded, added = columns.records, columns.factors
    items: Items = {}
    for index, row in enumerate(rows):
        records = {name: factor_texts[name][index] for name in recorded}
        factors = {name: factor_texts[name][index] for name in added}
        with problems.noting():
            entries = items.setdefault(row["scene"], [])
            entries.append(_entry(row, columns, spelt, records, factors))
    return items


def _entry(
    row: Row, columns: Columns, spelt: _Spellings, records: dict[str, str], factors: dict[str, str]
) -> Entry:
    if any(row.get(name) and not row.get(name).isdecimal() for name in ROW_NUMBERS):
        raise UserError(f"{row.place}: the first column has no name.", "Name it, or delete it.")
    texts = {name: value_of(row, column) for column, name in columns.attributes.items()}
    values = {name: spelt[name][text.casefold()] for name, text in texts.items() if text}
    if not values:
        raise UserError(
            f"{row.place}: the object has no attributes.", "Fill one in, or delete the row."
        )
    marked = row.get(columns.roles).lower() in TARGET_WORDS if columns.roles else _is_marked(row)
    design = {column: value_of(row, column) for column in ("pair", "condition", "description")}
    if design["description"] in GAPS:
        design["description"] = ""
    object_id = row.get("object_id") or row.get("id")
    return Entry(row.place, object_id, values, marked, design, records, factors)


def _is_marked(row: Row) -> bool:
    """Whether the row's cell under `target` says that the object is a target."""
    mark = row.get("target")
    if mark.lower() in _TARGET_MARKS:
        return True
    if mark.lower() in _DISTRACTOR_MARKS or mark in GAPS or is_rival(mark):
        return False
    truth = truth_values([mark])
    if not truth:
        raise UserError(
            f"{row.place}: '{mark}' under 'target' is unclear.", "Write yes or no there."
        )
    return truth[mark]


def _scenes_and_trials(
    items: Items, designs: Designs, domain: Domain
) -> tuple[list[Scene], pd.DataFrame]:
    """The distinct scenes, and a table with a trial for each target of each item."""
    all_are_targets = not has_marks(items)
    scenes: dict[object, Scene] = {}  # by the features of their objects
    trials = []
    for name, entries in sorted(items.items()):
        things, sorted_entries = zip(*_sorted_things(entries, domain), strict=True)
        content = tuple(thing.features for thing in things)
        scene = scenes.setdefault(content, Scene(name, things))
        # An earlier item may have given the scene's objects other ids, but both are sorted alike.
        targets = [
            index for index, entry in enumerate(sorted_entries) if entry.marked or all_are_targets
        ]
        for index in targets:
            trials.append(
                {
                    "trial": name if len(targets) == 1 else f"{name}/{things[index].id}",
                    "item": name,
                    "scene": scene.id,
                    "target_id": scene.things[index].id,
                    **designs[name],
                    "description": sorted_entries[index].design["description"],
                    **_factors(sorted_entries[index], entries),
                }
            )
    rows = [{column: text or None for column, text in trial.items()} for trial in trials]
    factors = [column for column in rows[0] if column.startswith(FACTOR)]
    table = pd.DataFrame(rows, columns=[*TRIAL, *factors]).astype("str")
    return _with_targets_and_units(list(scenes.values()), trials), table


def _factors(target: Entry, entries: Sequence[Entry]) -> dict[str, str]:
    """A trial's factors: the cells in its target's row, or else the item's only filled ones."""
    factors = {}
    for name, cell in target.factors.items():
        filled = {entry.factors[name] for entry in entries} - {""}
        factors[FACTOR + name] = cell or (filled.pop() if len(filled) == 1 else "")
    return factors


def _sorted_things(entries: Sequence[Entry], domain: Domain) -> list[tuple[Thing, Entry]]:
    """An item's objects, each with its entry, sorted by description. Among equals, targets lead."""
    pairs = []
    for number, entry in enumerate(entries, start=1):
        features = frozenset(entry.values.items())
        pairs.append((Thing(entry.id or str(number), domain.describe(features), features), entry))
    return sorted(pairs, key=lambda pair: (pair[0].description, not pair[1].marked, pair[0].id))


def _with_targets_and_units(scenes: list[Scene], trials: list[dict[str, str]]) -> list[Scene]:
    """Mark the objects that some trial asks for, and put scenes that pairs link into one unit."""
    units = scipy.cluster.hierarchy.DisjointSet(scene.id for scene in scenes)
    first_scenes: dict[str, str] = {}  # by pair
    for trial in trials:
        if trial["pair"]:
            first_scene = first_scenes.setdefault(trial["pair"], trial["scene"])
            units.merge(first_scene, trial["scene"])
    unit_names: dict[str, str] = {}
    for scene_ids in units.subsets():
        unit_names |= dict.fromkeys(scene_ids, min(scene_ids))

    targets = {(trial["scene"], trial["target_id"]) for trial in trials}
    finished = []
    for scene in scenes:
        things = tuple(
            replace(thing, is_target=(scene.id, thing.id) in targets) for thing in scene.things
        )
        finished.append(Scene(scene.id, things, unit_names[scene.id]))
    return finished
