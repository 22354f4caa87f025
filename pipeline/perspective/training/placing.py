"""The adversary at work: its games against a fixed pair, and the scenes that it places."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.io import versions
from pipeline.perspective.building.generate import Made, Proposal, Studio, store
from pipeline.perspective.building.layouts import Layout
from pipeline.perspective.playing.players import Players
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import AdversarySettings
from pipeline.perspective.training import adversary
from pipeline.train.plan import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Opponents:
    """The fixed pair that the adversary plays against: a kind of speaker and of listener."""

    players: Players
    speaker: str
    listener: str

    @property
    def name(self) -> str:
        """What tables call the pair."""
        speaker = self.players.name(self.speaker, "speaker")
        listener = self.players.name(self.listener, "listener")
        return f"{speaker} → {listener}"

    @property
    def identity(self) -> list[object]:
        """All that the pair's play depends on."""
        kinds = {"speaker_model": self.speaker, "listener_model": self.listener}
        roles = [role for role, kind in kinds.items() if kind == "model"]
        models = [self.players.model(role).calls.fingerprint for role in roles]
        prompts, settings = self.players.prompts, self.players.settings
        asked = [prompts.speaker, prompts.listener, settings.max_tokens, settings.answers]
        return [versions.OPPONENTS, models, asked if models else None]

    def successes(self, scenes: Sequence[Scene]) -> NDArray[np.bool_]:
        """Whether the pair wins each scene."""
        answers = self.players.listen(self.listener, self.players.speak(self.speaker, scenes))
        return np.array(
            [
                answer is not None and answer[0] == scene.target
                for answer, scene in zip(answers, scenes, strict=True)
            ]
        )


def train_adversary(
    studio: Studio, pair: Opponents, settings: AdversarySettings, job: Job
) -> tuple[adversary.Policy, list[float]]:
    """Train the adversary on layouts of its own, which no split holds.

    Args:
        studio: Makes the layouts. It draws pictures only for a pair that looks at them.
        pair: The speaker and the listener who are to fail.
        settings: The number of layouts, and the settings of the training.
        job: The seed, the device, and where checkpoints are kept.

    Returns:
        The policy, and at each step the share of placements that earned nothing.
    """
    identity: list[object] = [studio.identity, pair.identity]
    looks = "model" in {pair.speaker, pair.listener}  # then real scenes are made, and checked
    released = job.checkpoint_of(settings.model_dump(), identity)
    checks = not looks and not released.exists()
    names = [f"adversary-{n + 1}" for n in range(settings.layouts)]
    tried = studio.tried_layouts(names) if checks else []
    layouts = [layout for layout, _ in tried] if checks else studio.new_layouts(names)
    rests = {layout.id: x for layout, x in tried}
    if checks:
        identity.append("rejected placements earn nothing")
    elif not looks:
        log.warning(
            "Version 0.1.0 began this training, and rewarded placements that are later rejected. "
            "It goes on in that way. For a stronger adversary, delete %s and run this again.",
            released,
        )

    def failures(games: Sequence[tuple[Layout, Proposal]]) -> list[float]:
        sketches = [_sketch(layout, proposal) for layout, proposal in games]
        if not looks:
            accepted = [not checks or rests[x.id].accepts(x, spots) for x, (spots, _) in games]
            return (~pair.successes(sketches) & accepted).astype(float).tolist()
        requests = [
            (sketch, [proposal]) for sketch, (_, proposal) in zip(sketches, games, strict=True)
        ]
        return _failures_with_pictures(pair, studio.replaced(requests))

    return adversary.train(layouts, failures, settings, job, identity)


def twins(studio: Studio, policy: adversary.Policy, scenes: Sequence[Scene]) -> list[Made]:
    """Each scene's room and agents, with balls that the adversary has placed.

    A scene gets no twin if all of the adversary's placements in it are rejected.
    """
    proposals = [policy.propose(layout, studio.seed) for layout in studio.layouts_of(scenes)]
    replaced = studio.replaced(list(zip(scenes, proposals, strict=True)))
    placed = []
    for original, made in zip(scenes, replaced, strict=True):
        if made:
            twin, pictures = made
            name = f"{original.scene}-adversarial"
            changes = {"scene": name, "split": original.split, "placement": "adversarial"}
            placed.append((twin.model_copy(update=changes), pictures))
    return placed


def _sketch(layout: Layout, proposal: Proposal) -> Scene:
    """The scene in which no ball rolls from where it lands."""
    chosen, target = proposal
    spots = layout.spots[list(chosen)]
    return layout.sketch(spots.landings, spots.supports.tolist(), target)


def _failures_with_pictures(pair: Opponents, placed: Sequence[Made | None]) -> list[float]:
    """1 for each scene that the pair loses. A placement that was rejected earns 0."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        scenes = {n: store(made, root, str(n)) for n, made in enumerate(placed) if made}
        pair = replace(pair, players=replace(pair.players, root=root))
        won = pair.successes(list(scenes.values()))
    lost = {n for n, success in zip(scenes, won, strict=True) if not success}
    return [float(n in lost) for n in range(len(placed))]
