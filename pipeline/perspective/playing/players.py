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
from pipeline.perspective.playing import geometric, modular
from pipeline.perspective.playing.people import Answers
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import PerspectivePrompts, PlaySettings

log = logging.getLogger(__name__)

Said = tuple[Scene, str]  # a scene, and a description of its target
# The ball that was chosen (None if the answer cannot be read), and any answer in words
Heard = tuple[int | None, str]
BY_A_MODEL = ("model", "modular")  # the kinds of player that call a model
ABOUT_A_SCENE = (
    "scene",
    "layout",
    "placement",
    "relative_yaw",
    "overlap",
    "distance",
    "speaker_visible",
    "target",
)


@dataclass(frozen=True)
class Players:
    """The speakers and listeners of a run. A `kind` names one of them, such as `model` or `rsa`.

    Attributes:
        settings: Who listens, and how much a model plays and says.
        prompts: What a model is asked.
        model: Opens the model of a role, which is `speaker_model` or `listener_model`.
        root: The folder that the paths of the scenes' pictures start from.
        seed: The seed of a model's sampling.
        people: The answers that people have given.
    """

    settings: PlaySettings
    prompts: PerspectivePrompts
    model: Callable[[str], Model]
    root: Path
    seed: int
    people: Answers = field(default_factory=Answers)

    def name(self, kind: str, role: str) -> str:
        """What tables call a player. A model goes by its name, without its publisher's."""
        if kind not in BY_A_MODEL:
            return kind
        name = re.sub(r"^[^/ ]+/", "", self.model(f"{role}_model").spec.label)
        return name if kind == "model" else f"{kind} {name}"

    def programs(self, scenes: Sequence[Scene]) -> list[str]:
        """What the modular speaker's model writes for each scene."""
        facts, program = modular.EXAMPLE
        example = ("user", self.prompts.program.format(facts=facts)), ("assistant", program)
        questions = [Question(modular.facts(scene), self.seed, earlier=example) for scene in scenes]
        return self.model("speaker_model").answer(questions, modular.PROGRAM_TOKENS)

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
        if kind == "modular":
            written = zip(scenes, self.programs(scenes), strict=True)
            return [(scene, modular.run(program, scene).description) for scene, program in written]
        if kind != "model":
            return [(scene, geometric.speak(kind, scene)) for scene in scenes]
        questions = [self.question(scene, scene.target) for scene in scenes]
        model = seeing(self.model("speaker_model"))
        texts = model.generate(questions, self.settings.max_tokens, temperature)
        return [(scene, " ".join(text.split())) for scene, text in zip(scenes, texts, strict=True)]

    def descriptions(
        self, scenes: Sequence[Scene], temperature: float
    ) -> list[tuple[str, Scene, str]]:
        """What each of the settings' speakers says of some scenes, with the speaker's name."""
        return [
            (self.name(kind, "speaker"), scene, text)
            for kind in dict.fromkeys(self.settings.speakers)
            for scene, text in self.speak(kind, scenes, temperature)
        ]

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
        """A table with a row for each game of these speakers with every listener.

        A model plays only the scenes that `few` gives it.
        """
        model_layouts = {scene.layout for scene in self.few(scenes)}

        def plays(kind: str, scene: Scene) -> bool:
            return kind not in BY_A_MODEL or scene.layout in model_layouts

        turns = [
            (self.name(kind, "speaker"), scene, text)
            for kind in dict.fromkeys(speakers)
            for scene, text in self.speak(kind, [x for x in scenes if plays(kind, x)])
        ]
        rows = []
        for kind in dict.fromkeys(self.settings.listeners):
            asked = [(speaker, scene, text) for speaker, scene, text in turns if plays(kind, scene)]
            answers = self.listen(kind, [(scene, text) for _, scene, text in asked])
            if unanswered := answers.count(None):
                answered = len(asked) - unanswered
                log.info("People answered %d of the %d descriptions.", answered, len(asked))
            rows += [
                game_row(scene, speaker, self.name(kind, "listener"), text, heard)
                for (speaker, scene, text), heard in zip(asked, answers, strict=True)
                if heard
            ]
        return pd.DataFrame(rows).astype({"choice": "Int64"}) if rows else pd.DataFrame()

    def few(self, scenes: Sequence[Scene]) -> list[Scene]:
        """The scenes of the first `model_scenes` layouts, which a model or a person plays.

        These are a fair sample, since a layout's number is independent of all else.
        """
        layouts = list(dict.fromkeys(scene.layout for scene in scenes))
        first_layouts = set(layouts[: self.settings.model_scenes])
        return [scene for scene in scenes if scene.layout in first_layouts]

    def _ask_listener(self, said: Sequence[Said]) -> list[Heard]:
        """The listener model's answers. Each question numbers the balls in a random order."""
        orders = [scene.rng("order", text).permutation(BALLS).tolist() for scene, text in said]
        questions = [
            self._listener_question(scene, text, order)
            for (scene, text), order in zip(said, orders, strict=True)
        ]
        model = seeing(self.model("listener_model"))
        if isinstance(model, Viewer) and self.settings.answers == "auto":
            all_scores = model.score(questions, [str(n + 1) for n in range(BALLS)])
            return [
                (order[int(np.argmax(scores))], "")
                for order, scores in zip(orders, all_scores, strict=True)
            ]
        heard: list[Heard] = []
        for order, answer in zip(orders, model.answer(questions, ANSWER_TOKENS), strict=True):
            pick = read_number(answer, BALLS)
            choice = None if np.isnan(pick.probs).any() else order[int(pick.probs.argmax())]
            heard.append((choice, pick.answer or ""))
        return heard

    def _listener_question(self, scene: Scene, text: str, order: list[int]) -> Question:
        boxes = "\n".join(
            f"{n + 1}. {list(scene.listener_boxes[ball])}" for n, ball in enumerate(order)
        )
        message = self.prompts.listener.format(description=text, pixels=scene.pixels, boxes=boxes)
        return Question(message, self.seed, (self.root / scene.listener_image,))


def game_row(
    scene: Scene, speaker: str, listener: str, description: str, heard: Heard
) -> dict[str, object]:
    """A row of the table of games."""
    choice, answer = heard
    return {name: getattr(scene, name) for name in ABOUT_A_SCENE} | {
        "speaker": speaker,
        "listener": listener,
        "description": description,
        "choice": choice,
        "answer": answer,
        "readable": choice is not None,
        "success": choice == scene.target,
    }
