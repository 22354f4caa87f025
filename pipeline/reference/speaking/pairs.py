"""Pairs of scenes that hold the same words, but where an attribute is needed in only one.

Call the attribute A, and another one B. The `needed` scene has a twin, which differs from the
target in A alone, and a stranger, which differs in everything but A. Swapping B between the twin
and the stranger gives the `redundant` scene, where B tells the twin from the target. The other
objects are fillers, and are the same in both scenes.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.io import limits
from pipeline.reference.corpora import degen
from pipeline.reference.corpora.corpus import is_table, read_corpus
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, thing_of
from pipeline.reference.speaking.games import Game

OBJECTS = 6
LEAST_ATTRIBUTES = 3
CONDITIONS = ("needed", "redundant")

Values = dict[str, str]  # an object's value of each attribute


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
        target = scene.things[0]
        games = []
        for order in range(orders):
            listing = list(scene.things[1:])
            random.Random(f"{seed}/{self.id}/{order}").shuffle(listing)
            listing.insert((self.position + order) % len(scene.things), target)
            games += [Game(scene, target, wording, order, listing) for wording in wordings]
        return games


def contrast_attributes(domain: Domain) -> list[str]:
    """The attributes that the pairs test, or none if the domain has too few to make a pair."""
    names = [name for name in domain.contrast or domain.varying if name in _several_values(domain)]
    return names if len(names) >= LEAST_ATTRIBUTES else []


def pair_domain(
    chosen: Domain, corpus: Path, attributes: Sequence[str] | None = None, said: Sequence[str] = ()
) -> Domain:
    """The domain from which pairs are drawn.

    This is a table's own attributes and values, if they are enough to make pairs, or if some
    attribute of the chosen domain has no values. Otherwise it is the chosen domain.
    """
    if not is_table(corpus) and not degen.files_in(corpus):
        return chosen.without_levels()
    table_domain = read_corpus(corpus, chosen, attributes, said).in_use.without_levels()
    chosen_has_values = all(attribute.wording for attribute in chosen.attributes.values())
    if contrast_attributes(table_domain) or not chosen_has_values:
        return table_domain
    return chosen.without_levels()


def generate_pairs(domain: Domain, repeats: int, seed: int) -> list[Pair]:
    """Make `repeats` pairs for each attribute and each position of the target."""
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

    def differing_in(keys: Sequence[str]) -> Values:
        """A copy of the target, with another value drawn for each of these attributes."""
        values = dict(target)
        for key in keys:
            options = [value for value in domain.attributes[key].wording if value != target[key]]
            values[key] = rng.choice(options)
        return values

    swapped = rng.choice(others)
    twin = differing_in([attribute])
    stranger = differing_in(others)
    needed = [target, twin, stranger]
    redundant = [target, twin | {swapped: stranger[swapped]}, stranger | {swapped: twin[swapped]}]
    for _ in range(100 * OBJECTS):  # a small domain may not have that many distinct objects
        if len(needed) == OBJECTS:
            break
        changed = rng.sample(others, rng.randint(2, len(others)))
        if rng.randint(0, 1):
            changed.append(attribute)
        filler = differing_in(changed)
        if filler not in needed + redundant:
            needed.append(filler)
            redundant.append(filler)

    scenes = {}
    for condition, objects in [("needed", needed), ("redundant", redundant)]:
        things = tuple(thing_of(number, values, domain) for number, values in enumerate(objects))
        scenes[condition] = Scene(f"{name}-{condition}", things)
    return Pair(name, attribute, position, scenes)
