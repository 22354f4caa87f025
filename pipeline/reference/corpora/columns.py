"""The role of each column in a table of scenes. A column is spoken if descriptions include it."""

import re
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
IMAGE, PICTURE_ROLE = "image", "the picture that participants see, not spoken"
_PICTURE = re.compile(r".+\.(png|jpe?g|gif|svg|bmp|webp|tiff?|heic)", re.IGNORECASE)
_PLAIN_ATTRIBUTES = ("type", "colour", "color", "size", "orientation", "shape", "pattern")
_LEAST_SAID = 0.1  # a column is part of descriptions if this share of people's use its words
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

    @property
    def factors(self) -> list[str]:
        """The unspoken columns that the user has added."""
        own = {*DESIGN, *NOTES, *ROW_NUMBERS, self.roles}
        return [name for name in self.others if name not in own]


def assign_columns(
    path: Path,
    rows: Sequence[Row],
    domain: Domain,
    chosen: Sequence[str] | None,
    said: Sequence[str] = (),
) -> Columns:
    """Give each column its role, and warn of the columns that look like bookkeeping.

    Args:
        path: The table, for messages.
        rows: The table's rows.
        domain: The columns that it names are attributes, except those under `position`.
        chosen: The setting `corpus.attributes`. If it is given, just these columns are spoken.
        said: People's descriptions. A doubtful column with one value for each scene is a factor,
            unless people use its words.
    """
    names = columns_of(rows)
    wanted = None if chosen is None else _chosen_columns(path, names, chosen)
    others = {}
    for name in names:
        if role := _fixed_role(name, rows[0], domain, wanted):
            others[name] = role
    if IMAGE not in (wanted or ()) and any(map(_PICTURE.fullmatch, texts_under(rows, IMAGE))):
        others[IMAGE] = PICTURE_ROLE

    claimed = {*DESIGN, *NOTES, *names_of(domain.position), *(wanted or ())}
    unclaimed = [name for name in names if name not in claimed]
    role_column = None if "target" in names else _role_column(rows, unclaimed)
    if role_column:
        others[role_column] = DESIGN["target"]
        notices.note(f"{path}: the column '{role_column}' marks the targets, and is not spoken.")

    decided = {*others, *RESERVED, *(wanted or ())}
    suspicions = _suspicions(rows, [name for name in names if name not in decided], domain)
    for name, suspicion in list(suspicions.items()):
        if said and _is_a_factor(rows, name, () if suspicion.is_strong else said):
            others[name] = "a factor, not spoken"
            del suspicions[name]
        elif suspicion.is_strong:
            others[name] = "bookkeeping, not spoken"

    spoken = [name for name in names if name not in others]
    unsuspected = [name for name in spoken if name not in suspicions]
    _warn_of_bookkeeping(path, rows, suspicions, unsuspected)
    _check_attributes(path, spoken)
    domain_spellings = {name.lower(): name for name in domain.attributes}
    attributes = {name: domain_spellings.get(name, name) for name in spoken}
    return Columns(attributes, others, role_column)


def _suspicions(rows: Sequence[Row], names: Sequence[str], domain: Domain) -> dict[str, Suspicion]:
    """Those of the named columns that look like bookkeeping, each with the reason."""
    domain_names = names_of(
        [*domain.attributes, *domain.preference, *domain.contrast, *domain.levels]
    )
    known = {*domain_names, *_PLAIN_ATTRIBUTES}
    known |= {prefix + name for name in known for prefix in ("object_", "object ")}
    scenes = texts_under(rows, "scene")
    suspicions = {}
    for name in names:
        cells = texts_under(rows, name)
        if any(cells) and (suspicion := suspicion_of(name, cells, scenes, is_known=name in known)):
            suspicions[name] = suspicion
        elif name not in known and _copies_targets(rows, cells):
            reason = "it differs between the targets and all other objects"
            suspicions[name] = Suspicion(reason, is_strong=False)
    return suspicions


def _is_a_factor(rows: Sequence[Row], name: str, said: Sequence[str]) -> bool:
    """Whether a column has one value for each scene, and few descriptions use its words."""
    cells = zip(texts_under(rows, "scene"), texts_under(rows, name), strict=True)
    filled = {(scene, cell.casefold()) for scene, cell in cells if cell}
    if len(filled) > len(dict(filled)):
        return False
    words = "|".join(map(re.escape, {name, *dict(filled).values()}))
    uses = sum(bool(re.search(rf"\b({words})\b", text.casefold())) for text in said)
    return uses <= _LEAST_SAID * len(said)


def _fixed_role(name: str, row: Row, domain: Domain, wanted: Sequence[str] | None) -> str | None:
    """The role of a column that is never spoken, whatever it holds. Any other column gets None."""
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
    path: Path, rows: Sequence[Row], suspicions: dict[str, Suspicion], unsuspected: list[str]
) -> None:
    """Warn of each suspected column. The last warning also says how to choose the columns."""
    for number, (name, suspicion) in enumerate(suspicions.items(), start=1):
        examples = notices.listed(filter(None, texts_under(rows, name)), most=2)
        text = f"{path}: the column '{name}' ({examples}) "
        if suspicion.is_strong:
            text += f"is taken for bookkeeping, and is not spoken: {suspicion.reason}."
        else:
            text += f"is spoken in each description, but may be bookkeeping: {suspicion.reason}."
        if suspicion.may_mark_targets and "target" not in columns_of(rows):
            text += " To mark targets with it, name it `target`."
        if number == len(suspicions):
            setting = ",".join(unsuspected) or "type,colour"
            text += f" To choose the spoken columns, set corpus.attributes=[{setting}] or the like."
        notices.warn(text)


def _chosen_columns(path: Path, names: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """The columns that `corpus.attributes` names, after checking that each can be spoken."""
    wanted = names_of(chosen)
    for name in wanted:
        if name in DESIGN:
            raise UserError(
                f"corpus.attributes names '{name}', "
                f"but in {path} that column has a role of its own.",
                "To have it spoken, rename the column.",
            )
        if name not in names or name in ROW_NUMBERS:
            raise UserError(
                f"corpus.attributes names '{name}', which is no column of {path}.",
                suggest(name, names),
            )
    return wanted


def _role_column(rows: Sequence[Row], names: Sequence[str]) -> str | None:
    """The first of the named columns that holds roles and gives every scene a target."""
    scenes = texts_under(rows, "scene")
    for name in names:
        cells = texts_under(rows, name)
        marked = {
            scene for scene, cell in zip(scenes, cells, strict=True) if cell.lower() in TARGET_WORDS
        }
        if marked == set(scenes) and holds_roles(cells, only=name in _PLAIN_ATTRIBUTES):
            return name
    return None


def _copies_targets(rows: Sequence[Row], cells: Sequence[str]) -> bool:
    """Whether a column gives all the targets one value, which no other object has."""
    marks = texts_under(rows, "target")
    is_yes = truth_values({mark for mark in marks if mark})
    is_target = [is_yes.get(mark, bool(mark)) for mark in marks]
    target_cells = [cell for cell, target in zip(cells, is_target, strict=True) if target]
    if len(target_cells) < 2 or len(set(target_cells)) > 1:
        return False
    return cells.count(target_cells[0]) == len(target_cells) < len(cells)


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
