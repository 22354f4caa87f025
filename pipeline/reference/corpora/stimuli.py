"""Reading scenes from a user's table, which has a row for each object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import scipy

from pipeline.errors import Problems, UserError
from pipeline.io import limits, notices
from pipeline.io.cells import GAPS, as_meant, texts_under, truth_values, warn_of_lookalikes
from pipeline.io.rows import Row
from pipeline.io.tables import ROW_NUMBERS, read_table
from pipeline.reference.corpora.bookkeeping import TARGET_WORDS, is_rival
from pipeline.reference.corpora.columns import Columns, assign_columns
from pipeline.reference.corpora.values import spellings, value_of
from pipeline.reference.corpora.wording import fit_domain, narrowed
from pipeline.reference.domain import Attribute, Domain
from pipeline.reference.scenes import TRIAL, Corpus, Scene, Thing

_MARKS = dict.fromkeys([*TARGET_WORDS, "x", "y", "t", "✓"], True) | dict.fromkeys(
    ["", "n", "f"], False
)


@dataclass(frozen=True)
class _Object:
    place: str
    id: str
    values: dict[str, str]
    marked: bool
    design: dict[str, str]  # its pair, condition and description
    records: dict[str, str]  # such as its participant


def read_stimuli(path: Path, domain: Domain, attributes: Sequence[str] | None = None) -> Corpus:
    """The table's scenes. Those that hold the same objects are one, under the first of their names.

    Args:
        path: A table with a row for each object.
        domain: Its wording, which the table's own attributes and values extend.
        attributes: The columns that are spoken. By default, all that have no other role.
    """
    rows = read_table(path, ["scene"])
    columns = assign_columns(path, rows, domain, attributes)
    rows = as_meant(rows, [*columns.attributes, "scene", "object_id", "id", "pair", "condition"])
    for column in [*columns.attributes, "condition"]:
        warn_of_lookalikes(rows, column)
    spelt = {
        name: spellings(rows, column, domain.attributes.get(name, Attribute()))
        for column, name in columns.attributes.items()
    }
    items: dict[str, list[_Object]] = {}
    with Problems() as problems:
        records = {name: texts_under(rows, name) for name in columns.records}
        for at, row in enumerate(rows):
            with problems.noting():
                objects = items.setdefault(row["scene"], [])
                objects.append(
                    _object(
                        row, columns, spelt, {name: texts[at] for name, texts in records.items()}
                    )
                )
        whole = Counter(texts_under(rows, "scene"))
        sound = {
            name: objects
            for name, objects in items.items()
            if objects and len(objects) >= whole[name]
        }
        for name, objects in sound.items():
            with problems.noting():
                _check_seen_together(name, objects)
        designs = _designs(sound, problems, every_scene=len(sound) == len(items))

    values = {name: sorted(set(spelling.values())) for name, spelling in spelt.items() if spelling}
    lacked = Counter(
        name
        for objects in items.values()
        for o in objects
        for name in values
        if name not in o.values
    )
    fitted = fit_domain(domain, values, lacked)
    scenes, trials = _scenes(items, designs, fitted)
    for name, count in lacked.items():
        notices.note(
            f"{count} objects have an empty cell under '{name}', and so lack that attribute."
        )
    counts = {"generated": False, "trials": len(trials), "scenes": len(scenes), "left_out": {}}
    roles = columns.others | {name: "empty, not spoken" for name in spelt if name not in values}
    return Corpus(scenes, trials, fitted, narrowed(fitted, values), counts, roles)


def _object(
    row: Row, columns: Columns, spelt: dict[str, dict[str, str]], records: dict[str, str]
) -> _Object:
    if any(row.get(name) and not row.get(name).isdecimal() for name in ROW_NUMBERS):
        raise UserError(f"{row.place}: the first column has no name.", "Name it, or delete it.")
    texts = {name: value_of(row, column) for column, name in columns.attributes.items()}
    if not (values := {name: spelt[name][text.casefold()] for name, text in texts.items() if text}):
        raise UserError(
            f"{row.place}: the object has no attributes.", "Fill one in, or delete the row."
        )
    marked = row.get(columns.roles).lower() in TARGET_WORDS if columns.roles else _is_marked(row)
    design = {column: value_of(row, column) for column in ("pair", "condition", "description")}
    if design["description"] in GAPS:
        design["description"] = ""
    return _Object(
        row.place, row.get("object_id") or row.get("id"), values, marked, design, records
    )


def _is_marked(row: Row) -> bool:
    mark = row.get("target")
    if mark.lower() in _MARKS:
        return _MARKS[mark.lower()]
    if mark in GAPS or is_rival(mark):
        return False
    if not (truth := truth_values([mark])):
        raise UserError(
            f"{row.place}: '{mark}' under 'target' is unclear.", "Write yes or no there."
        )
    return truth[mark]


def _check_seen_together(scene: str, objects: Sequence[_Object]) -> None:
    """Refuse a scene that is written out again for each participant or trial, under one name."""
    for column in objects[0].records:
        showings: dict[str, list[_Object]] = {}
        for item in objects:
            showings.setdefault(item.records[column], []).append(item)
        if len(showings) < 2 or min(map(len, showings.values())) < 2:
            continue
        contents = {
            tuple(sorted(tuple(o.values.items()) for o in shown)) for shown in showings.values()
        }
        each_has_a_target = all(len({o.marked for o in shown}) == 2 for shown in showings.values())
        if each_has_a_target or (len(contents) == 1 and not any(o.marked for o in objects)):
            raise UserError(
                f"{objects[0].place}: scene '{scene}' is written out for each {column} ({notices.listed(showings)}), "
                f"and would be read as one scene of {len(objects)} objects.",
                f"Give each showing its own name under 'scene'. If they are one scene, delete the column '{column}'.",
            )


def _designs(
    items: dict[str, list[_Object]], problems: Problems, every_scene: bool
) -> dict[str, dict[str, str]]:
    """Check each scene against the others, and return its pair and condition."""
    everything = [item for objects in items.values() for item in objects]
    marks, conditions = (
        any(o.marked for o in everything),
        any(o.design["condition"] for o in everything),
    )
    designs: dict[str, dict[str, str]] = {}
    spelt: dict[tuple[str, str], str] = {}
    for name, objects in items.items():
        place = f"{objects[0].place}: scene '{name}'"
        with problems.noting():
            limits.OBJECTS.check(len(objects), place)
            if (other := spelt.setdefault(("scene", name.casefold()), name)) != name:
                raise UserError(
                    f"{place} differs from '{other}' only in case.",
                    "Spell them alike, or more unlike.",
                )
            if len(objects) < 2:
                raise UserError(
                    f"{place} has one object.", "Add another, or check how its name is spelt."
                )
            if marks and not any(o.marked for o in objects):
                raise UserError(
                    f"{place} has no target, and other scenes do.", "Mark one under 'target'."
                )
            if any(o.id for o in objects) and len({o.id for o in objects} - {""}) < len(objects):
                raise UserError(
                    f"{place} has a missing or repeated object_id.", "Give each object its own."
                )
            said = {o.design["description"] for o in objects if o.marked or not marks}
            if stray := next(
                (o for o in objects if o.design["description"] not in {*said, ""}), None
            ):
                raise UserError(
                    f"{stray.place}: a description of what is no target.",
                    "Put it in the target's row.",
                )
        designs[name] = {}
        for column in ("pair", "condition"):
            given = {
                spelt.setdefault((column, x.casefold()), x)
                for o in objects
                if (x := o.design[column])
            }
            designs[name][column] = min(given, default="")
            if len(given) > 1:
                problems.add(
                    UserError(
                        f"{place} has more than one {column}.",
                        "Repeat it under another name for each.",
                    )
                )
        if conditions and not designs[name]["condition"]:
            problems.add(
                UserError(f"{place} has no condition, and other scenes do.", "Fill it in.")
            )
    sizes = Counter(design["pair"] for design in designs.values())
    for name, design in designs.items():
        if every_scene and design["pair"] and sizes[design["pair"]] == 1:
            place = items[name][0].place
            problems.add(
                UserError(
                    f"{place}: only scene '{name}' is in pair '{design['pair']}'.", "Add its match."
                )
            )
    return designs


def _scenes(
    items: dict[str, list[_Object]], designs: dict[str, dict[str, str]], domain: Domain
) -> tuple[list[Scene], pd.DataFrame]:
    marks = any(o.marked for objects in items.values() for o in objects)
    scenes: dict[object, Scene] = {}
    trials = []
    for name, objects in sorted(items.items()):
        things = [
            (
                Thing(
                    o.id or str(number),
                    domain.describe(o.values.items()),
                    frozenset(o.values.items()),
                ),
                o,
            )
            for number, o in enumerate(objects, start=1)
        ]
        things.sort(key=lambda both: (both[0].description, not both[1].marked, both[0].id))
        content = tuple(thing.features for thing, _ in things)
        scene = scenes.setdefault(content, Scene(name, tuple(thing for thing, _ in things)))
        targets = [
            (same, own, o)
            for same, (own, o) in zip(scene.things, things, strict=True)
            if o.marked or not marks
        ]
        for same, own, o in targets:
            trial = name if len(targets) == 1 else f"{name}/{own.id}"
            named = {"trial": trial, "item": name, "scene": scene.id, "target_id": same.id}
            trials.append(named | designs[name] | {"description": o.design["description"]})

    units = scipy.cluster.hierarchy.DisjointSet(scene.id for scene in scenes.values())
    first: dict[str, str] = {}
    for row in trials:
        if row["pair"]:
            units.merge(first.setdefault(row["pair"], row["scene"]), row["scene"])
    unit = {name: least for subset in units.subsets() for least in [min(subset)] for name in subset}
    played = {(row["scene"], row["target_id"]) for row in trials}
    grouped = [
        Scene(
            s.id, tuple(replace(t, is_target=(s.id, t.id) in played) for t in s.things), unit[s.id]
        )
        for s in scenes.values()
    ]
    table = pd.DataFrame(
        [{key: text or None for key, text in row.items()} for row in trials], columns=TRIAL
    )
    return grouped, table.astype("str")
