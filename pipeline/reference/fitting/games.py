"""An experiment's games as arrays, in which an utterance is the set of attributes that it names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.io import limits
from pipeline.reference.fitting.norms import Norms
from pipeline.reference.production.design import Experiment, GameId
from pipeline.rsa import Array

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
LONGEST = 4  # attributes in a candidate, unless a longer one was said


@dataclass(frozen=True)
class Games:
    """Some games, and the candidates among which a speaker chooses. The target is object 0.

    Attributes:
        experiment: Where the games come from.
        ids: Each game's scene and target.
        utterances: Sets of attributes, from the shortest up. The first is empty.
        offered: [game, utterance]: whether it is a candidate.
        present: [game, object]: whether the scene has so many objects.
        matches: [game, object, attribute]: whether the object has the target's value.
        norms: Where `measures` and `typicality` come from.
        measures: [game, utterance, measure]: each measure of cost in the norms.
        typicality: [game, utterance, object]: the norms' ratings, if there are any.
    """

    experiment: Experiment
    ids: Sequence[GameId]
    utterances: Sequence[frozenset[str]]
    offered: Mask
    present: Mask
    matches: Mask
    norms: Norms
    measures: Array
    typicality: Array | None
    _useful: dict[tuple[str, ...], Mask] = field(default_factory=dict, init=False)

    @property
    def attributes(self) -> list[str]:
        """The attributes, in the order in which they are spoken."""
        return self.experiment.compared

    @cached_property
    def says(self) -> Array:
        """[utterance, attribute]: 1 where the utterance names the attribute."""
        rows = [[name in said for name in self.attributes] for said in self.utterances]
        return np.array(rows, dtype=float)

    @cached_property
    def truth(self) -> Mask:
        """[game, utterance, object]: whether the utterance, said of the target, fits the object."""
        mismatches = self.says @ (~self.matches).transpose(0, 2, 1)
        return (mismatches == 0) & self.present[:, None, :]

    @cached_property
    def log_listener(self) -> Array:
        """[game, utterance]: ln L0(target | utterance), under true-or-false meanings."""
        return -np.log(self.truth.sum(axis=2).clip(min=1))

    @cached_property
    def paths(self) -> tuple[Array, Array]:
        """[utterance, other]: whether the other begins it, and whether the other adds one word."""
        spoken = [[name for name in self.attributes if name in said] for said in self.utterances]
        begins = [[words[: len(other)] == other for other in spoken] for words in spoken]
        extends = [[other[:-1] == words and other != words for other in spoken] for words in spoken]
        return np.array(begins, dtype=float), np.array(extends, dtype=float)

    def useful(self, order: tuple[str, ...]) -> Mask:
        """[game, utterance, attribute]: whether the attribute rules out some object.

        Only the objects count that fit those of the utterance's attributes that are earlier in
        the order.
        """
        if order not in self._useful:
            useful = np.zeros((*self.offered.shape, len(order)), dtype=bool)
            remaining = np.repeat(self.present[:, None, :], len(self.utterances), axis=1)
            for column in map(self.attributes.index, order):
                ruled_out = remaining & ~self.matches[:, None, :, column]
                useful[:, :, column] = ruled_out.any(axis=2)
                remaining &= ~(ruled_out & (self.says[None, :, column, None] > 0))
            self._useful[order] = useful
        return self._useful[order]

    def distinct(self, with_typicality: bool) -> tuple["Games", Indices]:
        """One game of each structure, and where each of these games stands among them.

        Thousands of scenes often have a few dozen structures, which makes a fit fast.
        """
        typicality = self.typicality if with_typicality else None
        arrays = [self.offered, self.present, self.matches, self.measures, typicality]
        keys = [
            b"".join(array[game].tobytes() for array in arrays if array is not None)
            for game in range(len(self.ids))
        ]
        structure = pd.factorize(np.array(keys, dtype=object))[0]
        firsts = np.unique(structure, return_index=True)[1]
        kept = replace(
            self,
            ids=[self.ids[game] for game in firsts],
            offered=self.offered[firsts],
            present=self.present[firsts],
            matches=self.matches[firsts],
            measures=self.measures[firsts],
            typicality=None if typicality is None else typicality[firsts],
        )
        return kept, structure


def games_of(experiment: Experiment, said: Collection[frozenset[str]], norms: Norms) -> Games:
    """All of an experiment's games. A candidate names some of its target's attributes.

    Args:
        experiment: The games, and the attributes among which a speaker chooses.
        said: The sets of those attributes that were said. The empty set is a candidate only if
            it is among them.
        norms: Typicality and costs.
    """
    names, domain = experiment.compared, experiment.domain
    longest = max(domain.max_attributes or LONGEST, *map(len, said))
    utterances: list[frozenset[str]] = []
    for size in range(longest + 1):
        subsets = map(frozenset, combinations(names, size))
        utterances += [subset for subset in subsets if subset == domain.at_one_level(subset)]
        limits.UTTERANCES.check(len(utterances), f"An answer with {longest} attributes")

    games = [experiment.objects(game) for game in experiment.games]
    shape = (len(games), len(utterances), max(map(len, games)))
    offered = np.zeros(shape[:2], dtype=bool)
    present = np.zeros((shape[0], shape[2]), dtype=bool)
    matches = np.zeros((shape[0], shape[2], len(names)), dtype=bool)
    measures = np.zeros((*shape[:2], len(norms.costs.measures)))
    typicality = np.zeros(shape) if norms.typicality.ratings else None
    for game, things in enumerate(games):
        values, noun = dict(things[0].features), experiment.shared_noun(experiment.games[game])
        rows = [[(name, values.get(name)) in x.features for name in names] for x in things]
        # Sorted, so that two games of one structure have equal arrays. The target stays first.
        order = sorted(range(len(things)), key=rows.__getitem__, reverse=True)
        present[game, : len(things)] = True
        matches[game, : len(things)] = [rows[index] for index in order]
        for index, utterance in enumerate(utterances):
            if utterance <= values.keys() and (utterance or utterance in said):
                offered[game, index] = True
                features = frozenset((name, values[name]) for name in utterance)
                # Norms may rate `blue banana`, where the choice is just whether to say `blue`.
                phrase = features | noun
                priced = phrase if phrase in norms.costs.values else features
                rated = phrase if phrase in norms.typicality.ratings else features
                measures[game, index] = norms.costs.of(priced)
                if typicality is not None:
                    ratings = [norms.typicality.of(rated, things[x].features) for x in order]
                    typicality[game, index, : len(things)] = ratings
    offered[~offered.any(axis=1), 0] = True  # a target with nothing to say of it
    arrays = (offered, present, matches)
    return Games(experiment, experiment.games, utterances, *arrays, norms, measures, typicality)
