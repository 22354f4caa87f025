"""A small network that describes a ball with one phrase of the geometric language.

It is given measurements of what the speaker sees, and nothing of what any phrase means. An anchor
is what a phrase relates the ball to: the other balls, an agent, the floor or a landmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pipeline.perspective.geometry import BALLS, Array, distances
from pipeline.perspective.playing.language import LISTENER, SPEAKER, Phrase, phrases
from pipeline.perspective.playing.meaning import View, speaker_view
from pipeline.perspective.scenes import Scene

WIDTH = 64
_FIXED_ANCHORS = ("", LISTENER, SPEAKER, "floor")
_RELATIONS = tuple(dict.fromkeys(phrase.relation for phrase in phrases(["any"])))
_OF_A_BALL, _OF_AN_ANCHOR = 6, 10  # the numbers of measurements
_SCALES = np.array([5, 2, 2, 2, 2, 1])  # bring a ball's measurements to about the same size


@dataclass(frozen=True)
class Sights:
    """Some scenes as the network takes them. A phrase has a number: its anchor, then its relation.

    Attributes:
        scenes: The scenes.
        options: For each scene, the phrases that can be said, by number.
        balls: [scene, anchor, ball, measurement].
        anchors: [scene, anchor, measurement].
        can_say: [scene, phrase].
    """

    scenes: Sequence[Scene]
    options: list[dict[int, Phrase]]
    balls: Tensor
    anchors: Tensor
    can_say: Tensor


def look_at(scenes: Sequence[Scene]) -> Sights:
    """Measure each scene from the speaker's place."""
    options, balls, anchors = [], [], []
    for scene in scenes:
        view = speaker_view(scene)
        names = list(dict.fromkeys([*_FIXED_ANCHORS, *view.landmarks]))
        options.append(
            {
                names.index(x.anchor) * len(_RELATIONS) + _RELATIONS.index(x.relation): x
                for x in phrases(view.landmarks)
            }
        )
        balls.append(torch.tensor(np.array([_of_balls(view, name) for name in names])))
        anchors.append(torch.tensor(np.array([_of_anchor(view, name) for name in names])))
    can_say = torch.zeros(len(scenes), max(map(len, anchors)) * len(_RELATIONS), dtype=torch.bool)
    for row, numbers in zip(can_say, options, strict=True):
        row[list(numbers)] = True
    padded = [pad_sequence(x, batch_first=True).float() for x in (balls, anchors)]
    return Sights(scenes, options, padded[0], padded[1], can_say)


class SmallSpeaker(nn.Module):
    """Compares the target with each other ball, and scores every relation to every anchor."""

    def __init__(self) -> None:
        super().__init__()
        self.compare = nn.Sequential(
            nn.Linear(2 * _OF_A_BALL + _OF_AN_ANCHOR, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.score = nn.Sequential(
            nn.Linear(2 * WIDTH + _OF_AN_ANCHOR, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, len(_RELATIONS)),
        )

    def forward(self, sights: Sights, rows: Tensor, targets: Tensor) -> Tensor:
        """Each phrase's log-probability, [row, phrase], for a target in each of some scenes."""
        order = (targets[:, None] + torch.arange(BALLS)) % BALLS
        balls = sights.balls[rows].take_along_dim(order[:, None, :, None], 2)
        target, others, anchors = balls[:, :, :1], balls[:, :, 1:], sights.anchors[rows]
        beside = anchors[:, :, None].expand(-1, -1, BALLS - 1, -1)
        pairs = torch.cat([target.expand_as(others).tanh(), (target - others).tanh(), beside], -1)
        compared = self.compare(pairs)
        logits = self.score(torch.cat([compared.amin(2), compared.amax(2), anchors], -1)).flatten(1)
        return logits.masked_fill(~sights.can_say[rows], -1e4).log_softmax(-1)


def _of_balls(view: View, anchor: str) -> Array:
    """Each ball's angle and distance from an anchor, its height, its company, and its support."""
    pose = view.agents.get(anchor, view.own)
    angle, away = pose.bearing(view.balls), np.linalg.norm((view.balls - pose.eye)[:, :2], axis=1)
    if landmark := view.landmarks.get(anchor):
        angle = angle - pose.bearing(_centre(view, anchor))
        away = np.linalg.norm(view.balls - np.clip(view.balls, landmark.low, landmark.high), axis=1)
    apart = np.sort(distances(view.balls, view.balls))
    rests_on = [bool(anchor) and support == anchor for support in view.supports]
    return np.column_stack([angle, away, view.balls[:, 2], *apart.T[1:], rests_on]) * _SCALES


def _of_anchor(view: View, anchor: str) -> list[float]:
    """An anchor's kind, which way the listener faces, and where the anchor is for the listener."""
    listener = view.agents[LISTENER]
    turn = np.radians(listener.yaw - view.own.yaw)
    centre = _centre(view, anchor)
    angle, away = float(listener.bearing(centre)), np.linalg.norm(centre - listener.eye)
    kind = [*(anchor == name for name in _FIXED_ANCHORS), anchor not in _FIXED_ANCHORS]
    return [*kind, np.sin(turn), np.cos(turn), np.sin(angle), np.cos(angle), float(away) / 5]


def _centre(view: View, anchor: str) -> Array:
    if landmark := view.landmarks.get(anchor):
        return (np.array(landmark.low) + landmark.high) / 2
    return view.own.eye if anchor == SPEAKER else view.balls.mean(0)
