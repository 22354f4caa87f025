"""Telling bookkeeping columns, such as `participant`, from the columns that describe an object.

A column is left out of descriptions only on strong evidence. On weaker evidence it is spoken, with
a warning. The lists of words are model-written.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from pipeline.io.cells import is_number, truth_values, whole

TARGET_WORDS = frozenset(
    "target targ tgt referent ziel zielobjekt cible objetivo alvo bersaglio doel cel цель "
    "目标 目標 ターゲット".split()
)
# A word for a distractor: a stem, then perhaps an ending and a number.
_RIVAL = re.compile(
    r"(distra[ckt]|dist|compet|comp|foil|filler|lure|non.?target"
    r"|konkurrent|ablenker|afleider|дистрактор|干扰|干擾)"
    r"(t?[eo]u?re?|itor|iteur|idor|项|物)?[\W_]*\d*"
)
_KINDS_OF_TRIAL = frozenset("critical experimental practice control catch test training".split())

# Names that never describe an object. They may follow `n`, or be followed by `id` or the like.
_NEVER = (
    "participant|subj|sbj|ppt|pid|worker|prolific|mturk|respondent|annotator|rater|dyad"
    "|session|trial|rt|reactiontime|responsetime|latency|timestamp|(same)?distractor"
    "|competitor|setsize|counterbalance|uuid|unnamed|proband|versuchsperson|vp|vpn"
    "|teilnehmer(in)?|durchgang|reaktionszeit|participante|partecipante|proefpersoon|deelnemer"
    "|essai|ensayo|uczestnik|участник|испытуемый|被试|被試|受试者|参与者|被験者|参加者|试次"
    "|試行|反应时|피험자"
)
# Names that may describe an object, as `item` does with `apple`. The values must look odd too.
_OFTEN = (
    f"{_NEVER}|subject|item|list|role|block|order|group|set|game|round|run|version|experiment"
    "|exp|study|phase|batch|stimulus|stim|scene|object|pair|condition|cond|context|target"
    "|filler|speaker|listener|response|answer|utterance|description|refexp|correct|accuracy"
    "|acc|rating|score|typicality|freq|frequency|date|duration|onset|seed|file|filename|image"
    "|img|picture|url|path|position|pos|loc|row|col|column|index|idx|id|nr|note|comment|remark"
    "|aoi|fixation|click|selected|chosen|slot"
    "|liste|lista|lijst|rolle|rôle|rol|sujet|sujeto|soggetto|bedingung|condición|gruppe|groupe"
    "|grupo|bloc|bloque|ziel|cible|objetivo|bemerkung|kommentar|remarque|список|роль|условие"
    "|номер|编号|序号|条件|列表|角色|备注"
)
_NUMBERED = r"(id|no|nr|num|number|nummer|code|index|idx|name|type|ms|编号)?\d*"
_CERTAIN_NAME = re.compile(rf"(n|num|numberof|nr|anzahl)?({_NEVER})s?{_NUMBERED}")
_LIKELY_NAME = re.compile(rf"(n|num|numberof|is)?({_OFTEN})s?{_NUMBERED}")
_LIKELY_PART = re.compile(
    "target|distractor|participant|condition|response|clicked|mention|typicality|message"
    "|utterance|sufficient|redundant"
)
# Coordinates, and the names that R, pandas and Excel give to a column that has none.
_INDEX_NAME = re.compile(r"[xyz#№]|no\.?|x?\.+\d+|level_\d+|column ?\d+")
_DESIGN_NAMES = ("target", "condition", "description", "participant")

_CODE = re.compile(r"[^\W\d_]+[\W_]?\d+[a-z]?|[\da-f-]{6,}")  # P1, subj_03, 2298-c
_INITIALS = re.compile("[A-Z]{1,2}")  # T and D, or TL and BR
_FILE_OR_DATE = re.compile(
    r".+\.(png|jpe?g|gif|svg|bmp|webp|wav|mp[34])|https?://.+|\d{4}-\d\d-\d\d.*", re.IGNORECASE
)
_LONGEST_VALUE = 5  # words


@dataclass(frozen=True)
class Suspicion:
    """Why a column may be bookkeeping."""

    reason: str
    is_strong: bool  # whether the evidence is enough to leave the column unspoken
    may_mark_targets: bool = False


def names_bookkeeping(name: str, wholly: bool = False) -> bool:
    """Whether a column's name, in lower case, is often used for a study's records.

    Unless `wholly` is set, it is enough that one word of the name is.
    """
    words = re.findall(r"[^\W_]+", name)
    candidates = ["".join(words)]
    if not wholly:
        candidates += words
    return bool(
        any(map(_LIKELY_NAME.fullmatch, candidates))
        or _LIKELY_PART.search(name)
        or _INDEX_NAME.fullmatch(name)
        or get_close_matches(name, _DESIGN_NAMES, n=1, cutoff=0.85)
    )


def is_rival(value: str) -> bool:
    """Whether a cell says `distractor`, or the like."""
    return bool(_RIVAL.fullmatch(value.lower()))


def holds_roles(values: Sequence[str], only: bool = False) -> bool:
    """Whether a column names targets and distractors, or kinds of trial.

    A column that names both targets and distractors may hold other values too, unless `only`.
    """
    distinct = {value.lower() for value in values} - {""}
    rivals = set(filter(is_rival, distinct))
    if distinct and distinct <= rivals | TARGET_WORDS | _KINDS_OF_TRIAL:
        return True
    return not only and bool(rivals) and bool(distinct & TARGET_WORDS)


def suspicion_of(
    name: str, cells: Sequence[str], scenes: Sequence[str], is_known: bool
) -> Suspicion | None:
    """Why a column looks like bookkeeping, if it does.

    Args:
        name: The column's name, in lower case.
        cells: The column's text in each row.
        scenes: The scene of each row.
        is_known: Whether the name is that of a known attribute, such as `size`.
    """
    column = _Column(cells, scenes)
    if holds_roles(column.values, only=is_known):
        return Suspicion("it names roles in the design", is_strong=True)
    if is_known:
        # Even so, `size` may be that of the scene, and `type` that of the trial.
        if column.is_constant and column.has_digits:
            return Suspicion("it holds one number for each scene", is_strong=False)
        return None
    if reason := _sure_sign(name, column):
        return Suspicion(reason, is_strong=True)
    if names_bookkeeping(name):
        values_agree = (
            column.is_constant or column.has_digits or column.is_given_once or column.marks_one
        )
        is_strong = values_agree and (column.holds_codes or names_bookkeeping(name, wholly=True))
        return Suspicion("its name is often one for a study's records", is_strong, column.marks_one)
    return _weak_suspicion(column)


class _Column:
    """The patterns in a column's cells that bear on whether the column is bookkeeping."""

    def __init__(self, cells: Sequence[str], scenes: Sequence[str]) -> None:
        values = [whole(cell) for cell in cells if cell]
        by_scene: dict[str, list[str]] = {}
        for scene, cell in zip(scenes, cells, strict=True):
            by_scene.setdefault(scene, []).append(whole(cell).casefold())
        groups = list(by_scene.values())
        truth = truth_values(set(values))
        yeses = {value.casefold() for value, is_true in truth.items() if is_true}

        self.values = values  # the cells that are not empty
        self.groups = groups  # the cells of each scene
        self.has_gaps = len(values) < len(cells)
        self.is_yes_or_no = bool(truth)
        self.has_digits = not truth and all(any(map(str.isdecimal, value)) for value in values)
        self.holds_codes = self.has_digits and all(
            _CODE.fullmatch(value) and not value.isdecimal() for value in values
        )
        # Within every scene: all the cells are alike; just one is filled; just one says yes.
        self.is_constant = all(len(set(group)) == 1 for group in groups)
        self.is_given_once = (
            not truth and len(groups) > 1 and all(sum(map(bool, group)) == 1 for group in groups)
        )
        self.marks_one = all(sum(value in yeses for value in group) == 1 for group in groups)


def _sure_sign(name: str, column: _Column) -> str | None:
    """A reason that is enough by itself to take a column for bookkeeping."""
    several_scenes = len(column.groups) > 1
    if _CERTAIN_NAME.fullmatch(re.sub(r"[\W_]", "", name)):
        return "its name is one for a study's records"
    if all(map(_FILE_OR_DATE.fullmatch, column.values)):
        return "it holds files, links or dates"
    if several_scenes and not column.has_gaps and _counts_up(column.values):
        return "it numbers the rows"
    if several_scenes and column.holds_codes and column.is_constant:
        return "it holds a code for each scene"
    return None


def _weak_suspicion(column: _Column) -> Suspicion | None:
    """What is odd about the values of a column whose name gives no hint."""
    weak = partial(Suspicion, is_strong=False)
    values, groups = column.values, column.groups
    if column.is_constant:
        return weak("it never tells the objects of a scene apart")
    if column.is_given_once:
        has_one_value = len(set(values)) == 1
        return weak("it is filled in one row of each scene", may_mark_targets=has_one_value)
    if column.marks_one and len(groups) > 2:
        return weak("it marks one object in each scene", may_mark_targets=True)
    if not column.is_yes_or_no:
        if column.holds_codes or all(map(_INITIALS.fullmatch, values)):
            return weak("it holds codes")
        if len(groups) > 1 and all(_counts_up(sorted(group)) for group in groups):
            return weak("it numbers the objects of each scene")
        are_distinct = len(set(values)) == len(values)
        are_not_counts = max(map(len, values)) > 2 or (are_distinct and len(values) > 3)
        if all(map(is_number, values)) and are_not_counts:
            return weak("it holds measurements or serial numbers")
    if len(groups) > 2 and _singles_out_one(groups):
        return weak("it singles out one object in each scene")
    if max(len(value.split()) for value in values) > _LONGEST_VALUE:
        return weak("it holds sentences")
    return None


def _counts_up(values: Sequence[str]) -> bool:
    """Whether the values are the whole numbers in order, from 0 or from 1."""
    return any(list(values) == [str(first + n) for n in range(len(values))] for first in (0, 1))


def _singles_out_one(groups: Sequence[Sequence[str]]) -> bool:
    """Whether one of just two values stands once in each scene, as a role would."""
    distinct = {value for group in groups for value in group}
    return (
        len(distinct) == 2
        and max(map(len, groups)) > 2
        and any(all(group.count(value) == 1 for group in groups) for value in distinct)
    )
