"""Telling the columns that keep a study's books from those that describe an object.

A column is silenced only on strong evidence. On weaker evidence it is spoken, with a warning.
The lists of words are model-written.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from pipeline.io.cells import is_number, truth_values, whole

TARGET_WORDS = frozenset(
    "target targ tgt referent ziel zielobjekt cible objetivo alvo bersaglio doel cel цель 目标 目標 ターゲット".split()
)
_RIVAL = re.compile(
    r"(distra[ckt]|dist|compet|comp|foil|filler|lure|non.?target|konkurrent|ablenker|afleider|дистрактор|干扰|干擾)"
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
# Words that may describe an object, as `item` does with `apple`, and so need the values to agree.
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
    "target|distractor|participant|condition|response|clicked|mention|typicality|message|utterance|sufficient|redundant"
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
    is_strong: bool
    may_mark_targets: bool = False


def names_bookkeeping(name: str, wholly: bool = False) -> bool:
    """Whether a column's name in lower case, or unless `wholly` a word of it, is one for a study's records."""
    words = re.findall(r"[^\W_]+", name)
    return bool(
        any(_LIKELY_NAME.fullmatch(word) for word in ["".join(words), *([] if wholly else words)])
        or _LIKELY_PART.search(name)
        or _INDEX_NAME.fullmatch(name)
        or get_close_matches(name, _DESIGN_NAMES, n=1, cutoff=0.85)
    )


def is_rival(value: str) -> bool:
    """Whether a cell says `distractor`, or the like."""
    return bool(_RIVAL.fullmatch(value.lower()))


def holds_roles(values: Sequence[str], only: bool = False) -> bool:
    """Whether a column names targets and distractors, or kinds of trial; with `only`, and nothing else."""
    distinct = {value.lower() for value in values} - {""}
    rivals = set(filter(is_rival, distinct))
    only_roles = distinct <= rivals | TARGET_WORDS | _KINDS_OF_TRIAL
    return bool(distinct) and (only_roles or bool(not only and rivals and distinct & TARGET_WORDS))


def suspicion_of(
    name: str, cells: Sequence[str], scenes: Sequence[str], is_known: bool
) -> Suspicion | None:
    """Why a column looks like bookkeeping, if it does.

    Args:
        name: The column's name, in lower case.
        cells: Its text in each row.
        scenes: The scene of each row.
        is_known: Whether the name is that of a known attribute, such as `size`.
    """
    values = [whole(cell) for cell in cells if cell]
    by_scene: dict[str, list[str]] = {}
    for scene, cell in zip(scenes, cells, strict=True):
        by_scene.setdefault(scene, []).append(whole(cell).casefold())
    groups = list(by_scene.values())
    truth = truth_values(set(values))
    is_constant = all(len(set(group)) == 1 for group in groups)
    is_given_once = len(groups) > 1 and all(sum(map(bool, group)) == 1 for group in groups)
    has_digits = not truth and all(any(map(str.isdecimal, value)) for value in values)
    are_codes = has_digits and all(
        _CODE.fullmatch(value) and not value.isdecimal() for value in values
    )
    are_distinct = len(set(values)) == len(values)
    yeses = {value.casefold() for value, is_true in truth.items() if is_true}
    marks_one = all(sum(value in yeses for value in group) == 1 for group in groups)

    if holds_roles(values, only=is_known):
        return Suspicion("it names roles in the design", True)
    if is_known:  # but `size` may be that of the scene, and `type` that of the trial
        return (
            Suspicion("it holds one number for each scene", False)
            if is_constant and has_digits
            else None
        )
    if _CERTAIN_NAME.fullmatch(re.sub(r"[\W_]", "", name)):
        return Suspicion("its name is one for a study's records", True)
    if all(map(_FILE_OR_DATE.fullmatch, values)):
        return Suspicion("it holds files, links or dates", True)
    if len(groups) > 1 and len(values) == len(cells) and _counts_up(values):
        return Suspicion("it numbers the rows", True)
    if are_codes and len(groups) > 1 and is_constant:
        return Suspicion("it holds a code for each scene", True)
    if names_bookkeeping(name):
        agrees = is_constant or has_digits or (is_given_once and not truth) or marks_one
        return Suspicion(
            "its name is often one for a study's records",
            agrees and (are_codes or names_bookkeeping(name, wholly=True)),
            marks_one,
        )
    if is_constant:
        return Suspicion("it never tells the objects of a scene apart", False)
    if is_given_once and not truth:
        return Suspicion("it is filled in one row of each scene", False, len(set(values)) == 1)
    if marks_one and len(groups) > 2:
        return Suspicion("it marks one object in each scene", False, True)
    if are_codes or (not truth and all(map(_INITIALS.fullmatch, values))):
        return Suspicion("it holds codes", False)
    if not truth and len(groups) > 1 and all(map(_counts_up, map(sorted, groups))):
        return Suspicion("it numbers the objects of each scene", False)
    are_not_counts = max(map(len, values)) > 2 or (are_distinct and len(values) > 3)
    if not truth and all(map(is_number, values)) and are_not_counts:
        return Suspicion("it holds measurements or serial numbers", False)
    if len(groups) > 2 and _singles_out_one(groups):
        return Suspicion("it singles out one object in each scene", False)
    if max(len(value.split()) for value in values) > _LONGEST_VALUE:
        return Suspicion("it holds sentences", False)
    return None


def _counts_up(values: Sequence[str]) -> bool:
    return any(list(values) == [str(first + n) for n in range(len(values))] for first in (0, 1))


def _singles_out_one(groups: Sequence[Sequence[str]]) -> bool:
    """Whether one of just two values stands once in each scene, as a role would."""
    distinct = {value for group in groups for value in group}
    return (
        len(distinct) == 2
        and max(map(len, groups)) > 2
        and any(all(group.count(value) == 1 for group in groups) for value in distinct)
    )
