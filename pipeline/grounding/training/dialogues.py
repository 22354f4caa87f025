"""Whole dialogues to train on, kept apart from the dialogues that the tests come from."""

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
from pipeline.grounding.settings import Rooms
from pipeline.grounding.training.generate_training import generate_dialogues
from pipeline.grounding.turns import Turn, turns_in
from pipeline.io.text import read_text

log = logging.getLogger(__name__)

VALIDATION = 0.2  # the share of usable dialogues that is held out
# Two dialogues share no passage of this many turns, with at least this many words, by coincidence.
PASSAGE_TURNS = 3
PASSAGE_WORDS = 12
ENDING_WORDS = 24  # how many last words of a training pair and a test case are compared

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
        """A row for each dialogue, with its part and its ties to the tests.

        Raises:
            RuntimeError: If a dialogue that is used has any tie, or a dialogue is in two parts.
        """
        parts = {"train": self.train, "validation": self.validation, "left_out": self.left_out}
        tables = [
            _ties(dialogues, self.cases, self.sources).assign(part=part)
            for part, dialogues in parts.items()
            if dialogues
        ]
        table = pd.concat(tables)
        used = table[table["part"] != "left_out"]
        tied = used.query("behind_a_test or shared_passages > 0")
        if len(tied) or table["dialogue"].duplicated().any():
            raise RuntimeError(f"The split is not clean: {list(tied['dialogue'])}")
        log.info(
            "Dialogues: %d to train on, %d to validate on and %d left out. "
            "No test names or quotes one that is used.",
            len(self.train),
            len(self.validation),
            len(self.left_out),
        )
        return table.reset_index(drop=True)


def split_at(
    path: Path, instructions: str, seed: int, *, acts: bool = False, rooms: Rooms = "paper"
) -> Split:
    """Split the release's dialogues if `path` is the release's folder, and else generated ones.

    Args:
        path: The test cases, as the release's folder or as a table.
        instructions: The text that opens the context of each released case.
        seed: It fixes the split, and any generated dialogues.
        acts: Whether to read the release's labels of grounding acts.
        rooms: Which rooms the contexts of the released cases describe.
    """
    if not path.is_dir():
        return split(generate_dialogues(seed), read_cases(path), frozenset(), seed, generated=True)
    release = meetup.Release(path, instructions, rooms)
    cases = release.cases()
    sources = {str(case.dialogue) for case in cases}
    sources |= {str(quadruple.dialogue) for quadruple in quadruples.of_release(release)}
    names = sorted(file.stem for file in (path / meetup.DIALOGUES).glob("dial_*.csv"))
    dialogues = {name: meetup.public_turns(release.rows(name)) for name in names}
    if acts:
        dialogues = _labelled(dialogues, release.file(meetup.ACTS))
    return split(dialogues, cases, frozenset(sources), seed, generated=False)


def split(
    dialogues: Dialogues, cases: Sequence[Case], sources: frozenset[str], seed: int, generated: bool
) -> Split:
    """Leave out the dialogues that a test names or quotes, and divide the rest 80 to 20."""
    ties = _ties(dialogues, cases, sources)
    usable = list(
        ties.query("not behind_a_test and shared_passages == 0 and turns > 0")["dialogue"]
    )
    if len(usable) < 2:
        raise UserError(
            f"Only {len(usable)} dialogues are apart from the test cases.",
            "Training needs at least two.",
        )
    validation_size = max(1, round(VALIDATION * len(usable)))
    held_out = set(random.Random(seed).sample(usable, validation_size))
    return Split(
        train={name: dialogues[name] for name in usable if name not in held_out},
        validation={name: dialogues[name] for name in usable if name in held_out},
        left_out={name: turns for name, turns in dialogues.items() if name not in usable},
        cases=cases,
        sources=sources,
        generated=generated,
    )


def validation_pairs(pairs: Sequence[Case], seed: int) -> list[bool]:
    """Whether each pair is held out: as its table says, or else a fifth, with twins together."""
    held_out = [pair.validation for pair in pairs]
    if not any(held_out):
        distinct = list(dict.fromkeys(pair.unit for pair in pairs))
        if len(distinct) < 2:
            log.warning("There are too few pairs to hold any out, so training runs every epoch.")
            return held_out
        drawn = set(random.Random(seed).sample(distinct, max(1, round(VALIDATION * len(distinct)))))
        held_out = [pair.unit in drawn for pair in pairs]
    if all(held_out):
        raise UserError(
            "Every pair of pairs.path is marked for validation, so none is left to train on.",
            "Add others, or set training.max_tokens=null to train with no validation.",
        )
    return held_out


def overlap(pairs: Sequence[Case], cases: Sequence[Case]) -> tuple[Case, Case] | None:
    """The first training pair and test case that end in the same words, if any do.

    What stands before those words does not matter.
    """
    case_endings = [(case, _ending(case)) for case in cases]
    for pair in pairs:
        pair_ending = _ending(pair)
        for case, case_ending in case_endings:
            length = min(len(pair_ending), len(case_ending))
            if pair_ending[:length] != case_ending[:length]:
                continue
            # A very short ending can match by chance, so then the contexts must be equal too.
            if length >= ENDING_WORDS // 3 or pair.context == case.context:
                return pair, case
    return None


def _ending(case: Case) -> list[str]:
    """The last words of the context and the correct response, from the last word backwards."""
    words = re.findall(r"[^\W\d]+", (case.context + case.correct).casefold())
    return words[::-1][:ENDING_WORDS]


def _ties(dialogues: Dialogues, cases: Sequence[Case], sources: frozenset[str]) -> pd.DataFrame:
    """For each dialogue, whether a test names it, and how many of its passages the cases quote."""
    tested = _passages(turns_in(case.context + case.correct) for case in cases)
    rows = [
        (name, len(turns), name in sources, len(_passages([turns]) & tested))
        for name, turns in dialogues.items()
    ]
    return pd.DataFrame(rows, columns=["dialogue", "turns", "behind_a_test", "shared_passages"])


def _passages(dialogues: Iterable[Sequence[Turn]]) -> set[tuple[str, ...]]:
    """The words of every few turns in a row, leaving out the turns of the game master (GM)."""
    passages = set()
    for turns in dialogues:
        texts = [turn.text.casefold() for turn in turns if turn.speaker != "GM"]
        for start in range(len(texts) - PASSAGE_TURNS + 1):
            words = re.findall(r"\w+", " ".join(texts[start : start + PASSAGE_TURNS]))
            if len(words) >= PASSAGE_WORDS:
                passages.add(tuple(words))
    return passages


def _labelled(dialogues: Mapping[str, list[Turn]], file: Path) -> Dialogues:
    """The dialogues, with the grounding acts that the release's file gives their turns.

    The file lists excerpts by act and dialogue. A turn gets its labels from every excerpt that it
    is in.
    """
    acts: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    by_row = {name: {turn.row: turn for turn in turns} for name, turns in dialogues.items()}
    try:
        for by_dialogue in json.loads(read_text(file)).values():
            for name, excerpts in by_dialogue.items():
                # The last item of an excerpt is not a turn, but the excerpt's rooms.
                items = (item for excerpt in excerpts for item in excerpt[:-1])
                for row, time, text, speaker, labels in items:
                    turn = meetup.read_turn(f"{file}, {name}", [int(row), time, text, speaker])
                    by_row.setdefault(name, {}).setdefault(turn.row, turn)
                    acts[name][turn.row] |= {label.strip().lower() for label in labels}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"Cannot read the grounding acts in {file}: {first_line(error)}", "Fetch it again."
        ) from error
    return {
        name: [replace(turns[row], acts=frozenset(acts[name][row])) for row in sorted(turns)]
        for name, turns in by_row.items()
    }
