"""The items of a table of scenes, and the checks that they make a sound design.

An item is the set of rows that share a name under `scene`. Messages call it a scene, as users do.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.errors import Problems, UserError
from pipeline.io import limits, notices


@dataclass(frozen=True)
class Entry:
    """One object, as a row of the table gives it."""

    place: str  # the file and row, for messages
    id: str
    values: dict[str, str]  # by attribute
    marked: bool  # whether the table marks the object as a target
    design: dict[str, str]  # the row's pair, condition and description
    records: dict[str, str]  # the row's bookkeeping, such as the participant
    factors: dict[str, str]  # the row's cells in all the user's unspoken columns


Items = dict[str, list[Entry]]  # by name
Designs = dict[str, dict[str, str]]  # each item's pair and condition, by the item's name


def has_marks(items: Items) -> bool:
    """Whether the table marks any target. If it marks none, every object is a target."""
    return any(entry.marked for entries in items.values() for entry in entries)


def check_items(items: Items, row_counts: Mapping[str, int], problems: Problems) -> Designs:
    """Check each item, alone and against the others, and return each item's pair and condition.

    Args:
        items: The rows that could be read.
        row_counts: How many rows the table has for each item. An item that lost a faulty row is not
            checked, since it would seem to have further faults.
        problems: Gathers the errors.
    """
    complete = {
        name: entries
        for name, entries in items.items()
        if entries and len(entries) >= row_counts[name]
    }
    for name, entries in complete.items():
        with problems.noting():
            _check_seen_together(name, entries)
    designs = _designs(complete, problems)
    if len(complete) == len(items):
        _check_pairs(items, designs, problems)
    return designs


def _check_seen_together(name: str, entries: Sequence[Entry]) -> None:
    """Refuse a scene that is written out again for each participant or trial, under one name."""
    for column in entries[0].records:
        showings: dict[str, list[Entry]] = {}
        for entry in entries:
            showings.setdefault(entry.records[column], []).append(entry)
        if len(showings) < 2 or min(map(len, showings.values())) < 2:
            continue
        contents = {
            tuple(sorted(tuple(entry.values.items()) for entry in showing))
            for showing in showings.values()
        }
        are_unmarked_copies = len(contents) == 1 and not any(entry.marked for entry in entries)
        each_has_target_and_distractor = all(
            {entry.marked for entry in showing} == {True, False} for showing in showings.values()
        )
        if each_has_target_and_distractor or are_unmarked_copies:
            raise UserError(
                f"{entries[0].place}: scene '{name}' is written out for each {column} "
                f"({notices.listed(showings)}), "
                f"and would be read as one scene of {len(entries)} objects.",
                "Give each showing its own name under 'scene'. "
                f"If they are one scene, delete the column '{column}'.",
            )


def _designs(items: Items, problems: Problems) -> Designs:
    """Check each item's name and objects, and find its pair and condition."""
    table_has_marks = has_marks(items)
    table_has_conditions = any(
        entry.design["condition"] for entries in items.values() for entry in entries
    )
    first_spellings: dict[tuple[str, str], str] = {}

    def first_spelling(column: str, text: str) -> str:
        return first_spellings.setdefault((column, text.casefold()), text)

    designs: Designs = {}
    for name, entries in items.items():
        place = f"{entries[0].place}: scene '{name}'"
        with problems.noting():
            limits.OBJECTS.check(len(entries), place)
            earlier_name = first_spelling("scene", name)
            if earlier_name != name:
                raise UserError(
                    f"{place} differs from '{earlier_name}' only in case.",
                    "Spell them alike, or more unlike.",
                )
            _check_objects(place, entries, table_has_marks)
        designs[name] = {}
        for column in ("pair", "condition"):
            texts = [entry.design[column] for entry in entries]
            labels = {first_spelling(column, text) for text in texts if text}
            designs[name][column] = min(labels, default="")
            if len(labels) > 1:
                fix = "Repeat it under another name for each."
                problems.add(UserError(f"{place} has more than one {column}.", fix))
        if table_has_conditions and not designs[name]["condition"]:
            problem = f"{place} has no condition, and other scenes do."
            problems.add(UserError(problem, "Fill it in."))
    return designs


def _check_objects(place: str, entries: Sequence[Entry], table_has_marks: bool) -> None:
    """Refuse an item whose objects cannot make a game."""
    if len(entries) < 2:
        raise UserError(f"{place} has one object.", "Add another, or check how its name is spelt.")
    targets = [entry for entry in entries if entry.marked or not table_has_marks]
    if not targets:
        raise UserError(f"{place} has no target, and other scenes do.", "Mark one under 'target'.")
    ids = {entry.id for entry in entries if entry.id}
    if ids and len(ids) < len(entries):
        raise UserError(
            f"{place} has a missing or repeated object_id.", "Give each object its own."
        )
    # A distractor's row may repeat a target's description, but may not have one of its own.
    descriptions = {target.design["description"] for target in targets}
    for entry in entries:
        if entry.design["description"] and entry.design["description"] not in descriptions:
            raise UserError(
                f"{entry.place}: a description of what is no target.", "Put it in the target's row."
            )


def _check_pairs(items: Items, designs: Designs, problems: Problems) -> None:
    """Report each pair that holds only one item."""
    sizes = Counter(design["pair"] for design in designs.values())
    for name, design in designs.items():
        if design["pair"] and sizes[design["pair"]] == 1:
            problem = f"{items[name][0].place}: only scene '{name}' is in pair '{design['pair']}'."
            problems.add(UserError(problem, "Add its match."))
