"""How well a phrase fits each ball, for an agent who knows only what it sees."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.perspective.geometry import Array, Pose, distances
from pipeline.perspective.playing.language import LISTENER, SPEAKER, Phrase
from pipeline.perspective.scenes import Landmark, Scene

# A phrase is e times less true of a ball that falls this far short of the best ball.
METRES, RADIANS = 0.15, 0.04
FITS = 0.5  # a phrase fits a ball if it is at least this true of the ball
CLEAR = 0.8  # a phrase singles out a ball that has at least this share of the phrase's truth


@dataclass(frozen=True)
class View:
    """What an agent knows of a scene.

    Attributes:
        balls: The centre of each ball.
        supports: What each ball rests on.
        own: The viewpoint for a phrase that names no agent, or an agent who is not in `agents`.
        agents: The viewpoints that the agent can place.
        landmarks: The landmarks that the agent sees, by name.
    """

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
        """How true the phrase is of each ball, from 0 to 1."""
        on_landmark = phrase.relation == "on" and phrase.anchor in self.landmarks
        if phrase.anchor == "floor" or on_landmark:
            return np.array([support == phrase.anchor for support in self.supports], dtype=float)
        if phrase.strategy != "objects":
            return self._among_balls(phrase.relation, self.agents.get(phrase.anchor, self.own))
        if phrase.anchor not in self.landmarks:  # a landmark that is out of sight tells nothing
            return np.ones(len(self.balls))
        return self._by_landmark(phrase.relation, self.landmarks[phrase.anchor])

    def belief(self, phrases: Iterable[Phrase]) -> Array:
        """The chance of each ball, given all the phrases."""
        # The small constant lets a phrase that fits no ball be passed over.
        truths = [self.truth(phrase) + 1e-6 for phrase in phrases]
        weights = np.prod([np.ones(len(self.balls)), *truths], axis=0)
        return weights / weights.sum()

    def _by_landmark(self, relation: str, landmark: Landmark) -> Array:
        low, high = np.array(landmark.low), np.array(landmark.high)
        if relation in {"near", "far"}:
            gap = np.linalg.norm(self.balls - np.clip(self.balls, low, high), axis=1)
            return _best(gap if relation == "far" else -gap, METRES)
        right = self.own.bearing(self.balls) - self.own.bearing((low + high) / 2)
        to_that_side = right if relation == "right" else -right
        return (1 + np.tanh(to_that_side / (2 * RADIANS))) / 2

    def _among_balls(self, relation: str, pose: Pose) -> Array:
        if relation in {"left", "right", "middle"}:
            right = pose.bearing(self.balls)
            scores = {"left": -right, "right": right, "middle": -abs(right - np.median(right))}
            return _best(scores[relation], RADIANS)
        if relation in {"near", "far"}:
            away = np.linalg.norm((self.balls - pose.eye)[:, :2], axis=1)
            return _best(away if relation == "far" else -away, METRES)
        if relation in {"high", "low"}:
            height = self.balls[:, 2]
            return _best(height if relation == "high" else -height, METRES)
        apart = distances(self.balls, self.balls)
        if relation in {"apart", "together"}:
            to_neighbour = np.sort(apart)[:, 1]
            return _best(to_neighbour if relation == "apart" else -to_neighbour, METRES)
        # What is left is `between`, which fits no ball unless the three are roughly in line.
        return _best(-apart.sum(1), METRES) * _in_line(apart)


def speaker_view(scene: Scene) -> View:
    """What the speaker knows. The speaker always sees the listener."""
    agents = {SPEAKER: scene.speaker_pose, LISTENER: scene.listener_pose}
    seen = {x.name: x for x in scene.landmarks if x.speaker_sees}
    return View(np.array(scene.balls), scene.supports, scene.speaker_pose, agents, seen)


def listener_view(scene: Scene) -> View:
    """What the listener knows, which has the speaker's viewpoint only if the speaker is seen."""
    agents = {SPEAKER: scene.speaker_pose} if scene.speaker_visible else {}
    seen = {x.name: x for x in scene.landmarks if x.listener_sees}
    return View(np.array(scene.balls), scene.supports, scene.listener_pose, agents, seen)


def _best(scores: Array, scale: float) -> Array:
    """1 for the ball with the highest score, and less for a ball the further it falls short."""
    return np.exp((scores - scores.max()) / scale)


def _in_line(apart: Array) -> float:
    """1 if the three balls make an angle of more than 120° at one of them, and otherwise 0."""
    a, b, c = np.sort(apart[np.triu_indices(len(apart), 1)])
    return float(c**2 > a**2 + b**2 + a * b)  # by the law of cosines
