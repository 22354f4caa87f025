"""A game as a choice among its scene's logic utterances, which is what the profile measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import GAME, Scene, from_source, logic_utterances
from pipeline.reference.speakers import RsaSettings, length_speaker, literal_speaker
from pipeline.rsa import Array


@dataclass(frozen=True)
class Choice:
    """One game's candidates, with the model's `logprob` for each.

    `logprob_other` is the control: the model's scores when it is asked about another target.
    """

    scene: Scene
    target: int
    texts: list[str]
    meanings: list[Features]
    truth: NDArray[np.bool_]  # [utterance, object]
    logprob: Array
    logprob_other: Array

    @property
    def true(self) -> NDArray[np.bool_]:
        """Which candidates are true of the target."""
        return self.truth[:, self.target]

    @property
    def true_meanings(self) -> list[Features]:
        """The features that each true candidate names."""
        return list(compress(self.meanings, self.true))

    def speakers(self, settings: RsaSettings) -> dict[str, Array]:
        """Log-weights of the candidates, for the model, RSA and the controls."""
        with np.errstate(divide="ignore"):
            return {
                "model": self.logprob,
                "rsa": np.log(settings.speak(self.truth, self.texts, self.scene)[:, self.target]),
                "length": np.log(length_speaker(self.texts)),
                "literal": np.log(literal_speaker(self.truth, self.texts)[:, self.target]),
                "other_target": self.logprob_other,
            }

    def among_true(self, log_weights: Array) -> Array:
        """Probabilities of the true candidates, renormalised."""
        return scipy.special.softmax(log_weights[self.true])


def choices_of(
    llm_scores: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain
) -> list[Choice]:
    """The choice of every game that has logic utterances."""
    # A table of version 0.1.0 has no sums over an utterance's forms.
    column = "logprob_summed" if "logprob_summed" in llm_scores else "logprob"
    choices = []
    for scene_id, rows in from_source(llm_scores, "logic").groupby("scene", sort=False):
        scene = scenes[str(scene_id)]
        logic = logic_utterances(scene.things, domain)
        texts, meanings = list(logic), list(logic.values())
        truth = scene.truth(meanings)
        for (_, target_id, _), game in rows.groupby(GAME, sort=False):
            target = scene.index(str(target_id))
            scores = game.set_index("utterance").loc[texts, [column, f"{column}_other"]]
            logprob, logprob_other = scores.to_numpy().T
            choices.append(Choice(scene, target, texts, meanings, truth, logprob, logprob_other))
    return choices
