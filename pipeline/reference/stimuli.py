"""Reading scenes from a user's table, which has a row for each object."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import scipy

from pipeline.errors import Problems, UserError
from pipeline.io import limits
from pipeline.io.rows import Row
from pipeline.io.tables import read_table
from pipeline.reference.domain import RESERVED, Attribute, Domain
from pipeline.reference.scenes import TRIAL, Corpus, Scene, Thing
from pipeline.reference.wording import NO, YES, fit_domain, narrowed

log = logging.getLogger(__name__)

DESIGN = ("scene", "object_id", "id", "target", "pair", "condition", "description")
PASSED_OVER = ("note", "notes", "comment", "comments")
_ROW_NUMBERS = ("", "unnamed: 0")  # as pandas and R write them
_TRUTH = dict.fromkeys([*YES, "on"], "yes") | dict.fromkeys([*NO, "off"], "no")  # as YAML reads them
_MARKS = dict.fromkeys([*YES, "x", "y", "target"], True) | dict.fromkeys([*NO, "", "n", "distractor"], False)


@dataclass(frozen=True)
class _Object:
    place: str
    id: str
    values: dict[str, str]
    marked: bool
    design: dict[str, str]  # its pair, condition and description


def read_stimuli(path: Path, domain: Domain) -> Corpus:
    """The table's scenes. Those that hold the same objects are one, under the first of their names."""
    rows = read_table(path, ["scene"])
    columns = _attribute_columns(path, rows, domain)
    items: dict[str, list[_Object]] = {}
    with Problems() as problems:
        spelt = _spellings(rows, columns, domain)
        for row in rows:
            with problems.noting():
                items.setdefault(row["scene"], [])
                items[row["scene"]].append(_object(row, columns, spelt))
        whole = Counter(str(row.cells.get("scene")).strip() for row in rows)
        sound = {name: objects for name, objects in items.items() if objects and len(objects) >= whole[name]}
        designs = _designs(sound, problems, every_scene=len(sound) == len(items))

    values = {name: sorted(set(spelt[name].values())) for name in columns.values() if spelt[name]}
    lacked = Counter(name for its in items.values() for o in its for name in values if name not in o.values)
    fitted = fit_domain(domain, values, lacked)
    scenes, trials = _scenes(items, designs, fitted)
    for name, count in lacked.items():
        log.info("%d objects have an empty cell under '%s', and so lack that attribute.", count, name)
    counts = {"generated": False, "trials": len(trials), "scenes": len(scenes), "left_out": {}}
    return Corpus(scenes, trials, fitted, narrowed(fitted, values), counts)


def _attribute_columns(path: Path, rows: Sequence[Row], domain: Domain) -> dict[str, str]:
    """Each column that is an attribute, with the domain's spelling of its name."""
    names = list({name: None for row in rows for name in row.cells})
    unseen = [name for name in names if name in PASSED_OVER or name in map(str.lower, domain.position)]
    if unseen:
        log.info("%s: the model is not shown the columns %s.", path, ", ".join(unseen))
    spelt = {name.lower(): name for name in domain.attributes}
    columns = {name: spelt.get(name, name) for name in names if name not in {*DESIGN, *_ROW_NUMBERS, *unseen}}
    if taken := [name for name in columns if name in RESERVED]:
        raise UserError(
            f"{path}: an attribute cannot be named '{taken[0]}'.",
            "Rename it. `type` is the noun, `object_id` names an object, and `target` marks one.",
        )
    if not columns:
        raise UserError(f"{path} has no attribute columns.", "Add some, such as type and colour.")
    limits.ATTRIBUTES.check(len(columns), path)
    return columns


def _spellings(rows: Sequence[Row], columns: dict[str, str], domain: Domain) -> dict[str, dict[str, str]]:
    """One spelling for values that differ only in case: the domain's, or else that with the fewest capitals."""
    found = {}
    for column, name in columns.items():
        seen = {_value(row, column) for row in rows if isinstance(row.cells.get(column), str)} - {""}
        spelt = {value.casefold(): value for value in sorted(seen)}
        known = {value.casefold(): value for value in domain.attributes.get(name, Attribute()).named}
        truth_values = _TRUTH if known.keys() & {"yes", "no"} else ("yes", "no", "true", "false")
        if all(value in truth_values for value in spelt):
            spelt = {value: _TRUTH[value] for value in spelt}
        found[name] = {key: known.get(key) or known.get(value, value) for key, value in spelt.items()}
    return found


def _value(row: Row, column: str) -> str:
    return " ".join(row.get(column).split())


def _object(row: Row, columns: dict[str, str], spelt: dict[str, dict[str, str]]) -> _Object:
    if any(row.get(name) and not row.get(name).isdecimal() for name in _ROW_NUMBERS):
        raise UserError(f"{row.place}: the first column has no name.", "Name it, or delete it.")
    values = {name: spelt[name][text.casefold()] for column, name in columns.items() if (text := _value(row, column))}
    if not values:
        raise UserError(f"{row.place}: the object has no attributes.", "Fill one in, or delete the row.")
    if (mark := row.get("target").lower()) not in _MARKS:
        raise UserError(f"{row.place}: '{row.get('target')}' under 'target' is unclear.", "Write yes or no there.")
    design = {column: _value(row, column) for column in ("pair", "condition", "description")}
    return _Object(row.place, row.get("object_id") or row.get("id"), values, _MARKS[mark], design)


def _designs(items: dict[str, list[_Object]], problems: Problems, every_scene: bool) -> dict[str, dict[str, str]]:
    """Check each scene against the others, and return its pair and condition."""
    everything = [item for objects in items.values() for item in objects]
    marks, conditions = any(o.marked for o in everything), any(o.design["condition"] for o in everything)
    designs: dict[str, dict[str, str]] = {}
    spelt: dict[tuple[str, str], str] = {}
    for name, objects in items.items():
        place = f"{objects[0].place}: scene '{name}'"
        with problems.noting():
            limits.OBJECTS.check(len(objects), place)
            if (other := spelt.setdefault(("scene", name.casefold()), name)) != name:
                raise UserError(f"{place} differs from '{other}' only in case.", "Spell them alike, or more unlike.")
            if len(objects) < 2:
                raise UserError(f"{place} has one object.", "Add another, or check how its name is spelt.")
            if marks and not any(o.marked for o in objects):
                raise UserError(f"{place} has no target, and other scenes do.", "Mark one under 'target'.")
            if any(o.id for o in objects) and len({o.id for o in objects} - {""}) < len(objects):
                raise UserError(f"{place} has a missing or repeated object_id.", "Give each object its own.")
            said = {o.design["description"] for o in objects if o.marked or not marks}
            if stray := next((o for o in objects if o.design["description"] not in {*said, ""}), None):
                raise UserError(f"{stray.place}: a description of what is no target.", "Put it in the target's row.")
        designs[name] = {}
        for column in ("pair", "condition"):
            given = {spelt.setdefault((column, x.casefold()), x) for o in objects if (x := o.design[column])}
            designs[name][column] = min(given, default="")
            if len(given) > 1:
                problems.add(
                    UserError(f"{place} has more than one {column}.", "Repeat it under another name for each.")
                )
        if conditions and not designs[name]["condition"]:
            problems.add(UserError(f"{place} has no condition, and other scenes do.", "Fill it in."))
    sizes = Counter(design["pair"] for design in designs.values())
    if sizes["NA"]:
        log.warning("%d scenes are in a pair named NA. If they have no pair, leave those cells empty.", sizes["NA"])
    for name, design in designs.items():
        if every_scene and design["pair"] and sizes[design["pair"]] == 1:
            place = items[name][0].place
            problems.add(UserError(f"{place}: only scene '{name}' is in pair '{design['pair']}'.", "Add its match."))
    return designs


def _scenes(
    items: dict[str, list[_Object]], designs: dict[str, dict[str, str]], domain: Domain
) -> tuple[list[Scene], pd.DataFrame]:
    marks = any(o.marked for objects in items.values() for o in objects)
    scenes: dict[object, Scene] = {}
    trials = []
    for name, objects in sorted(items.items()):
        things = [
            (Thing(o.id or str(number), domain.describe(o.values.items()), frozenset(o.values.items())), o)
            for number, o in enumerate(objects, start=1)
        ]
        things.sort(key=lambda both: (both[0].description, not both[1].marked, both[0].id))
        content = tuple(thing.features for thing, _ in things)
        scene = scenes.setdefault(content, Scene(name, tuple(thing for thing, _ in things)))
        targets = [(same, own, o) for same, (own, o) in zip(scene.things, things, strict=True) if o.marked or not marks]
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
    found = [
        Scene(s.id, tuple(replace(t, is_target=(s.id, t.id) in played) for t in s.things), unit[s.id])
        for s in scenes.values()
    ]
    return found, pd.DataFrame([{key: x or None for key, x in row.items()} for row in trials], columns=TRIAL).astype(
        "str"
    )
