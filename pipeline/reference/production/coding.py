"""Which attributes an answer mentions: by the user's own coding, or else by the wide rule."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pipeline.errors import UserError, suggest
from pipeline.io.cells import GAPS, texts_under, truth_values
from pipeline.io.rows import Row
from pipeline.io.tables import columns_of
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, Thing
from pipeline.reference.semantics.reading import Reader, Reading

LISTED = "mentioned"  # the column that lists an answer's attributes
USABLE = ("coded", "read", "loose")  # an answer with any other status is left out
_MARK = r"(?:mention(?:s|ed)?|said|use[sd]?)"  # as in colour_mentioned or `mentions colour`


@dataclass(frozen=True)
class Coding:
    """What was made of one answer."""

    status: str  # one of `USABLE`, or why the answer is left out
    mentions: frozenset[str] = frozenset()
    unread: tuple[str, ...] = ()

    @property
    def columns(self) -> dict[str, str]:
        """The answer's cells in responses.parquet."""
        mentions = as_cell(self.mentions)
        return {"status": self.status, "mentions": mentions, "unread": " ".join(self.unread)}


def as_cell(mentions: Iterable[str]) -> str:
    """Some attributes, as a table holds them."""
    return json.dumps(sorted(mentions), ensure_ascii=False)


def from_reading(reading: Reading, target: Thing, scene: Scene) -> Coding:
    """The coding of a description that the rule has read.

    If the known words do not single out the target, an unknown word probably does. So such a
    description is unreadable, and is not taken for one that says too little.
    """
    if not reading.true_of(target.features):
        return Coding("false", unread=reading.unread)
    rivals = [thing for thing in scene.things if thing.features != target.features]
    if reading.unread and any(reading.true_of(thing.features) for thing in rivals):
        return Coding("unreadable", unread=reading.unread)
    mentions = frozenset(name for name, _ in target.features if reading.mentions(name))
    return Coding("read", mentions, reading.unread)


class Coder:
    """Codes the rows of one table of answers.

    Attributes:
        columns: The columns that hold the user's own coding.
    """

    def __init__(self, rows: Sequence[Row], domain: Domain) -> None:
        self._read = cache(Reader(domain, "wide").read)
        self._attributes = {_key(name): name for name in domain.attributes}
        self._marks: dict[str, str] = {}  # the attribute of each column of yes and no
        for column in columns_of(rows):
            name = self._attributes.get(re.sub(f"^{_MARK}|{_MARK}$", "", _key(column)))
            if name is None:
                continue
            # A column that just has an attribute's name may hold the target's value instead.
            cells = set(texts_under(rows, column)) - GAPS - {""}
            is_coding = truth_values(cells) and not truth_values(domain.attributes[name].wording)
            if _key(column) != _key(name) or is_coding:
                self._marks[column] = name
        self.columns = [*self._marks, *({LISTED} & set(columns_of(rows)))]

    def code(self, row: Row, target: Thing, scene: Scene) -> Coding:
        """The user's coding wins for each attribute that it covers, and the rule reads the rest."""
        has = {name for name, _ in target.features}
        given = self._listed(row) | self._marked(row)
        if lacked := [name for name, is_said in given.items() if is_said and name not in has]:
            raise UserError(
                f"{row.place}: the coding has {lacked[0]}, which '{target.description}' lacks.",
                "Mend the coding, or the target's row in the scenes.",
            )
        coded = frozenset(name for name, is_said in given.items() if is_said)
        text = row.get("description")
        if text in GAPS or not text:
            return Coding("coded", coded) if given else Coding("blank")
        reading = self._read(text)
        if not given:
            meant = _as_meant(reading, target, scene)
            coding = from_reading(meant, target, scene)
            is_loose = coding.status == "read" and meant != reading
            return replace(coding, status="loose") if is_loose else coding
        return Coding("coded", coded | set(filter(reading.mentions, has - given.keys())))

    def _listed(self, row: Row) -> dict[str, bool]:
        text = row.get(LISTED)
        if not text or text in GAPS:
            return {}
        mentions = dict.fromkeys(self._attributes.values(), False)
        for part in re.split(r"\s*(?:[,;+&|/]|\band\b)\s*", text):
            for word in [part] if _key(part) in self._attributes else part.split():
                if _key(word) in self._attributes:
                    mentions[self._attributes[_key(word)]] = True
                elif _key(word) != "none":
                    raise UserError(
                        f"{row.place}: '{word}' under '{LISTED}' is no attribute.",
                        suggest(word, [*mentions, "none"]),
                    )
        return mentions

    def _marked(self, row: Row) -> dict[str, bool]:
        mentions = {}
        for column, name in self._marks.items():
            cell = row.get(column)
            if cell and cell not in GAPS:
                if not (truth := truth_values([cell])):
                    problem = f"{row.place}: '{cell}' under '{column}' is unclear."
                    raise UserError(problem, "Write 1 or 0 there, or leave the cell empty.")
                mentions[name] = truth[cell]
        return mentions


def _as_meant(reading: Reading, target: Thing, scene: Scene) -> Reading:
    """A reading in which a value that no object of the scene has stands for the target's.

    A person who calls a purple thing pink has mentioned its colour, unless another thing is pink.
    """
    values = dict(target.features)
    in_scene = {feature for thing in scene.things for feature in thing.features}
    claims = []
    for claim in reading.claims:
        fits_something = any((claim.attribute, value) in in_scene for value in claim.values)
        if claim.attribute in values and not claim.denied and not fits_something:
            claims.append(replace(claim, values=frozenset([values[claim.attribute]])))
        else:
            claims.append(claim)
    return replace(reading, claims=tuple(claims))


def _key(name: str) -> str:
    """A name, whatever its case, its separators and its spelling of `colour`."""
    return re.sub(r"[\W_]", "", name.casefold()).replace("color", "colour")
