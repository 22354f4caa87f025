"""The ladder's pairs of scenes, which have one target and differ in what the listener needs.

On the first two rungs, one scene needs an attribute A and has no use for B, and the other scene is
its mirror. Counting words solves such a pair, since the needed word is the rarer one. So each pair
has a word-matched version, in which each scene holds the distractors of both scenes. The
distractors that matter have the target's noun, and the rest have another noun.
"""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import Scene, Thing, thing_of
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.pairs import OBJECTS, Pair, contrast_attributes, generate_pairs

Rung = Literal["three", "degen", "six"]
RUNGS: tuple[Rung, ...] = get_args(Rung)  # from easy to hard
# Degen et al.'s conditions. Each gives the number of distractors, and then how many of them share
# the target's redundant value.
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
        return [True] if contrast_attributes(domain) else []
    axes = _axes(domain)
    if not axes:
        return []
    # A word-matched pair needs a third attribute to swap.
    return [False, True] if len(axes) == 3 else [False]


def contrasts(rung: Rung, matched: bool, domain: Domain, count: int, seed: int) -> list[Contrast]:
    """The first `count` pairs of one version of a rung.

    Args:
        rung: The kind of scene.
        matched: Whether the two scenes of a pair hold the same words, as they always do on `six`.
        domain: The attributes of the objects, and their values.
        count: How many pairs to make. A larger count adds pairs, and changes none.
        seed: Decides the objects and their order.
    """
    if rung == "six":
        return _of_six(domain, count, seed)
    if rung == "degen":
        designs = DEGEN
    elif matched:
        designs = [(1, 1)]  # matching doubles the distractors, which makes three objects in all
    else:
        designs = [(2, 1)]
    return [_mirrored(rung, matched, domain, n, designs, seed) for n in range(count)]


def shortest_descriptions(scene: Scene, target: Thing, domain: Domain) -> list[Features]:
    """Each smallest set of features that has the noun and singles out the target.

    If no set singles out the target, the result is its full description.
    """
    noun = frozenset((name, value) for name, value in target.features if name == domain.noun)
    modifiers = sorted(target.features - noun)
    for size in range(len(modifiers) + 1):
        candidates = [noun | frozenset(subset) for subset in combinations(modifiers, size)]
        identifying = [features for features in candidates if scene.truth([features]).sum() == 1]
        if identifying:
            return identifying
    return [target.features]


def _axes(domain: Domain) -> list[str]:
    """The attributes A and B, and then any third one that a word-matched pair can swap.

    The third is the noun where the noun varies. The list is empty if the domain has no A and B.
    """
    varying = [name for name, attribute in domain.attributes.items() if len(attribute.wording) > 1]
    candidates = domain.contrast or varying
    modifiers = [name for name in candidates if name in varying and name != domain.noun]
    if len(modifiers) < 2:
        return []
    if domain.noun in varying:
        return [*modifiers[:2], domain.noun]
    return modifiers[:3]


def _mirrored(
    rung: Rung, matched: bool, domain: Domain, n: int, designs: Sequence[tuple[int, int]], seed: int
) -> Contrast:
    """Pair number `n`, whose first scene needs A and second B. Pairs take the designs in turn."""
    # The seed leaves out `matched`, so that both versions have the same targets.
    rng = random.Random(f"{seed}/{rung}/{n}")
    cycle, design = divmod(n, len(designs))
    distractor_count, sharing = designs[design]

    axes = _axes(domain)
    a, b = axes[:2]
    target: Values = {}
    other: Values = {}  # the value that a distractor has where it differs from the target
    for name in axes:
        target[name], other[name] = rng.sample(list(domain.attributes[name].wording), 2)
    if domain.noun and domain.noun not in target:
        target[domain.noun] = next(iter(domain.attributes[domain.noun].wording))

    def distractors(needed: str, redundant: str) -> list[Values]:
        near = target | {needed: other[needed]}
        far = near | {redundant: other[redundant]}
        return [near] * sharing + [far] * (distractor_count - sharing)

    def made_irrelevant(objects: list[Values]) -> list[Values]:
        swapped = axes[2]
        return [values | {swapped: other[swapped]} for values in objects]

    needing_a, needing_b = distractors(a, b), distractors(b, a)
    if matched:
        needing_a, needing_b = (
            needing_a + made_irrelevant(needing_b),
            made_irrelevant(needing_a) + needing_b,
        )

    # Object 0 is the target. From one cycle of the designs to the next, it is listed first, in the
    # middle and last.
    order = rng.sample(range(1, len(needing_a) + 1), len(needing_a))
    target_places = (0, len(order) // 2, len(order))
    order.insert(target_places[cycle % 3], 0)
    pair_id = f"{rung}-{'matched' if matched else 'unmatched'}-{n}"

    def scene(needed: str, objects: list[Values]) -> Scene:
        things = tuple(thing_of(index, objects[index], domain, index == 0) for index in order)
        return Scene(f"{pair_id}-{needed}", things)

    scenes = scene(a, [target, *needing_a]), scene(b, [target, *needing_b])
    design_name = f"{distractor_count}, {sharing}" if rung == "degen" else ""
    return Contrast(pair_id, rung, matched, design_name, scenes, {a: 0, b: 1})


def _of_six(domain: Domain, count: int, seed: int) -> list[Contrast]:
    """The pairs of the `sensitivity` stage, with every attribute and position among the first."""
    attributes = len(contrast_attributes(domain))
    repeats = math.ceil(count / (attributes * OBJECTS))
    # These come ordered by repeat, then by attribute, and then by the target's position.
    pairs = generate_pairs(domain, repeats, seed)
    chosen = []
    for n in range(count):
        turn, attribute = divmod(n, attributes)
        repeat = turn // OBJECTS
        position = (turn + attribute) % OBJECTS
        pair = pairs[(repeat * attributes + attribute) * OBJECTS + position]
        scenes = _as_listed(pair, "needed", seed), _as_listed(pair, "redundant", seed)
        chosen.append(Contrast(f"six-{pair.id}", "six", True, "", scenes, {pair.attribute: 0}))
    return chosen


def _as_listed(pair: Pair, condition: str, seed: int) -> Scene:
    """One scene of a pair, with its objects in the order of the prompt and its target marked."""
    [game] = pair.games(condition, wordings=[""], orders=1, seed=seed)
    things = tuple(
        Thing(thing.id, thing.description, thing.features, thing == game.target)
        for thing in game.listing
    )
    return Scene(game.scene.id, things)
