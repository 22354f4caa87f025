"""How well a phrase fits each ball, for an agent who knows only what it sees."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.perspective.geometry import Array, Pose, distances
from pipeline.perspective.playing.language import LISTENER, SPEAKER, Phrase
from pipeline.perspective.scenes import Landmark, Scene

METRES, RADIANS = (
    0.15,
    0.04,
)  # falling this far short of the best ball makes a phrase e times less true
CLEAR = 0.8  # the share of a phrase's truth from which it singles a ball out


@dataclass(frozen=True)
class View:
    """What an agent knows. `own` is the viewpoint of a phrase that names none, or one that the agent cannot place."""

    balls: Array
    supports: tuple[str, ...]
    own: Pose
    agents: Mapping[str, Pose]
    landmarks: Mapping[str, Landmark]

    @property
    def egocentric(self) -> "View":
        """The view of one who takes every viewpoint for their own."""
        return replace(self, agents={})

    def truth(self, phrase: Phrase) -> Array:
        """From 0 to 1 for each ball. A landmark that is out of sight tells nothing."""
        if phrase.anchor == "floor" or (
            phrase.relation == "on" and phrase.anchor in self.landmarks
        ):
            return np.array([support == phrase.anchor for support in self.supports], dtype=float)
        if phrase.strategy != "objects":
            return self._among_balls(phrase.relation, self.agents.get(phrase.anchor, self.own))
        if phrase.anchor not in self.landmarks:
            return np.ones(len(self.balls))
        low, high = (
            np.array(self.landmarks[phrase.anchor].low),
            np.array(self.landmarks[phrase.anchor].high),
        )
        if phrase.relation in {"near", "far"}:
            gap = np.linalg.norm(self.balls - np.clip(self.balls, low, high), axis=1)
            return _best(gap if phrase.relation == "far" else -gap, METRES)
        right = self.own.bearing(self.balls) - self.own.bearing((low + high) / 2)
        return (1 + np.tanh((right if phrase.relation == "right" else -right) / (2 * RADIANS))) / 2

    def belief(self, phrases: Iterable[Phrase]) -> Array:
        """The chance of each ball, given all the phrases. One that fits no ball is passed over."""
        weights = np.prod(
            [np.ones(len(self.balls)), *(self.truth(phrase) + 1e-6 for phrase in phrases)], axis=0
        )
        return weights / weights.sum()

    def _among_balls(self, relation: str, pose: Pose) -> Array:
        if relation in {"left", "right", "middle"}:
            right = pose.bearing(self.balls)
            return _best(
                {"left": -right, "right": right, "middle": -abs(right - np.median(right))}[
                    relation
                ],
                RADIANS,
            )
        if relation in {"near", "far"}:
            away = np.linalg.norm((self.balls - pose.eye)[:, :2], axis=1)
            return _best(away if relation == "far" else -away, METRES)
        if relation in {"high", "low"}:
            return _best(self.balls[:, 2] * (1 if relation == "high" else -1), METRES)
        apart = distances(self.balls, self.balls)
        if relation in {"apart", "together"}:
            return _best(np.sort(apart)[:, 1] * (1 if relation == "apart" else -1), METRES)
        return _best(-apart.sum(1), METRES) * _in_line(apart)


def speaker_view(scene: Scene) -> View:
    """The speaker always sees the listener."""
    agents = {SPEAKER: scene.speaker_pose, LISTENER: scene.listener_pose}
    seen = {x.name: x for x in scene.landmarks if x.speaker_sees}
    return View(np.array(scene.balls), scene.supports, scene.speaker_pose, agents, seen)


def listener_view(scene: Scene) -> View:
    """The listener knows the speaker's viewpoint only if the speaker is in sight."""
    agents = {SPEAKER: scene.speaker_pose} if scene.speaker_visible else {}
    seen = {x.name: x for x in scene.landmarks if x.listener_sees}
    return View(np.array(scene.balls), scene.supports, scene.listener_pose, agents, seen)


def _best(scores: Array, scale: float) -> Array:
    return np.exp((scores - scores.max()) / scale)


def _in_line(apart: Array) -> float:
    """Whether the three balls make an angle of more than 120° at one of them."""
    a, b, c = np.sort(apart[np.triu_indices(len(apart), 1)])
    return float(c**2 > a**2 + b**2 + a * b)
