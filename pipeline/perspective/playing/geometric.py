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
    as_speaker, as_listener = speaker_view(scene), listener_view(scene)
    options = phrases(as_speaker.landmarks)
    if kind == "rsa":
        return _pragmatic(options, scene).text
    if kind == "egocentric":
        options = [phrase for phrase in options if phrase.anchor != LISTENER]
        return _clear(options, as_speaker, scene).text
    known_to_listener = {"", "floor", LISTENER, *as_listener.landmarks, *as_listener.agents}
    options = [phrase for phrase in options if phrase.anchor in known_to_listener]
    return _clear(options, as_listener, scene).text


def listen(kind: str, scene: Scene, description: str) -> int | None:
    """The ball that the `egocentric` or the `perspective` listener chooses.

    The result is None if the listener understands no phrase of the description.
    """
    heard = [phrase for phrase in phrases_in(description, scene) if phrase.anchor != UNKNOWN]
    if not heard:
        return None
    view = listener_view(scene)
    if kind == "egocentric":
        view = view.egocentric
    belief = view.belief(heard)
    likeliest = np.flatnonzero(np.isclose(belief, belief.max()))
    return int(scene.rng("tie", description).choice(likeliest))


def phrases_in(description: str, scene: Scene) -> tuple[Phrase, ...]:
    """The phrases of a description, in so far as `language.read` can make them out."""
    return read(description, tuple(landmark.name for landmark in scene.landmarks))


def _clear(options: list[Phrase], view: View, scene: Scene) -> Phrase:
    """A phrase that singles the target out in this view or, failing that, the clearest phrase.

    Among the phrases that single the target out, a strategy is drawn first, and then a phrase.
    """

    def clarity(phrase: Phrase) -> float:
        truth = view.truth(phrase)
        return float(truth[scene.target] / max(1, truth.sum()))

    rng = scene.rng("phrase", scene.target)
    rank = dict(zip(STRATEGIES, rng.random(len(STRATEGIES)), strict=True))
    shuffled = [options[n] for n in rng.permutation(len(options))]
    shuffled.sort(key=lambda phrase: rank[phrase.strategy])
    for phrase in shuffled:
        if clarity(phrase) >= CLEAR:
            return phrase
    return max(shuffled, key=clarity)


def _pragmatic(options: list[Phrase], scene: Scene) -> Phrase:
    """The likeliest phrase of an RSA speaker.

    The speaker imagines a listener who is as likely to be egocentric as to take the speaker's view.
    """
    view = listener_view(scene)
    deferring = replace(view, own=view.agents.get(SPEAKER, view.own), agents={LISTENER: view.own})
    truth = np.array(
        [(view.egocentric.truth(phrase) + deferring.truth(phrase)) / 2 for phrase in options]
    )
    # A phrase that fits no ball is made wholly false, or it would single out the least false ball.
    truth[truth.max(1) < 0.5] = 0
    cost = [WORD_COST * len(phrase.text.split()) for phrase in options]
    probabilities = rsa.speaker(truth, cost)[:, scene.target]
    return options[int(probabilities.argmax())]
