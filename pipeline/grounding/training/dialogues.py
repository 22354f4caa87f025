"""Whole dialogues to train on, kept apart from those behind the tests."""

import json
import logging
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pipeline.errors import UserError, first_line
from pipeline.grounding import meetup, quadruples
from pipeline.grounding.cases import Case, read_cases
from pipeline.grounding.training.generate_training import generate_dialogues
from pipeline.grounding.turns import Turn, turns_in
from pipeline.io.text import read_text

log = logging.getLogger(__name__)

VALIDATION = 0.2
PASSAGE_TURNS, PASSAGE_WORDS = 3, 12  # the least shared text that is no coincidence
ENDING_WORDS = 24

Dialogues = dict[str, list[Turn]]


@dataclass(frozen=True)
class Split:
    """A corpus in three parts, and the tests that it was held against."""

    train: Dialogues
    validation: Dialogues
    left_out: Dialogues
    cases: Sequence[Case]
    sources: frozenset[str]  # the dialogues that any test names
    generated: bool

    def proof(self) -> pd.DataFrame:
        """A row for each dialogue: its part, and its ties to the tests. It raises if one that is used has any."""
        parts = {part: getattr(self, part) for part in ("train", "validation", "left_out")}
        table = pd.concat(
            [
                _ties(its, self.cases, self.sources).assign(part=part)
                for part, its in parts.items()
                if its
            ]
        )
        used = table[table["part"] != "left_out"]
        if (
            len(tied := used.query("behind_a_test or shared_passages > 0"))
            or table["dialogue"].duplicated().any()
        ):
            raise RuntimeError(f"The split is not clean: {list(tied['dialogue'])}")
        log.info(
            "Dialogues: %d to train on, %d to validate on and %d left out. No test names or quotes one that is used.",
            *map(len, parts.values()),
        )
        return table.reset_index(drop=True)


def split_at(path: Path, instructions: str, seed: int, *, acts: bool = False) -> Split:
    """The release's dialogues if `path` is its folder, and else generated ones. `acts` asks for their labels."""
    if not path.is_dir():
        return split(generate_dialogues(seed), read_cases(path), frozenset(), seed, generated=True)
    release = meetup.Release(path, instructions)
    cases = release.cases()
    sources = {str(case.dialogue) for case in cases} | {
        str(q.dialogue) for q in quadruples.of_release(release)
    }
    names = sorted(file.stem for file in (path / meetup.DIALOGUES).glob("dial_*.csv"))
    dialogues = {name: meetup.public_turns(release.rows(name)) for name in names}
    if acts:
        dialogues = _labelled(dialogues, release.file(meetup.ACTS))
    return split(dialogues, cases, frozenset(sources), seed, generated=False)


def split(
    dialogues: Dialogues, cases: Sequence[Case], sources: frozenset[str], seed: int, generated: bool
) -> Split:
    """Leave out what a test names or quotes, and part the rest 80 to 20, by dialogue."""
    free = list(
        _ties(dialogues, cases, sources).query(
            "not behind_a_test and shared_passages == 0 and turns > 0"
        )["dialogue"]
    )
    if len(free) < 2:
        raise UserError(
            f"Only {len(free)} dialogues are apart from the test cases.",
            "Training needs at least two.",
        )
    held = set(random.Random(seed).sample(free, max(1, round(VALIDATION * len(free)))))
    return Split(
        train={name: dialogues[name] for name in free if name not in held},
        validation={name: dialogues[name] for name in free if name in held},
        left_out={name: turns for name, turns in dialogues.items() if name not in set(free)},
        cases=cases,
        sources=sources,
        generated=generated,
    )


def overlap(pairs: Sequence[Case], cases: Sequence[Case]) -> tuple[Case, Case] | None:
    """A training pair and a test case that end in the same words, whatever stands before them, if there are such."""

    def ending(case: Case) -> list[str]:
        return re.findall(r"[^\W\d]+", (case.context + case.correct).casefold())[::-1][
            :ENDING_WORDS
        ]

    tested = [(case, ending(case)) for case in cases]
    for pair in pairs:
        ours = ending(pair)
        for case, theirs in tested:
            shared = min(len(ours), len(theirs))
            if ours[:shared] == theirs[:shared] and (
                shared >= ENDING_WORDS // 3 or pair.context == case.context
            ):
                return pair, case
    return None


def _ties(dialogues: Dialogues, cases: Sequence[Case], sources: frozenset[str]) -> pd.DataFrame:
    tested = _passages(turns_in(case.context + case.correct) for case in cases)
    rows = [
        (name, len(turns), name in sources, len(_passages([turns]) & tested))
        for name, turns in dialogues.items()
    ]
    return pd.DataFrame(rows, columns=["dialogue", "turns", "behind_a_test", "shared_passages"])


def _passages(dialogues: Iterable[Sequence[Turn]]) -> set[tuple[str, ...]]:
    """The words of every few turns in a row that players said."""
    found = set()
    for turns in dialogues:
        texts = [turn.text.casefold() for turn in turns if turn.speaker != "GM"]
        runs = (
            " ".join(texts[at : at + PASSAGE_TURNS]) for at in range(len(texts) - PASSAGE_TURNS + 1)
        )
        found |= {
            words for run in runs if len(words := tuple(re.findall(r"\w+", run))) >= PASSAGE_WORDS
        }
    return found


def _labelled(dialogues: Mapping[str, list[Turn]], file: Path) -> Dialogues:
    """The file lists excerpts by act and dialogue. A turn gets the labels of every excerpt that it is in."""
    acts: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    rows = {name: {turn.row: turn for turn in turns} for name, turns in dialogues.items()}
    try:
        for by_dialogue in json.loads(read_text(file)).values():
            for name, excerpts in by_dialogue.items():
                # Each excerpt ends with its rooms.
                for row, time, text, speaker, labels in (
                    item for excerpt in excerpts for item in excerpt[:-1]
                ):
                    turn = meetup.read_turn(f"{file}, {name}", [int(row), time, text, speaker])
                    rows.setdefault(name, {}).setdefault(turn.row, turn)
                    acts[name][turn.row] |= {label.strip().lower() for label in labels}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"Cannot read the grounding acts in {file}: {first_line(error)}", "Fetch it again."
        ) from error
    return {
        name: [replace(turns[row], acts=frozenset(acts[name][row])) for row in sorted(turns)]
        for name, turns in rows.items()
    }
