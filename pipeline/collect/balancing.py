"""Arranging trials in Latin squares, so that each list has its share of every condition."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from pipeline.collect.tasks import Trial

T = TypeVar("T")
Slot = list[Trial]  # trials that take turns in one place, such as many descriptions of a scene
Group = list[Slot]  # a list has one slot of a group, and the next list has the next slot
Block = list[Group]  # the groups of one list

_MOST_ROTATIONS = 60  # that are looked at in balancing


def balanced_blocks(trials: Sequence[Trial], most: int | None, seed: int) -> list[Block]:
    """Blocks of at most so many groups. There is always one block.

    Each group in turn goes where its conditions are rarest so far: first to a block, and then to a
    place in the rotation. So balance does not depend on the order of the user's rows.
    """
    slots: dict[str, dict[object, Slot]] = {}
    for number, trial in enumerate(trials):
        slots.setdefault(trial.group, {}).setdefault(trial.slot or number, []).append(trial)
    rng = random.Random(seed)
    groups = shuffled([[shuffled(x, rng) for x in group.values()] for group in slots.values()], rng)
    groups.sort(key=lambda group: sorted(map(repr, _tally(group))))  # so alike ones are adjacent
    count = math.ceil(len(groups) / (most or math.inf)) or 1
    return [_rotated(block) for block in _dealt(groups, count)]


def shuffled(items: Sequence[T], rng: random.Random) -> list[T]:
    """The items in a random order. Only `random` gives the same numbers in every Python."""
    return sorted(items, key=lambda _: rng.random())


def _dealt(groups: Sequence[Group], count: int) -> list[Block]:
    blocks: list[Block] = [[] for _ in range(count)]
    tallies = [Counter[object]() for _ in blocks]
    for group in groups:
        own, fewest = _tally(group), min(map(len, blocks))
        open_blocks = [n for n, block in enumerate(blocks) if len(block) == fewest]
        chosen = min(open_blocks, key=lambda n: _overlap(own, tallies[n]))
        blocks[chosen].append(group)
        tallies[chosen] += own
    return blocks


def _rotated(block: Block) -> Block:
    """The groups, each turned to begin with the slot that keeps the lists most even."""
    rotations = range(min(math.lcm(*map(len, block)), _MOST_ROTATIONS))
    tallies, turned = [Counter[object]() for _ in rotations], []
    for group in block:
        own, size = [_tally([slot]) for slot in group], len(group)
        first = min(
            range(size),
            key=lambda first: sum(_overlap(own[(first + n) % size], tallies[n]) for n in rotations),
        )
        turned.append(group[first:] + group[:first])
        for n in rotations:
            tallies[n] += own[(first + n) % size]
    return turned


def _tally(slots: Sequence[Slot]) -> Counter[object]:
    """How often some slots have each level of a factor, and each combination of all factors."""
    cells = [tuple(slot[0].factors.items()) for slot in slots]
    return Counter([*cells, *(level for cell in cells for level in cell)])


def _overlap(own: Counter[object], others: Counter[object]) -> int:
    return sum(times * others[condition] for condition, times in own.items())
