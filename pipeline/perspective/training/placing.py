"""The adversary at work: its games against a fixed pair, and the scenes that it places."""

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


@dataclass(frozen=True)
class Opponents:
    """The fixed pair."""

    players: Players
    speaker: str
    listener: str

    @property
    def name(self) -> str:
        return f"{self.players.name(self.speaker, 'speaker')} → {self.players.name(self.listener, 'listener')}"

    @property
    def identity(self) -> list[object]:
        """All that its play depends on."""
        players, kinds = (
            self.players,
            {"speaker_model": self.speaker, "listener_model": self.listener},
        )
        models = [
            players.model(role).calls.fingerprint for role, kind in kinds.items() if kind == "model"
        ]
        asked = [
            players.prompts.speaker,
            players.prompts.listener,
            players.settings.max_tokens,
            players.settings.answers,
        ]
        return [versions.OPPONENTS, models, asked if models else None]

    def successes(self, scenes: Sequence[Scene]) -> NDArray[np.bool_]:
        """Whether it wins each scene."""
        answers = self.players.listen(self.listener, self.players.speak(self.speaker, scenes))
        return np.array(
            [
                x is not None and x[0] == scene.target
                for x, scene in zip(answers, scenes, strict=True)
            ]
        )


def train_adversary(
    studio: Studio, pair: Opponents, settings: AdversarySettings, job: Job
) -> tuple[adversary.Policy, list[float]]:
    """Train on layouts of its own, which no split holds. Pictures are drawn only for a pair that looks at them."""
    layouts = studio.new_layouts([f"adversary-{n + 1}" for n in range(settings.layouts)])

    def failures(games: Sequence[tuple[Layout, Proposal]]) -> list[float]:
        sketches = [
            x.sketch(x.spots.landings[list(at)], x.spots.supports[list(at)].tolist(), t)
            for x, (at, t) in games
        ]
        if "model" not in {pair.speaker, pair.listener}:
            return (1.0 - pair.successes(sketches)).tolist()
        made = studio.replaced(
            [(scene, [proposal]) for scene, (_, proposal) in zip(sketches, games, strict=True)]
        )
        with tempfile.TemporaryDirectory() as scratch:
            scenes = {n: store(x, Path(scratch), str(n)) for n, x in enumerate(made) if x}
            won = replace(pair, players=replace(pair.players, root=Path(scratch))).successes(
                list(scenes.values())
            )
        lost = {n for n, success in zip(scenes, won, strict=True) if not success}
        return [
            float(n in lost) for n in range(len(games))
        ]  # a placement that is rejected earns nothing

    return adversary.train(layouts, failures, settings, job, [studio.identity, pair.identity])


def twins(studio: Studio, policy: adversary.Policy, scenes: Sequence[Scene]) -> list[Made]:
    """Each scene's room and agents with the adversary's balls, unless all its placements there are rejected."""
    proposals = [policy.propose(layout, studio.seed) for layout in studio.layouts_of(scenes)]
    return [
        (
            x[0].model_copy(
                update={
                    "scene": f"{scene.scene}-adversarial",
                    "split": scene.split,
                    "placement": "adversarial",
                }
            ),
            x[1],
        )
        for scene, x in zip(
            scenes, studio.replaced(list(zip(scenes, proposals, strict=True))), strict=True
        )
        if x
    ]
