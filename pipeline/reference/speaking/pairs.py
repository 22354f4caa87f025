"""Pairs of scenes that hold the same words, where an attribute is needed in one and redundant in the other.

Call the attribute A, and another one B. The `needed` scene has a twin, which differs from the target
in A alone, and a stranger, which differs in everything but A. Swapping B between those two gives the
`redundant` scene, where B tells the twin from the target. Fillers are the same in both scenes.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.io import limits
from pipeline.reference.corpora.corpus import is_table, read_corpus
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, thing_of
from pipeline.reference.speaking.games import Game

OBJECTS = 6
LEAST_ATTRIBUTES = 3
CONDITIONS = ("needed", "redundant")

Values = dict[str, str]


@dataclass(frozen=True)
class Pair:
    """Two scenes, by condition. In both, the target is the first object."""

    id: str
    attribute: str
    position: int  # of the target in the prompt, in the first order
    scenes: dict[str, Scene]

    def games(self, condition: str, wordings: Sequence[str], orders: int, seed: int) -> list[Game]:
        """One scene's games. The two scenes are listed in the same order."""
        scene = self.scenes[condition]
        target, games = scene.things[0], []
        for order in range(orders):
            listing = list(scene.things[1:])
            random.Random(f"{seed}/{self.id}/{order}").shuffle(listing)
            listing.insert((self.position + order) % len(scene.things), target)
            games += [Game(scene, target, wording, order, listing) for wording in wordings]
        return games


def contrast_attributes(domain: Domain) -> list[str]:
    """The attributes that the pairs test. There are none if the domain has too few to make a pair."""
    names = [name for name in domain.contrast or domain.varying if name in _several_values(domain)]
    return names if len(names) >= LEAST_ATTRIBUTES else []


def pair_domain(chosen: Domain, corpus: Path, attributes: Sequence[str] | None = None) -> Domain:
    """A table's own attributes and values, if they are enough to make pairs, and else the chosen domain."""
    of_table = read_corpus(corpus, chosen, attributes).in_use if is_table(corpus) else None
    if of_table and (
        contrast_attributes(of_table) or not all(a.wording for a in chosen.attributes.values())
    ):
        return of_table
    return chosen


def generate_pairs(domain: Domain, repeats: int, seed: int) -> list[Pair]:
    """`repeats` pairs for each attribute and each position of the target."""
    return [
        _pair(domain, f"{attribute}-{position}-{repeat}", attribute, position, seed)
        for repeat in range(repeats)
        for attribute in contrast_attributes(domain)
        for position in range(OBJECTS)
    ]


def _several_values(domain: Domain) -> list[str]:
    return [name for name, attribute in domain.attributes.items() if len(attribute.wording) > 1]


def _pair(domain: Domain, name: str, attribute: str, position: int, seed: int) -> Pair:
    rng = random.Random(f"{seed}/{name}")
    others = [other for other in contrast_attributes(domain) if other != attribute]
    shown = [
        key for key in domain.attributes if key in [attribute, *others] or key not in domain.varying
    ]
    limits.UTTERANCES.check(
        domain.count_utterances(len(shown)),
        f"A pair of {len(shown)} attributes (see domain.contrast)",
    )
    target = {key: rng.choice(list(domain.attributes[key].wording)) for key in shown}

    def differing(names: Sequence[str]) -> Values:
        return target | {
            n: rng.choice([v for v in domain.attributes[n].wording if v != target[n]])
            for n in names
        }

    swapped = rng.choice(others)
    twin, stranger = differing([attribute]), differing(others)
    needed = [target, twin, stranger]
    redundant = [target, twin | {swapped: stranger[swapped]}, stranger | {swapped: twin[swapped]}]
    for _ in range(100 * OBJECTS):  # a small domain may not have that many distinct objects
        if len(needed) == OBJECTS:
            break
        filler = differing(
            rng.sample(others, rng.randint(2, len(others))) + [attribute] * rng.randint(0, 1)
        )
        if filler not in needed + redundant:
            needed.append(filler)
            redundant.append(filler)

    def scene(condition: str, objects: list[Values]) -> Scene:
        return Scene(
            f"{name}-{condition}",
            tuple(thing_of(n, values, domain) for n, values in enumerate(objects)),
        )

    return Pair(
        name,
        attribute,
        position,
        {"needed": scene("needed", needed), "redundant": scene("redundant", redundant)},
    )
