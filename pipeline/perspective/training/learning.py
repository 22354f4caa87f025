"""Training the speaker on what its listeners chose (section 5)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pipeline.errors import UserError
from pipeline.lm import LanguageModel
from pipeline.lm.calls import Batch
from pipeline.lm.hf.chat import Chat
from pipeline.lm.hf.sight import Sight
from pipeline.lm.vision import Viewer, identify
from pipeline.perspective.playing.players import Players
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import LearningSettings
from pipeline.perspective.training import objectives
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, plan


@dataclass(frozen=True)
class Example:
    """A description, and the ball that one listener took it for."""

    scene: Scene
    description: str
    choice: int

    @property
    def success(self) -> bool:
        return self.choice == self.scene.target


def collect(
    players: Players, scenes: Sequence[Scene], settings: LearningSettings
) -> tuple[list[Example], dict[str, int]]:
    """The examples of one round, and counts. Every person's click is an example of its own."""
    heard: list[tuple[Scene, str, int | None]]
    if settings.listener == "people":
        name, by_name = (
            players.name(settings.speaker, "speaker"),
            {scene.scene: scene for scene in scenes},
        )
        shown = [
            key for key, who in players.people.speakers.items() if name in who and key[0] in by_name
        ]
        heard = [
            (by_name[x], text, ball)
            for x, text in shown
            for ball in players.people.choices[x, text]
        ]
    else:
        said = players.speak(settings.speaker, scenes, settings.temperature)
        heard = [
            (*x, answer[0])
            for x, answer in zip(said, players.listen(settings.listener, said), strict=True)
            if answer
        ]
    examples = [Example(scene, text, ball) for scene, text, ball in heard if ball is not None]
    counts = {"answers": len(heard), "unreadable": len(heard) - len(examples)}
    counts["successes"] = sum(example.success for example in examples)
    if not (examples := [x for x in examples if objectives.teaches(settings.objective, x.success)]):
        raise UserError(
            f"The objective {settings.objective} has nothing to learn from. {len(scenes)} training scenes have "
            "{answers} answers: {successes} right, and {unreadable} unreadable.".format(**counts),
            "Raise perspective.scenes. People's answers must be to this speaker, on pages made with play.split=train.",
        )
    return examples, counts


def train(
    lm: LanguageModel,
    players: Players,
    examples: Sequence[Example],
    settings: LearningSettings,
    job: Job,
    to: Path,
) -> dict[str, Any]:
    """Train an adapter on the speaker's language model, and save it. Returns the counts and the losses."""
    objective, viewer = settings.objective, Viewer(lm)
    learner = Learner(lm, settings.training, job, sees=True)
    sight = Sight(learner.model, Chat(lm.source))
    responses = [viewer.tokens(x.description, players.settings.max_tokens) for x in examples]
    balls = [
        [x.choice, x.scene.target] if objectives.needs_target(objective, x.success) else [x.choice]
        for x in examples
    ]
    views = [
        [players.question(x.scene, ball) for ball in its]
        for x, its in zip(examples, balls, strict=True)
    ]
    tasks = [
        [list(map(identify, its)), response] for its, response in zip(views, responses, strict=True)
    ]

    def logprobs(i: int) -> Tensor:
        """With the choice blue, and with the target. Where the loss does not read the second, it repeats the first."""
        each = [
            sight.logprobs(view, responses[i])[range(len(responses[i])), responses[i]].sum()
            for view in views[i]
        ]
        return torch.stack([each[0], each[-1]])

    @torch.no_grad()
    def untrained(todo: list[int]) -> Iterator[Batch]:
        yield from ([(i, logprobs(i).tolist())] for i in todo)

    def loss(batch: list[int]) -> Tensor:
        now = torch.stack([logprobs(i) for i in batch])
        then = now.new_tensor([before[i] for i in batch]) if before else now.detach()
        tokens = now.new_tensor([len(responses[i]) for i in batch])
        success = now.new_tensor([examples[i].success for i in batch]).bool()
        return objectives.loss(objective, now, then, tokens, success, settings.clip)

    before = (
        lm.calls.answer("untrained speaker", tasks, untrained)
        if objective in objectives.THROUGH_PPO
        else []
    )
    steps = plan(
        [len(x) * len(its) for x, its in zip(responses, views, strict=True)],
        settings.training,
        job.seed,
    )
    task = [tasks, [x.success for x in examples], objective, settings.clip]
    losses = learner.train(loss, steps, task)
    learner.save(to)
    return steps.counts | {"losses": losses}
