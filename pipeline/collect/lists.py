"""Balanced lists of trials, and the order in which one participant gets a list."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from pipeline.collect.settings import ServeSettings
from pipeline.collect.tasks import Option, Task, Trial
from pipeline.errors import UserError, suggest
from pipeline.io.files import digest

Role = Literal["trial", "practice", "attention check"]
T = TypeVar("T")

_WORDS = ("river", "window", "pencil", "garden", "ladder", "button", "candle", "island")


@dataclass(frozen=True)
class Step:
    """A trial as one participant gets it, with its options in that participant's order."""

    role: Role
    trial: Trial


class Lists:
    """A Latin square: each list has one trial of each group, and the next list has the next.

    If there are more groups than one person should answer, they are dealt into blocks, and a list
    covers one block. Over all lists, the trials of a group are given equally often.
    """

    def __init__(self, task: Task, settings: ServeSettings, seed: int) -> None:
        self._seed = seed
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
        by_group: dict[str, list[Trial]] = {}
        for trial in task.trials:
            if trial.group not in set_aside:
                by_group.setdefault(trial.group, []).append(trial)
        if not by_group and not task.live:
            raise UserError(
                "No trial is left for participants.",
                "Name fewer items in serve.practice and serve.checks.",
            )
        self.groups = list(by_group.values())
        self._blocks = math.ceil(len(self.groups) / (settings.trials or math.inf)) or 1
        self.count = self._blocks * math.lcm(*map(len, self.groups))

    @property
    def edition(self) -> str:
        """A hash of all that decides what a participant has still to answer, and was shown."""
        shown = [[_content(trial) for trial in group] for group in self.groups]
        others = [[trial.name for trial in trials] for trials in (self.practice, self.checks)]
        return digest([shown, others, self._blocks, self._seed])

    def trials_of(self, number: int) -> list[Trial]:
        """The trials of a list. Lists are numbered from 1."""
        rotation, block = divmod(number - 1, self._blocks)
        groups = self.groups[block :: self._blocks]
        return [group[(rotation + n) % len(group)] for n, group in enumerate(groups)]

    def least_used(self, taken: Iterable[int]) -> int:
        """The first of the lists that stand least often among the taken ones."""
        uses = Counter(taken)
        return min(range(1, min(self.count, len(uses) + 1) + 1), key=uses.__getitem__)

    def steps(self, number: int, participant: str) -> list[Step]:
        """The practice, and then a list in a random order, with the checks evenly spread."""
        rng = random.Random(f"{self._seed}/{participant}")
        trials = self.trials_of(number)
        steps = [Step("trial", trial) for trial in _shuffled(trials, rng)]
        for n, check in enumerate(self.checks):
            place = (n + 1) * len(trials) // (len(self.checks) + 1) + n
            steps.insert(place, Step("attention check", check))
        return [
            Step(step.role, replace(step.trial, options=_shuffled(step.trial.options, rng)))
            for step in [*(Step("practice", trial) for trial in self.practice), *steps]
        ]


def _shuffled(items: Sequence[T], rng: random.Random) -> list[T]:
    """Only `random` is promised to give the same numbers in every version of Python."""
    return sorted(items, key=lambda _: rng.random())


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
