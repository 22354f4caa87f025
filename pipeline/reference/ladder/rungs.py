"""The ladder's pairs of scenes. The two scenes of a pair have one target, and differ in what its listener needs.

On the first two rungs, one scene needs an attribute A and has no use for B, and the other scene is its mirror.
Counting words solves such a pair, since the needed word is the rarer one. So each has a word-matched version, whose
scenes both hold the distractors of both: those that matter have the target's noun, and the rest have another.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import Scene, Thing, thing_of
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.pairs import (
    CONDITIONS,
    OBJECTS,
    contrast_attributes,
    generate_pairs,
)

Rung = Literal["three", "degen", "six"]
RUNGS: tuple[Rung, ...] = get_args(Rung)  # from easy to hard
# Degen et al.'s conditions: how many distractors there are, and how many share the target's redundant value
DEGEN = [(distractors, same) for distractors in (2, 3, 4) for same in range(1, distractors + 1)]

Values = dict[str, str]


@dataclass(frozen=True)
class Contrast:
    """A pair of scenes, each with its objects as they are listed and with one target."""

    id: str
    rung: Rung
    matched: bool  # whether the two scenes hold the same words
    design: str  # such as `3, 2` for Degen et al.'s condition
    scenes: tuple[Scene, Scene]
    needed_in: Mapping[str, int]  # for each attribute under test, the scene that needs it

    def games(self, wording: str) -> list[Game]:
        """A game in each scene."""
        return [Game(scene, target_of(scene), wording, 0, scene.things) for scene in self.scenes]


def target_of(scene: Scene) -> Thing:
    """The one target of a contrast's scene."""
    return next(thing for thing in scene.things if thing.is_target)


def versions(rung: Rung, domain: Domain) -> list[bool]:
    """The values of `matched` that a domain has the attributes for."""
    if rung == "six":
        return [True] * bool(contrast_attributes(domain))
    return [False, True][: max(0, len(_axes(domain)) - 1)]


def contrasts(rung: Rung, matched: bool, domain: Domain, count: int, seed: int) -> list[Contrast]:
    """The first `count` pairs of one version of a rung. A larger count adds pairs, and changes none."""
    if rung == "six":
        return _of_six(domain, count, seed)
    designs = DEGEN if rung == "degen" else [(1, 1) if matched else (2, 1)]
    return [
        _mirrored(rung, matched, domain, n, designs[n % len(designs)], seed) for n in range(count)
    ]


def shortest_descriptions(scene: Scene, target: Thing, domain: Domain) -> list[Features]:
    """The fewest features that, with the noun, find the target. All of them, if nothing does."""
    noun = frozenset(feature for feature in target.features if feature[0] == domain.noun)
    modifiers = sorted(target.features - noun)
    for size in range(len(modifiers) + 1):
        candidates = [noun | frozenset(subset) for subset in combinations(modifiers, size)]
        if identifying := [said for said in candidates if scene.truth([said]).sum() == 1]:
            return identifying
    return [target.features]


def _axes(domain: Domain) -> list[str]:
    """A and B, and then the attribute that a word-matched pair swaps, which is the noun where that varies."""
    several = [name for name, attribute in domain.attributes.items() if len(attribute.wording) > 1]
    modifiers = [
        name for name in domain.contrast or several if name in several and name != domain.noun
    ]
    if len(modifiers) < 2:
        return []
    return [*modifiers[:2], *[name for name in several if name == domain.noun], *modifiers[2:]][:3]


def _mirrored(
    rung: Rung, matched: bool, domain: Domain, n: int, design: tuple[int, int], seed: int
) -> Contrast:
    rng = random.Random(f"{seed}/{rung}/{n}")  # so that both versions have the same targets
    axes = _axes(domain)
    drawn = {name: rng.sample(list(domain.attributes[name].wording), 2) for name in axes}
    own, other = ({name: values[at] for name, values in drawn.items()} for at in (0, 1))
    if domain.noun and domain.noun not in own:
        own[domain.noun] = next(iter(domain.attributes[domain.noun].wording))
    a, b = axes[:2]

    def distractors(needed: str, redundant: str, relevant: bool = True) -> list[Values]:
        swapped = {} if relevant else {axes[2]: other[axes[2]]}
        differing = [[needed] if at < design[1] else [needed, redundant] for at in range(design[0])]
        return [own | {name: other[name] for name in names} | swapped for names in differing]

    if matched:
        groups = [
            distractors(a, b, first) + distractors(b, a, not first) for first in (True, False)
        ]
    else:
        groups = [distractors(a, b), distractors(b, a)]
    order = rng.sample(range(1, len(groups[0]) + 1), len(groups[0]))
    order.insert(
        n // (len(DEGEN) if rung == "degen" else 1) % 3 * len(order) // 2, 0
    )  # first, middle or last
    name = f"{rung}-{'matched' if matched else 'unmatched'}-{n}"
    first, second = (
        Scene(
            f"{name}-{needed}",
            tuple(thing_of(at, [own, *group][at], domain, at == 0) for at in order),
        )
        for needed, group in zip((a, b), groups, strict=True)
    )
    return Contrast(
        name,
        rung,
        matched,
        "{}, {}".format(*design) if rung == "degen" else "",
        (first, second),
        {a: 0, b: 1},
    )


def _of_six(domain: Domain, count: int, seed: int) -> list[Contrast]:
    """The pairs of the `sensitivity` stage, in an order whose beginning has every attribute and position."""
    attributes = len(contrast_attributes(domain))
    pairs = generate_pairs(domain, -(-count // (attributes * OBJECTS)), seed)

    def evenly() -> Iterator[int]:
        for n in range(count):
            attribute, turn = n % attributes, n // attributes
            yield (turn // OBJECTS * attributes + attribute) * OBJECTS + (
                turn + attribute
            ) % OBJECTS

    def listed(games: Sequence[Game]) -> Scene:
        things = (
            Thing(x.id, x.description, x.features, x == games[0].target) for x in games[0].listing
        )
        return Scene(games[0].scene.id, tuple(things))

    found = []
    for pair in (pairs[at] for at in evenly()):
        needed, redundant = (
            listed(pair.games(condition, [""], 1, seed)) for condition in CONDITIONS
        )
        found.append(
            Contrast(f"six-{pair.id}", "six", True, "", (needed, redundant), {pair.attribute: 0})
        )
    return found
