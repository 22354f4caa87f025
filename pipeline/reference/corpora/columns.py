"""The role of each column in a table of scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UserError, suggest
from pipeline.io import limits, notices
from pipeline.io.cells import texts_under, truth_values
from pipeline.io.rows import Row, names_of
from pipeline.io.tables import NOTES, ROW_NUMBERS, columns_of
from pipeline.reference.corpora.bookkeeping import (
    TARGET_WORDS,
    Suspicion,
    holds_roles,
    names_bookkeeping,
    suspicion_of,
)
from pipeline.reference.domain import RESERVED, Domain

DESIGN = {
    "scene": "groups the objects that are seen together",
    "object_id": "names the object",
    "id": "names the object",
    "target": "marks the targets",
    "pair": "matches scenes",
    "condition": "a factor, by which results are broken down",
    "description": "what a person said of the target",
}
_PLAIN_ATTRIBUTES = ("type", "colour", "color", "size", "orientation", "shape", "pattern")
_TOTAL = "all"  # the row of the results that sums over attributes


@dataclass(frozen=True)
class Columns:
    """How a table's columns are used."""

    attributes: dict[str, str]  # each spoken column, with the domain's spelling of its name
    others: dict[str, str]  # the role of every other column, in words
    roles: str | None  # the column that says `target` or `distractor`, where none is named `target`

    @property
    def records(self) -> list[str]:
        """The unspoken columns with names such as `participant`."""
        return [name for name in self.others if name not in DESIGN and names_bookkeeping(name)]


def assign_columns(
    path: Path, rows: Sequence[Row], domain: Domain, chosen: Sequence[str] | None
) -> Columns:
    """Give each column its role, and warn of those that look like bookkeeping.

    Args:
        path: The table, for messages.
        rows: Its rows.
        domain: The columns that it names are attributes, except those under `position`.
        chosen: The setting `corpus.attributes`. If it is given, just these columns are spoken.
    """
    names, scenes = columns_of(rows), texts_under(rows, "scene")
    wanted = None if chosen is None else _chosen_columns(path, names, chosen)
    others = {name: role for name in names if (role := _fixed_role(name, rows[0], domain, wanted))}
    claimed = {*DESIGN, *NOTES, *names_of(domain.position), *(wanted or ())}
    unclaimed = [] if "target" in names else [name for name in names if name not in claimed]
    if roles := next((name for name in unclaimed if _marks_targets(rows, name, scenes)), None):
        others[roles] = DESIGN["target"]
        notices.note(f"{path}: the column '{roles}' marks the targets, and is not spoken.")

    known = {
        *names_of([*domain.attributes, *domain.preference, *domain.contrast]),
        *_PLAIN_ATTRIBUTES,
    }
    known |= {f"object{joint}{name}" for name in known for joint in "_ "}
    suspicions = {}
    undecided = [name for name in names if name not in {*others, *RESERVED, *(wanted or ())}]
    for name in undecided:
        cells = texts_under(rows, name)
        if any(cells) and (suspicion := suspicion_of(name, cells, scenes, is_known=name in known)):
            suspicions[name] = suspicion
        elif name not in known and _copies_targets(rows, cells):
            suspicions[name] = Suspicion(
                "it differs between the targets and all other objects", False
            )
    others |= {
        name: "bookkeeping, not spoken"
        for name, suspicion in suspicions.items()
        if suspicion.is_strong
    }
    spoken = [name for name in names if name not in others]
    _warn_of_bookkeeping(
        path, rows, suspicions, [name for name in spoken if name not in suspicions]
    )
    _check_attributes(path, spoken)
    spelt = {name.lower(): name for name in domain.attributes}
    return Columns({name: spelt.get(name, name) for name in spoken}, others, roles)


def _fixed_role(name: str, row: Row, domain: Domain, wanted: Sequence[str] | None) -> str | None:
    """The role of a column that is not spoken, whatever it holds."""
    if name in DESIGN:
        return DESIGN[name]
    if name in ROW_NUMBERS:
        return "row numbers, not spoken"
    if wanted is not None:
        return None if name in wanted else "not in corpus.attributes, not spoken"
    if name in NOTES:
        return "notes, not spoken"
    if name in names_of(domain.position):
        return "a position, not spoken"
    return "hidden in the sheet, not spoken" if name in row.hidden else None


def _warn_of_bookkeeping(
    path: Path, rows: Sequence[Row], suspicions: dict[str, Suspicion], sure: list[str]
) -> None:
    for number, (name, suspicion) in enumerate(suspicions.items(), start=1):
        text = f"{path}: the column '{name}' ({notices.listed(filter(None, texts_under(rows, name)), 2)}) "
        if suspicion.is_strong:
            text += f"is taken for bookkeeping, and is not spoken: {suspicion.reason}."
        else:
            text += f"is spoken in each description, but may be bookkeeping: {suspicion.reason}."
        if suspicion.may_mark_targets and "target" not in columns_of(rows):
            text += " To mark targets with it, name it `target`."
        if number == len(suspicions):
            text += f" To choose the spoken columns, set corpus.attributes=[{','.join(sure) or 'type,colour'}] or the like."
        notices.warn(text)


def _chosen_columns(path: Path, names: Sequence[str], chosen: Sequence[str]) -> list[str]:
    wanted = names_of(chosen)
    for name in wanted:
        if name in DESIGN:
            raise UserError(
                f"corpus.attributes names '{name}', but in {path} that column has a role of its own.",
                "To have it spoken, rename the column.",
            )
        if name not in names or name in ROW_NUMBERS:
            raise UserError(
                f"corpus.attributes names '{name}', which is no column of {path}.",
                suggest(name, names),
            )
    return wanted


def _marks_targets(rows: Sequence[Row], name: str, scenes: Sequence[str]) -> bool:
    """Whether a column of roles gives every scene a target."""
    cells = texts_under(rows, name)
    marked = {
        scene for scene, cell in zip(scenes, cells, strict=True) if cell.lower() in TARGET_WORDS
    }
    return marked == set(scenes) and holds_roles(cells, only=name in _PLAIN_ATTRIBUTES)


def _copies_targets(rows: Sequence[Row], cells: Sequence[str]) -> bool:
    """Whether a column has one value for every target, and never has it otherwise."""
    marks = texts_under(rows, "target")
    is_yes = truth_values({mark for mark in marks if mark})
    is_target = [is_yes.get(mark, bool(mark)) for mark in marks]
    of_targets = [cell for cell, target in zip(cells, is_target, strict=True) if target]
    return (
        len(of_targets) > 1
        and len({*of_targets}) == 1
        and cells.count(of_targets[0]) == len(of_targets) < len(cells)
    )


def _check_attributes(path: Path, spoken: Sequence[str]) -> None:
    if taken := [name for name in spoken if name in (*RESERVED, _TOTAL)]:
        raise UserError(
            f"{path}: an attribute cannot be named '{taken[0]}'.",
            "Rename it. `type` is the noun, `object_id` names an object, and `target` marks one.",
        )
    if not spoken:
        raise UserError(
            f"{path} has no attribute columns.",
            "Add some, such as type and colour, or set corpus.attributes.",
        )
    limits.ATTRIBUTES.check(len(spoken), path)
