"""Speakers that the model is compared with. Each is one registered function."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline import registry
from pipeline import rsa as agents
from pipeline.errors import UserError
from pipeline.rsa import Array

SpeakerFunction = Callable[..., ArrayLike]
_FROM_SETTINGS = {"alpha", "depth"}


@dataclass(frozen=True)
class Situation:
    """One scene, as a speaker's function gets it.

    Attributes:
        truth: How true each utterance is of each object, from 0 to 1, as [utterance, object].
        utterances: The text of each utterance.
        objects: Each object's attributes, such as {"colour": "red", "type": "chair"}.
        cost: Each utterance's cost, under the setting `rsa.cost`. In the stage `fit`, it is the
            sum of the fitted costs of the utterance's attributes.
        prior: Each object's weight, under the setting `rsa.prior`.
    """

    truth: Array
    utterances: list[str]
    objects: list[dict[str, str]]
    cost: Array
    prior: Array


@dataclass(frozen=True)
class Speaker:
    """A registered speaker."""

    function: SpeakerFunction
    variants: Mapping[str, Mapping[str, Any]]  # its rows in the report's table of speakers
    fixed: Mapping[str, Any] = field(default_factory=dict)  # arguments that no setting changes
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of those to be fitted

    @cached_property
    def parameters(self) -> set[str]:
        """The names of its function's arguments."""
        return set(inspect.signature(self.function).parameters)

    def speak(self, game: Situation, **values: Any) -> Array:
        """P(utterance | object). The function is given those of the values that it names."""
        taken = {name: value for name, value in values.items() if name in self.parameters}
        own_copy = replace(game, **{name: copy(x) for name, x in vars(game).items()})
        weights = np.asarray(self.function(own_copy, **{**taken, **self.fixed}), dtype=float)
        name = self.function.__name__
        if weights.shape != game.truth.shape:
            raise UserError(
                f"The speaker {name} returned an array of shape {weights.shape}.",
                f"It needs that of game.truth, {game.truth.shape}: a row for each utterance, "
                "and a column for each object.",
            )
        if not (np.isfinite(weights) & (weights >= 0)).all():
            problem = f"The speaker {name} returned a weight that is negative, infinite or NaN."
            raise UserError(problem, "Return probabilities, or any weights from 0 up.")
        totals = weights.sum(axis=0)
        return weights / np.where((totals == 0) | (abs(totals - 1) < 1e-12), 1, totals)


def speaker(
    function: SpeakerFunction | None = None,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    fitted: Mapping[str, tuple[float, float]] | None = None,
) -> Any:
    """Register a speaker, which has the name of its function.

    The report then says how well that speaker predicts the model, and `rsa.speaker=NAME` puts
    it in the place of RSA. The stage `fit` fits it to people's answers and to the model's.

    Args:
        function: Takes a `Situation`, and returns a weight for each utterance and object, in
            the shape of `truth`. Each column is scaled to add up to 1. An argument named `alpha`
            gets `rsa.alpha`, and is fitted in the report. One named `depth` gets `rsa.depth`.
        variants: To compare several values of other arguments, a name for each version and its
            arguments, as in {"mild": {"bias": 2}, "strong": {"bias": 8}}. `rsa.speaker` takes
            these names too.
        fitted: Further arguments for the stage `fit` to estimate, each with its lowest and highest
            value, as in {"bias": (0, 10)}. Each needs a default, which the other stages use.

    Example:
        >>> @pragmeter.speaker
        ... def wordy(game, alpha):
        ...     words = np.array([len(text.split()) for text in game.utterances])
        ...     return game.truth * words[:, None] ** alpha
    """

    def register(function: SpeakerFunction) -> SpeakerFunction:
        name = function.__name__
        rows = variants or {name: {}}
        if not all(isinstance(arguments, Mapping) for arguments in rows.values()):
            fix = 'Name each version, as in variants={"mild": {"bias": 2}, "strong": {"bias": 8}}.'
            raise UserError(f"The variants of the speaker {name} are not dicts of arguments.", fix)
        for arguments in rows.values():
            _check_arguments(function, arguments)
        ranges = _checked_ranges(function, fitted or {})
        # A variant that only fixes alpha or depth is chosen through those two settings.
        by_settings = {row: fixed for row, fixed in rows.items() if set(fixed) <= _FROM_SETTINGS}
        if by_settings or not _required(function) - _FROM_SETTINGS:
            registry.add("speaker", name, Speaker(function, by_settings, {}, ranges), function)
        for row, fixed in rows.items():
            if row not in by_settings:
                variant = Speaker(function, {row: fixed}, fixed, ranges)
                registry.add("speaker", row, variant, function)
        return function

    return register(function) if function else register


def _required(function: SpeakerFunction) -> set[str]:
    """The arguments after the first that have no default."""
    arguments = list(inspect.signature(function).parameters.values())[1:]
    return {argument.name for argument in arguments if argument.default is argument.empty}


def _checked_ranges(
    function: SpeakerFunction, fitted: Mapping[str, Any]
) -> dict[str, tuple[float, float]]:
    name = function.__name__
    for argument, ends in fitted.items():
        if argument not in inspect.signature(function).parameters:
            problem = f"`fitted` names {argument}, which the speaker {name} does not take."
            raise UserError(problem, "Check its spelling.")
        if np.shape(ends) != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
            problem = f"The speaker {name} gives {argument} the range {ends!r}."
            raise UserError(problem, "Give its lowest and highest value, such as (0, 10).")
    return {argument: (low, high) for argument, (low, high) in fitted.items()}


def _check_arguments(function: SpeakerFunction, given: Mapping[str, Any]) -> None:
    name = function.__name__
    for argument in sorted(_required(function) - _FROM_SETTINGS - set(given)):
        raise UserError(
            f"The speaker {name} needs the argument {argument}, which no setting gives.",
            f"Name it alpha to have it fitted, or give it a default, or compare values with "
            f'variants={{"low": {{"{argument}": 1}}, "high": {{"{argument}": 4}}}}.',
        )
    for argument in sorted(set(given) - set(inspect.signature(function).parameters)):
        problem = f"A variant gives {argument}, which the speaker {name} does not take."
        raise UserError(problem, "Check its spelling.")


@speaker(variants={"literal": {"depth": 0}} | {f"rsa_{n}": {"depth": n} for n in (1, 2, 3)})
def rsa(game: Situation, alpha: float, depth: int) -> Array:
    """The Rational Speech Act speaker. At depth 0 it is literal, with no listener in mind."""
    return agents.speaker(game.truth, game.cost, game.prior, alpha, depth)


@speaker
def ibr(game: Situation, depth: int) -> Array:
    """The speaker of Iterated Best Response, who has neither an alpha nor costs."""
    return agents.ibr_speaker(game.truth, game.prior, depth)
