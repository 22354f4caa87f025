"""A registered speaker, such as a user's, as a theory that can be fitted like ours."""

import inspect
from functools import partial

import numpy as np

from pipeline.reference.fitting.games import Games, Indices
from pipeline.reference.fitting.speakers import ALPHA, Range, Theory, Values, cost, cost_ranges
from pipeline.reference.production.design import GameId
from pipeline.reference.theories import Situation, Speaker
from pipeline.rsa import Array

LEAST = 1e-12  # the probability of a candidate that the speaker would never say


def theory_of(speaker: Speaker, games: Games) -> Theory:
    """Its parameters are alpha, those that it declares, and the costs if they matter to it."""
    defaults = inspect.signature(speaker.function).parameters
    ranges = {"alpha": ALPHA} if "alpha" in speaker.parameters - speaker.fixed.keys() else {}
    for name, (low, high) in speaker.ranges.items():
        if name not in speaker.fixed:
            default = ALPHA.starts[0] if name == "alpha" else defaults[name].default
            ranges[name] = Range(low, high, (np.clip(default, low, high), (low + high) / 2))
    situations = [_situation(games, index) for index in range(len(games.ids))]
    score = partial(_score, speaker, dict(zip(games.ids, situations, strict=True)))

    start, costs = {name: x.starts[0] for name, x in ranges.items()}, cost_ranges(games)
    free, dear = (score(games, start | dict.fromkeys(costs, price)) for price in (0.0, 1.0))
    return Theory(ranges if np.allclose(free, dear) else ranges | costs, score, "all")


def _situation(games: Games, index: int) -> tuple[Situation, Indices, Indices]:
    """A game as the speaker's function gets it, with the candidates of all the objects.

    The target's candidates come first. Also returns the attributes of each utterance, and the
    target's candidates, both as indices of `games.utterances`.
    """
    experiment = games.experiment
    things = experiment.objects(games.ids[index])
    noun = experiment.shared_noun(games.ids[index])
    candidates = np.flatnonzero(games.offered[index])
    kinds = {}
    for thing in things:
        values = dict(thing.features)
        offered = games.offered[index] if thing is things[0] else games.offered.any(axis=0)
        for kind in np.flatnonzero(offered).tolist():
            if games.utterances[kind] <= values.keys():
                kinds[frozenset((name, values[name]) for name in games.utterances[kind])] = kind
    situation = Situation(
        truth=np.array([[said <= x.features for x in things] for said in kinds], dtype=float),
        utterances=[experiment.domain.describe(said | noun) for said in kinds],
        objects=[dict(thing.features) for thing in things],
        cost=np.zeros(len(kinds)),
        prior=np.ones(len(things)),
    )
    return situation, np.array(list(kinds.values())), candidates


def _score(
    speaker: Speaker,
    situations: dict[GameId, tuple[Situation, Indices, Indices]],
    games: Games,
    values: Values,
) -> Array:
    costs = cost(games, dict.fromkeys(cost_ranges(games), 0.0) | dict(values))
    arguments = {name: x for name, x in values.items() if name in {"alpha", *speaker.ranges}}
    probs = np.zeros(games.offered.shape)
    for index, game in enumerate(games.ids):
        situation, kinds, candidates = situations[game]
        situation.cost[:] = costs[index, kinds]
        spoken = speaker.speak(situation, depth=1, **arguments)
        probs[index, candidates] = spoken[: len(candidates), 0]
    return np.log(probs + LEAST)
