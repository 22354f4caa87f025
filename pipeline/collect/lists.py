"""Balanced lists of trials, and the order in which one participant gets a list."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.collect.balancing import balanced_blocks, shuffled
from pipeline.collect.settings import ServeSettings
from pipeline.collect.tasks import Option, Task, Trial
from pipeline.errors import UserError, suggest
from pipeline.io.files import digest

Role = Literal["trial", "practice", "attention check"]

_WORDS = ("river", "window", "pencil", "garden", "ladder", "button", "candle", "island")


@dataclass(frozen=True)
class Step:
    """A trial as one participant gets it, with its options in that participant's order."""

    role: Role
    trial: Trial


class Lists:
    """Which trials each participant gets. The nth participant takes turn n, counting from 0.

    Attributes:
        count: The number of lists. So many turns give each slot of a group equally often.
        longest: The most trials in a list.
    """

    def __init__(self, task: Task, settings: ServeSettings, seed: int) -> None:
        self._seed, self._terms = seed, task.terms
        own_practice = _named(task.trials, settings.practice, "practice")
        own_checks = _named(task.trials, settings.checks, "checks")
        if unmarked := [trial.name for trial in own_checks if not trial.has_right_answer]:
            raise UserError(
                f"serve.checks names '{unmarked[0]}', which has no right answer.",
                "Name items that have one, or give a number of the built-in checks.",
            )
        self.practice = list(task.practice) if settings.practice is True else own_practice
        self.checks = own_checks
        if isinstance(settings.checks, int) and not task.live:
            self.checks = [_instructed_check(number) for number in range(settings.checks)]

        set_aside = {trial.group for trial in own_practice + own_checks}
        trials = [trial for trial in task.trials if trial.group not in set_aside]
        if not trials and not task.live:
            raise UserError(
                "No trial is left for participants.",
                "Name fewer items in serve.practice and serve.checks.",
            )
        self._blocks = balanced_blocks(trials, settings.trials, seed)
        sizes = [len(group) for block in self._blocks for group in block]
        self.count = len(self._blocks) * math.lcm(*sizes)
        self.longest = max(map(len, self._blocks))

    @property
    def edition(self) -> str:
        """A hash of all that decides what a participant has still to answer, and was shown."""
        groups = [group for block in self._blocks for group in block]
        shown = [[list(map(_content, slot)) for slot in group] for group in groups]
        others = [[trial.name for trial in trials] for trials in (self.practice, self.checks)]
        return digest([shown, others, len(self._blocks), self._seed, self._terms])

    def number_of(self, turn: int) -> int:
        """The list that a turn has. Lists are numbered from 1."""
        return turn % self.count + 1

    def trials_of(self, turn: int) -> list[Trial]:
        """One trial of each group of a block. A slot gives its next trial each time it comes up."""
        rotation, block = divmod(turn, len(self._blocks))
        trials = []
        for group in self._blocks[block]:
            visit, place = divmod(rotation, len(group))
            trials.append(group[place][visit % len(group[place])])
        return trials

    def steps(self, turn: int, participant: str) -> list[Step]:
        """The practice, and then a list in a random order, with the checks evenly spread."""
        rng = random.Random(f"{self._seed}/{participant}")
        trials = self.trials_of(turn)
        steps = [Step("trial", trial) for trial in shuffled(trials, rng)]
        for n, check in enumerate(self.checks):
            place = (n + 1) * len(trials) // (len(self.checks) + 1) + n
            steps.insert(place, Step("attention check", check))
        return [
            step
            if step.trial.is_scale
            else Step(step.role, replace(step.trial, options=shuffled(step.trial.options, rng)))
            for step in [*(Step("practice", trial) for trial in self.practice), *steps]
        ]


def _named(trials: Sequence[Trial], names: int | Sequence[str], key: str) -> list[Trial]:
    """The first trial of each name, if a setting holds names."""
    if isinstance(names, int):
        return []
    by_name = {trial.name.casefold(): trial for trial in reversed(trials)}
    for name in names:
        if name.casefold() not in by_name:
            hint = suggest(name, {trial.name for trial in trials})
            problem = f"serve.{key} names '{name}', which is no item of this task."
            raise UserError(problem, hint[:300] if trials else "This task has none to name.")
    return [by_name[name.casefold()] for name in names]


def _instructed_check(number: int) -> Trial:
    words = [_WORDS[(3 * number + n) % len(_WORDS)] for n in range(4)]
    return Trial(
        "choose",
        name=f"check {number + 1}",
        question=f"To show that you are reading, choose the word “{words[0]}”.",
        options=[Option(word, is_right=word == words[0], cells={"option": word}) for word in words],
    )


def _content(trial: Trial) -> object:
    options = [
        [option.text, option.picture and option.picture.digest, option.is_marked, option.cells]
        for option in trial.options
    ]
    picture = trial.picture and trial.picture.digest
    return [trial.kind, trial.question, trial.passage, picture, options, trial.cells]
