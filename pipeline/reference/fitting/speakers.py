"""The speakers that are fitted. Each gives a score to every utterance of every game.

An utterance's probability is proportional to exp(score), among the game's candidates. An
utterance costs the sum of its attributes' costs, which α does not scale (Degen et al., 2020).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np

from pipeline.reference.fitting.games import Games
from pipeline.rsa import Array

Values = Mapping[str, float]  # of the parameters, by name


@dataclass(frozen=True)
class Range:
    """The values that a parameter may take, and those from which the search starts."""

    low: float
    high: float
    starts: tuple[float, ...]


ALPHA = Range(0, 60, (2, 10, 40))
COST = Range(0, 15, (0.5,))
NOUN_COST = Range(-15, 15, (0,))  # grammar may favour a noun, so it can cost less than silence
WEIGHT = Range(-5, 5, (0,))  # of a measure in the norms, for each standard deviation
FIT = Range(0.5, 1, (0.95, 0.85, 0.75))  # x: a word's value for an object that it is true of
SHARPNESS = Range(0, 20, (4, 2, 1))
CHANCE = Range(0.001, 0.999, (0.5,))
MOST_PERMUTED = 3  # with so few attributes, the Incremental Algorithm tries every order


@dataclass(frozen=True)
class Theory:
    """A speaker, ready to be fitted to some games.

    Attributes:
        ranges: Its parameters.
        score: Gives [game, utterance].
        reads: What it tells games apart by: their `structure`, their `typicality` too, or `all`.
        order: For the Incremental Algorithm, the order of the attributes.
    """

    ranges: Mapping[str, Range]
    score: Callable[[Games, Values], Array]
    reads: str = "structure"
    order: tuple[str, ...] = ()


def literal(games: Games, values: Values) -> Array:
    """Says something true, and prefers what is cheap."""
    return -cost(games, values)


def rsa(games: Games, values: Values) -> Array:
    """Also prefers what leads a literal listener to the target."""
    return values["alpha"] * games.log_listener - cost(games, values)


def continuous(games: Games, values: Values) -> Array:
    """RSA, where a word is worth x of an object that has it, and 1 − x of one that does not."""
    x = _by_attribute("x", games, values)
    words = np.where(games.matches, x, 1 - x).clip(min=1e-12)  # [game, object, attribute]
    meaning = np.exp(games.says @ np.log(words).transpose(0, 2, 1))  # the words' product
    return values["alpha"] * _log_listener(games, meaning) - cost(games, values)


def typicality(games: Games, values: Values) -> Array:
    """RSA, where an utterance is worth its rating in the norms."""
    assert games.typicality is not None
    meaning = values["sharpness"] * games.typicality
    return values["alpha"] * _log_listener(games, meaning) - cost(games, values)


def incremental_rsa(games: Games, values: Values) -> Array:
    """Chooses each next word, or to stop, for what the words so far tell a literal listener.

    The words come in the domain's order (after Cohn-Gordon, Goodman and Potts, 2019).
    """
    begins, extends = games.paths
    gain, price = values["alpha"] * games.log_listener, cost(games, values)
    price_of_last_word = price - price @ extends
    go_on = np.exp(gain - price_of_last_word) * games.offered  # to this utterance, from a shorter
    stop = np.exp(gain) * games.offered
    total = (stop + go_on @ extends.T).clip(min=1e-300)  # of the options after each utterance
    steps = np.where(games.says.any(axis=1), gain - price_of_last_word, 0) - np.log(total)
    return steps @ begins.T + gain


def incremental_algorithm(order: tuple[str, ...], games: Games, values: Values) -> Array:
    """Goes through the attributes in order, and says each with one of two chances.

    `useful` is the chance if the attribute rules out an object that is still left, and `idle` if
    not. At 1 and 0, this is the algorithm of Dale and Reiter (1995).
    """
    useful, idle = (_by_attribute(kind, games, values) for kind in ("useful", "idle"))
    chance = np.where(games.useful(order), useful, idle)
    log_chance = np.log(np.where(games.says > 0, chance, 1 - chance))
    return (log_chance * games.matches[:, None, 0]).sum(axis=2)  # over the target's attributes


def cost(games: Games, values: Values) -> Array:
    """[game, utterance]: the attributes' costs, plus the weighted measures of the norms."""
    weights = [values[f"weight_{measure}"] for measure in games.norms.costs.measures]
    return games.says @ _by_attribute("cost", games, values) + games.measures @ weights


def cost_ranges(games: Games) -> dict[str, Range]:
    """The parameters of `cost`. If every candidate has one noun, the usual noun costs nothing."""
    domain, names = games.experiment.domain, games.attributes
    ranges = {f"cost_{name}": NOUN_COST if name in domain.nouns else COST for name in names}
    nouns = games.says @ [name in domain.nouns for name in names]
    if (nouns[games.offered.any(axis=0)] == 1).all():
        del ranges[f"cost_{domain.noun if domain.noun in names else names[0]}"]
    return ranges | {f"weight_{measure}": WEIGHT for measure in games.norms.costs.measures}


def theories(games: Games, mentioned: Array) -> dict[str, list[Theory]]:
    """Each speaker's versions, of which a fit takes the best.

    Args:
        games: The games to fit.
        mentioned: How often each attribute is mentioned.
    """

    def each(kind: str, values: Range) -> dict[str, Range]:
        return {f"{kind}_{name}": values for name in games.attributes}

    costs = cost_ranges(games)
    rational = {"alpha": ALPHA, **costs}
    chances = each("useful", CHANCE) | each("idle", CHANCE)
    speakers = {
        "literal": [Theory(costs, literal)],
        "rsa": [Theory(rational, rsa)],
        "continuous": [Theory(rational | each("x", FIT), continuous)],
        "incremental_rsa": [Theory(rational, incremental_rsa)],
        "incremental_algorithm": [
            Theory(chances, partial(incremental_algorithm, order), order=order)
            for order in _orders(games, mentioned)
        ],
    }
    if games.typicality is not None:
        speakers["typicality"] = [
            Theory(rational | {"sharpness": SHARPNESS}, typicality, "typicality")
        ]
    return speakers


def _orders(games: Games, mentioned: Array) -> Iterator[tuple[str, ...]]:
    """Every order of a few attributes. Of many: the domain's own, and the commonest first."""
    names = games.attributes
    if len(names) <= MOST_PERMUTED:
        yield from permutations(names)
        return
    commonest = [names[index] for index in np.argsort(-mentioned, kind="stable")]
    preferred = [name for name in games.experiment.domain.preference if name in names]
    yield from dict.fromkeys([tuple(dict.fromkeys(preferred + commonest)), tuple(commonest)])


def _by_attribute(kind: str, games: Games, values: Values) -> Array:
    return np.array([values.get(f"{kind}_{name}", 0.0) for name in games.attributes])


def _log_listener(games: Games, meaning: Array) -> Array:
    """ln L0(target | utterance), where L0 ∝ exp(meaning), and that is [game, utterance, object]."""
    return meaning[:, :, 0] - np.log(np.exp(meaning) @ games.present[:, :, None])[:, :, 0]
