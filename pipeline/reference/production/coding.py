"""Which attributes an answer mentions: by the user's own coding, or else by the wide rule."""

import json
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pipeline.errors import UserError, suggest
from pipeline.io import notices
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

    If the known words do not single out the target, a place or an unknown word probably does. So
    such a description is left out, and is not taken for one that says too little.
    """
    if not reading.true_of(target.features):
        return Coding("false", unread=reading.unread)
    rivals = [thing for thing in scene.things if thing.features != target.features]
    if any(reading.true_of(thing.features) for thing in rivals):
        if reading.has_place:
            return Coding("position")
        if reading.unread:
            return Coding("unreadable", unread=reading.unread)
    mentions = frozenset(name for name, _ in target.features if reading.mentions(name))
    return Coding("read", mentions, reading.unread)


class Coder:
    """Codes the rows of one table of answers.

    Attributes:
        columns: The columns that hold the user's own coding.
    """

    def __init__(self, rows: Sequence[Row], domain: Domain) -> None:
        self._read = cache(Reader(domain, "wide", of_participants=True).read)
        self._attributes = {"noun": domain.noun} if domain.noun else {}
        self._attributes |= {_key(name): name for name in domain.attributes}
        self._marks = dict(self._columns_of_marks(rows, domain))
        self.columns = [*self._marks, *({LISTED} & set(columns_of(rows)))]
        # An attribute that no list names, such as the noun, is no part of the user's scheme.
        words = {word for row in rows for word in self._words_listed(row)}
        only_none = words == {"none"}
        self._in_lists = [x for key, x in self._attributes.items() if key in words or only_none]
        self._has_words = any(map(_words_of, rows))
        uncoded = [
            x for x in domain.attributes if x not in [*self._marks.values(), *self._in_lists]
        ]
        if self.columns and uncoded and not self._has_words:
            notices.warn(
                f"The answers have neither words nor a coding for {notices.listed(uncoded)}, which "
                f"therefore counts as never mentioned. If people did mention it, add a column "
                f"such as '{uncoded[0]}_mentioned'."
            )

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
        text = _words_of(row)
        if not text:
            # A spreadsheet's formulas code a skipped trial as all zeros.
            is_answer = coded if self._has_words else given
            return Coding("coded", coded) if is_answer else Coding("blank")
        reading = self._read(text)
        if not given:
            meant = _as_meant(reading, target, scene)
            coding = from_reading(meant, target, scene)
            is_loose = coding.status == "read" and meant != reading
            return replace(coding, status="loose") if is_loose else coding
        uncoded = has - given.keys()
        mentions = coded | set(filter(reading.mentions, uncoded))
        return Coding("coded", mentions, reading.unread if uncoded - mentions else ())

    def _columns_of_marks(self, rows: Sequence[Row], domain: Domain) -> Iterator[tuple[str, str]]:
        """Each column of yes and no, with the attribute that it codes."""
        for column in columns_of(rows):
            key = re.sub(f"^{_MARK}|{_MARK}$", "", _key(column))
            name = self._attributes.get(key)
            is_yes_or_no = truth_values(set(texts_under(rows, column)) - GAPS - {""})
            if name and key != _key(column):
                yield column, name
            elif name and is_yes_or_no and not truth_values(domain.attributes[name].wording):
                yield column, name  # with other cells, it would hold the target's value
            elif "mention" in _key(column) and key and is_yes_or_no:
                notices.warn(
                    f"The answers' column '{column}' looks like a coding, but is taken as a "
                    f"factor, since the attributes are {notices.listed(domain.attributes)}. To "
                    "have a column of the scenes spoken, list it in corpus.attributes."
                )

    def _words_listed(self, row: Row) -> list[str]:
        """The keys of what a row lists under `mentioned`."""
        text = row.get(LISTED)
        parts = [] if text in GAPS else re.split(r"\s*(?:[,;+&|/]|\band\b)\s*", text)
        words = ([part] if _key(part) in self._attributes else part.split() for part in parts)
        return [_key(word) for some in words for word in some]

    def _listed(self, row: Row) -> dict[str, bool]:
        words = self._words_listed(row)
        if unknown := [word for word in words if word not in {*self._attributes, "none"}]:
            raise UserError(
                f"{row.place}: '{unknown[0]}' under '{LISTED}' is no attribute.",
                suggest(unknown[0], [*dict.fromkeys(self._attributes.values()), "none"]),
            )
        said = {self._attributes.get(word) for word in words}
        return {name: name in said for name in self._in_lists if words}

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


def _words_of(row: Row) -> str:
    """A row's description, unless it is a gap or only punctuation, such as `?`."""
    text = row.get("description")
    return (
        "" if text in GAPS or not text.strip(f"{string.punctuation} \u2013\u2014\u2026") else text
    )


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
