"""Simulated participants. Their speakers are written out in plain loops, from the definitions,
and share no code with those that are fitted."""

import json
import math
import random
from itertools import combinations

import pandas as pd

from pipeline.reference.domain import Attribute, Domain
from pipeline.reference.production.answers import as_table
from pipeline.reference.production.design import experiments_of
from pipeline.reference.scenes import TRIAL, Scene, thing_of

SPOKEN = ["size", "colour", "pattern"]


def domain_of(names):
    values = {name: {f"{name}{n}": f"{name}{n}" for n in range(2)} for name in names}
    return Domain(attributes={name: Attribute(wording=x) for name, x in values.items()})


def candidates(names):
    return [said for size in range(len(names)) for said in combinations(names, size + 1)]


def fitting(said, objects):
    return [x for x in objects if all(x[name] == objects[0][name] for name in said)]


def price(said, values):
    return sum(values[f"cost_{name}"] for name in said)


def literal(said, objects, values):
    return math.exp(-price(said, values))


def rsa(said, objects, values):
    return len(fitting(said, objects)) ** -values["alpha"] * literal(said, objects, values)


def continuous(said, objects, values):
    def worth(thing):
        xs = [(values[f"x_{name}"], thing[name] == objects[0][name]) for name in said]
        return math.exp(math.prod(x if is_true else 1 - x for x, is_true in xs))

    listener = worth(objects[0]) / sum(map(worth, objects))
    return listener ** values["alpha"] * literal(said, objects, values)


def incremental_rsa(said, objects, values):
    names, prob = list(objects[0]), 1.0
    for length in range(len(said) + 1):
        so_far = said[:length]
        later = names[names.index(so_far[-1]) + 1 :] if so_far else names
        options = {
            word: len(fitting((*so_far, word), objects)) ** -values["alpha"]
            * math.exp(-values[f"cost_{word}"])
            for word in later
        }
        if so_far:
            options["stop"] = len(fitting(so_far, objects)) ** -values["alpha"]
        prob *= options[(*said, "stop")[length]] / sum(options.values())
    return prob


def incremental_algorithm(said, objects, values):
    left, prob = objects, 1.0
    for name in values["order"]:
        fewer = fitting([name], left)
        chance = values[f"useful_{name}" if len(fewer) < len(left) else f"idle_{name}"]
        prob *= chance if name in said else 1 - chance
        left = fewer if name in said else left
    return prob


SPEAKERS = {
    speaker.__name__: speaker
    for speaker in (literal, rsa, continuous, incremental_rsa, incremental_algorithm)
}


def probabilities(speaker, objects, values):
    """Of each candidate, where the target is the first object."""
    weights = {x: SPEAKERS[speaker](x, objects, values) for x in candidates(list(objects[0]))}
    return {said: weight / sum(weights.values()) for said, weight in weights.items()}


def draw_values(speaker, names, rng):
    """Parameters of the sizes that papers report."""

    def each(kind, low, high):
        return {f"{kind}_{name}": rng.uniform(low, high) for name in names}

    if speaker == "incremental_algorithm":
        order = rng.sample(names, len(names))
        return each("useful", 0.7, 0.97) | each("idle", 0.05, 0.4) | {"order": order}
    values = each("cost", 0.2, 1.5)
    if speaker == "continuous":
        return values | each("x", 0.7, 0.97) | {"alpha": rng.uniform(8, 30)}
    return values if speaker == "literal" else values | {"alpha": rng.uniform(2, 6)}


def draw_scenes(names, count, rng):
    """Scenes of two to six objects, in which no distractor equals the target."""
    others = [{name: f"{name}{int(name in x)}" for name in names} for x in candidates(names)]
    target = {name: f"{name}0" for name in names}
    return [[target, *rng.choices(others, k=rng.randint(1, 5))] for _ in range(count)]


def experiment_of(scenes, answers):
    """From the scenes' objects, and a (participant, number of the scene, attributes) each."""
    domain = domain_of(list(scenes[0][0]))
    by_id = {
        f"s{number}": Scene(f"s{number}", tuple(thing_of(*x, domain) for x in enumerate(objects)))
        for number, objects in enumerate(scenes)
    }
    trials = [dict.fromkeys(TRIAL[:3], name) | {"target_id": "0"} for name in by_id]
    rows = [
        {"participant": who, "trial": f"s{n}", "status": "coded", "mentions": json.dumps(said)}
        for who, n, said in answers
    ]
    [experiment] = experiments_of(
        by_id, domain, pd.DataFrame(trials, columns=TRIAL), as_table(rows)
    )
    return experiment


def simulate(speaker, seed, attributes=2, participants=30, scenes=40):
    """An experiment in which each participant describes every scene, and its true parameters."""
    rng, names = random.Random(f"{speaker}/{seed}"), SPOKEN[:attributes]
    values, drawn = draw_values(speaker, names, rng), draw_scenes(names, scenes, rng)
    answers = []
    for number, objects in enumerate(drawn):
        probs = probabilities(speaker, objects, values)
        choices = rng.choices(list(probs), list(probs.values()), k=participants)
        answers += [(f"p{who}", number, said) for who, said in enumerate(choices)]
    return experiment_of(drawn, answers), values
