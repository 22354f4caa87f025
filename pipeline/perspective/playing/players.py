"""Every kind of speaker and listener, behind two methods, and the games between them."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.lm import Model, Question
from pipeline.lm.options import ANSWER_TOKENS, read_number
from pipeline.lm.vision import Viewer, seeing
from pipeline.perspective.geometry import BALLS
from pipeline.perspective.playing import geometric
from pipeline.perspective.playing.people import Answers
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import PerspectivePrompts, PlaySettings

log = logging.getLogger(__name__)

Said = tuple[Scene, str]
Heard = tuple[
    int | None, str
]  # the ball that was chosen, if the answer can be read, and any answer in words
ABOUT_A_SCENE = (
    "scene",
    "layout",
    "placement",
    "relative_yaw",
    "overlap",
    "speaker_visible",
    "target",
)


@dataclass(frozen=True)
class Players:
    """`model` opens the model of a role. The scenes' pictures are under `root`."""

    settings: PlaySettings
    prompts: PerspectivePrompts
    model: Callable[[str], Model]
    root: Path
    seed: int
    people: Answers = field(default_factory=Answers)

    def name(self, kind: str, role: str) -> str:
        """What tables call a player. A model goes by its name, without its publisher's."""
        return (
            re.sub(r"^[^/ ]+/", "", self.model(f"{role}_model").spec.label)
            if kind == "model"
            else kind
        )

    def question(self, scene: Scene, ball: int) -> Question:
        """What a model is asked, for a description of one ball."""
        return Question(self.prompts.speaker, self.seed, (self.root / scene.speaker_images[ball],))

    def speak(self, kind: str, scenes: Sequence[Scene], temperature: float = 0.0) -> list[Said]:
        """A description of each scene's target. People may have given several, or none."""
        if kind == "people":
            return [
                (scene, text)
                for scene in scenes
                for text in self.people.descriptions.get(scene.scene, ())
            ]
        if kind != "model":
            return [(scene, geometric.speak(kind, scene)) for scene in scenes]
        questions = [self.question(scene, scene.target) for scene in scenes]
        texts = seeing(self.model("speaker_model")).generate(
            questions, self.settings.max_tokens, temperature
        )
        return [(scene, " ".join(text.split())) for scene, text in zip(scenes, texts, strict=True)]

    def listen(self, kind: str, said: Sequence[Said]) -> list[Heard | None]:
        """An answer to each description; None for one that no person has answered."""
        if kind == "people":
            return [self.people.verdict(scene, text) for scene, text in said]
        if kind == "random":
            return [(int(scene.rng("guess", text).integers(BALLS)), "") for scene, text in said]
        if kind != "model":
            return [(geometric.listen(kind, scene, text), "") for scene, text in said]
        return list(self._ask_listener(said))

    def play(self, scenes: Sequence[Scene], speakers: Sequence[str]) -> pd.DataFrame:
        """A row for each game of these speakers with every listener. A model plays only its share of the layouts."""
        few = {scene.layout for scene in self.few(scenes)}

        def plays(kind: str, scene: Scene) -> bool:
            return kind != "model" or scene.layout in few

        turns = [
            (self.name(kind, "speaker"), said)
            for kind in dict.fromkeys(speakers)
            for said in self.speak(kind, [scene for scene in scenes if plays(kind, scene)])
        ]
        rows = []
        for kind in dict.fromkeys(self.settings.listeners):
            its = [(speaker, said) for speaker, said in turns if plays(kind, said[0])]
            answers = self.listen(kind, [said for _, said in its])
            if unanswered := answers.count(None):
                log.info(
                    "People answered %d of the %d descriptions.", len(its) - unanswered, len(its)
                )
            rows += [
                {name: getattr(scene, name) for name in ABOUT_A_SCENE}
                | {"speaker": speaker, "listener": self.name(kind, "listener"), "description": text}
                | {"choice": heard[0], "answer": heard[1], "readable": heard[0] is not None}
                | {"success": heard[0] == scene.target}
                for (speaker, (scene, text)), heard in zip(its, answers, strict=True)
                if heard
            ]
        return pd.DataFrame(rows).astype({"choice": "Int64"}) if rows else pd.DataFrame()

    def few(self, scenes: Sequence[Scene]) -> list[Scene]:
        """The scenes for a model or a person: those of the first layouts, whose numbers are independent of all else."""
        layouts = set(
            list(dict.fromkeys(scene.layout for scene in scenes))[: self.settings.model_scenes]
        )
        return [scene for scene in scenes if scene.layout in layouts]

    def _ask_listener(self, said: Sequence[Said]) -> list[Heard]:
        orders = [scene.rng("order", text).permutation(BALLS).tolist() for scene, text in said]
        questions = []
        for (scene, text), order in zip(said, orders, strict=True):
            boxes = "\n".join(
                f"{n + 1}. {list(scene.listener_boxes[ball])}" for n, ball in enumerate(order)
            )
            message = self.prompts.listener.format(
                description=text, pixels=scene.pixels, boxes=boxes
            )
            questions.append(Question(message, self.seed, (self.root / scene.listener_image,)))
        model = seeing(self.model("listener_model"))
        if isinstance(model, Viewer) and self.settings.answers == "auto":
            scores = model.score(questions, [str(n + 1) for n in range(BALLS)])
            return [(order[int(np.argmax(x))], "") for order, x in zip(orders, scores, strict=True)]
        picks = [read_number(answer, BALLS) for answer in model.generate(questions, ANSWER_TOKENS)]
        return [
            (
                None if np.isnan(pick.probs).any() else order[int(pick.probs.argmax())],
                pick.answer or "",
            )
            for order, pick in zip(orders, picks, strict=True)
        ]
