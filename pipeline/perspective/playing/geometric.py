"""Players who know the geometry of their view, and use the language of `language.py`."""

from dataclasses import replace

import numpy as np

from pipeline import rsa
from pipeline.perspective.playing.language import (
    LISTENER,
    SPEAKER,
    STRATEGIES,
    UNKNOWN,
    Phrase,
    phrases,
    read,
)
from pipeline.perspective.playing.meaning import CLEAR, View, listener_view, speaker_view
from pipeline.perspective.scenes import Scene

WORD_COST = 0.02  # nats, for the RSA speaker: enough to break ties between clear phrases


def speak(kind: str, scene: Scene) -> str:
    """A description of the target by the `egocentric`, the `perspective` or the `rsa` speaker."""
    own, theirs = speaker_view(scene), listener_view(scene)
    options = phrases(own.landmarks)
    if kind == "rsa":
        return _pragmatic(options, scene).text
    if kind == "egocentric":
        return _clear([x for x in options if x.anchor != LISTENER], own, scene).text
    known = {"", "floor", LISTENER, *theirs.landmarks, *theirs.agents}
    return _clear([x for x in options if x.anchor in known], theirs, scene).text


def listen(kind: str, scene: Scene, description: str) -> int | None:
    """The choice of the `egocentric` or the `perspective` listener; None if it understands no phrase."""
    if not (heard := [x for x in phrases_in(description, scene) if x.anchor != UNKNOWN]):
        return None
    view = listener_view(scene)
    belief = (view.egocentric if kind == "egocentric" else view).belief(heard)
    return int(
        scene.rng("tie", description).choice(np.flatnonzero(np.isclose(belief, belief.max())))
    )


def phrases_in(description: str, scene: Scene) -> tuple[Phrase, ...]:
    """What a description says, in so far as the reader can tell."""
    return read(description, tuple(landmark.name for landmark in scene.landmarks))


def _clear(options: list[Phrase], view: View, scene: Scene) -> Phrase:
    """A strategy at random, and then a phrase, among those that single the target out. Failing that, the clearest."""

    def clarity(phrase: Phrase) -> float:
        truth = view.truth(phrase)
        return float(truth[scene.target] / max(1, truth.sum()))

    rng = scene.rng("phrase", scene.target)
    rank = dict(zip(STRATEGIES, rng.random(len(STRATEGIES)), strict=True))
    shuffled = sorted(
        (options[n] for n in rng.permutation(len(options))),
        key=lambda phrase: rank[phrase.strategy],
    )
    return next((phrase for phrase in shuffled if clarity(phrase) >= CLEAR), None) or max(
        shuffled, key=clarity
    )


def _pragmatic(options: list[Phrase], scene: Scene) -> Phrase:
    """The likeliest phrase of an RSA speaker. Its listener is egocentric, or as likely takes the speaker's view."""
    view = listener_view(scene)
    deferring = replace(view, own=view.agents.get(SPEAKER, view.own), agents={LISTENER: view.own})
    truth = np.array(
        [(view.egocentric.truth(phrase) + deferring.truth(phrase)) / 2 for phrase in options]
    )
    truth[truth.max(1) < 0.5] = 0  # or the least false ball would look singled out
    cost = [WORD_COST * len(phrase.text.split()) for phrase in options]
    return options[int(rsa.speaker(truth, cost)[:, scene.target].argmax())]
