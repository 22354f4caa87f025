"""Fitting speakers to the language model's choices, to find its alpha and its kind of speaker."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress, groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from pipeline import registry, rsa, stats
from pipeline.errors import UserError
from pipeline.reference.measures.choices import Choice
from pipeline.reference.speakers import Cost, Prior, costs, even_prior, situation
from pipeline.reference.theories import Speaker
from pipeline.rsa import Array
from pipeline.stats import logit

ALPHAS = np.concatenate([[0], np.geomspace(1 / 16, 16, 25)])
LAPSES = np.concatenate([np.geomspace(1e-4, 0.04, 10), np.linspace(0.06, 1, 48)])
_NEVER = 1e-14  # a probability too small to move a log-likelihood
DEPTHS = {
    name: arguments["depth"] for name, arguments in registry.get("speaker", "rsa").variants.items()
}


def estimate_alpha(choices: Sequence[Choice], prior_of: Prior = even_prior) -> stats.Estimate:
    """How much weight the model gives to being informative, with a jackknife over scenes.

    Alpha is the weight on ln L0, the literal listener's log-probability of the target, in a
    conditional logit among the true utterances. Terms for length, and an intercept for each set of
    attributes, absorb the preferences that ignore the distractors.

    Args:
        choices: The model's games.
        prior_of: Gives L0's prior over a scene's objects, as `RsaSettings.prior_of` does.
    """
    sets = [[frozenset(dict(meaning)) for meaning in choice.true_meanings] for choice in choices]
    column_of = {x: n for n, x in enumerate(dict.fromkeys(chain.from_iterable(sets)))}
    shape = len(choices), len(column_of)
    x, shares, offered = np.zeros((*shape, 4)), np.zeros(shape), np.zeros(shape, dtype=bool)
    for game, choice in enumerate(choices):
        cells = game, [column_of[attributes] for attributes in sets[game]]
        x[cells], offered[cells] = _predictors(choice, prior_of), True
        shares[cells] = choice.among_true(choice.logprob)
    on_all_games = logit.fit(x, offered, shares)

    def alpha(games: NDArray[np.bool_]) -> float:
        if not logit.first_slope_is_identified(x[games], offered[games]):
            return np.nan  # in these scenes, informativity cannot be told from the other terms
        return float(logit.fit(x[games], offered[games], shares[games], on_all_games).slopes[0])

    return stats.jackknife(alpha, [choice.scene.unit for choice in choices])


def _predictors(choice: Choice, prior_of: Prior) -> Array:
    """A row for each true utterance of one game: informativity, and then three kinds of length."""
    texts = list(compress(choice.texts, choice.true))
    literal_listener = rsa.listener(
        choice.truth[choice.true], prior=prior_of(choice.scene), depth=0
    )
    informativity = np.log(literal_listener[:, choice.target])
    lengths = costs(texts, "characters"), costs(texts, "words"), [len(x) / 10 for x in texts]
    return np.column_stack([informativity, *lengths])


def compare_speakers(
    choices: Sequence[Choice], cost: Cost, prior_of: Prior = even_prior
) -> pd.DataFrame:
    """Each kind of speaker's log-likelihood of the model's choices on held-out scenes.

    Log-likelihoods are in nats a game. With probability `lapse` a speaker picks any candidate.
    Alpha and lapse are fitted on a grid, to all scenes but the one being predicted, so the table
    is empty with fewer than two scenes.

    Args:
        choices: The model's games.
        cost: What an utterance costs the literal and RSA speakers.
        prior_of: Gives the listeners' prior over a scene's objects, as `RsaSettings.prior_of` does.
    """
    by_scene: dict[str, list[Choice]] = {}
    for choice in choices:
        by_scene.setdefault(choice.scene.unit, []).append(choice)
    if len(by_scene) < 2:
        return pd.DataFrame()
    rows = []
    held_out = {}
    for kind, (speaker, arguments) in _variants().items():
        has_free_alpha = "alpha" in speaker.parameters and "alpha" not in arguments
        alphas = ALPHAS if has_free_alpha else np.array([np.nan])
        grid = [{"alpha": alpha, "depth": 1, **arguments} for alpha in alphas]
        # `fits` has a row for each scene, and a column for each combination of alpha and lapse.
        fits = np.array(
            [_likelihoods(speaker, grid, games, cost, prior_of) for games in by_scene.values()]
        ).reshape(len(by_scene), -1)
        best_elsewhere = (fits.sum(axis=0) - fits).argmax(axis=1)
        held_out[kind] = fits[np.arange(len(fits)), best_elsewhere]
        best_alpha, best_lapse = divmod(fits.sum(axis=0).argmax(), len(LAPSES))
        rows.append(
            {
                "speaker": kind,
                "log_likelihood": stats.mean(held_out[kind], (-np.inf, 0)),
                "gain_over_literal": stats.mean(held_out[kind] - held_out["literal"]),
                "alpha": alphas[best_alpha],
                "lapse": LAPSES[best_lapse],
            }
        )
    return pd.DataFrame(rows)


def _variants() -> dict[str, tuple[Speaker, Mapping[str, Any]]]:
    """Each version of each registered speaker, with its arguments, by name."""
    variants = {}
    for speaker in registry.values("speaker").values():
        for name, arguments in speaker.variants.items():
            if name in variants:
                raise UserError(f"Two speakers are named {name}.", "Give yours another name.")
            variants[name] = speaker, arguments
    return variants


def _likelihoods(
    speaker: Speaker,
    grid: Sequence[Mapping[str, Any]],
    games: Sequence[Choice],
    cost: Cost,
    prior_of: Prior,
) -> Array:
    """The mean log-likelihood of some games, as [point of the grid, lapse]."""
    lapse = LAPSES[:, None]
    likelihoods = []
    for _, group in groupby(games, key=lambda game: game.scene.id):
        same_scene = list(group)
        first = same_scene[0]
        shown = situation(first.truth, first.texts, first.scene, cost, prior_of)
        # `probs` is [point of the grid, utterance, object].
        probs = np.array([speaker.speak(shown, **arguments) for arguments in grid])
        for game in same_scene:
            weights, of_target = softmax(game.logprob), probs[:, :, game.target]
            # Most utterances are false or all but never said. Only a lapse gives those.
            counts = of_target.any(axis=0) & (weights > _NEVER)
            guess = lapse / len(first.texts)
            with_lapses = (1 - lapse) * of_target[:, None, counts] + guess
            by_lapse_alone = np.log(guess[:, 0]) * weights[~counts].sum()
            likelihoods.append(np.log(with_lapses) @ weights[counts] + by_lapse_alone)
    return np.mean(likelihoods, axis=0)
