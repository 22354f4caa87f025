"""Training the speaker on what its listeners chose (section 5)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pipeline.errors import UserError
from pipeline.lm import LanguageModel, Question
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

# Each is a scene, a description, and the ball that was chosen (None if the answer is unreadable).
_Choices = list[tuple[Scene, str, int | None]]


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
    """The examples of one round that the objective learns from, and counts of the answers.

    Every person's click is an example of its own.
    """
    if settings.listener == "people":
        heard = _clicked(players, scenes, settings)
    else:
        heard = _played(players, scenes, settings)
    readable = [Example(scene, text, ball) for scene, text, ball in heard if ball is not None]
    counts = {
        "answers": len(heard),
        "unreadable": len(heard) - len(readable),
        "successes": sum(example.success for example in readable),
    }
    examples = [x for x in readable if objectives.teaches(settings.objective, x.success)]
    if not examples:
        raise UserError(
            f"The objective {settings.objective} has nothing to learn from. "
            f"{len(scenes)} training scenes have {counts['answers']} answers: "
            f"{counts['successes']} right, and {counts['unreadable']} unreadable.",
            "Raise perspective.scenes. People's answers must be to this speaker, "
            "on pages made with play.split=train.",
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
    """Train an adapter on the speaker's language model, and save the adapter.

    Args:
        lm: The untrained speaker.
        players: Gives the question that the speaker is asked about a scene.
        examples: What `collect` returned.
        settings: The objective, and the settings of the training.
        job: The seed, the device, and where checkpoints are kept.
        to: The adapter's folder.

    Returns:
        The counts of examples and steps, and the `losses`.
    """
    objective = settings.objective
    viewer = Viewer(lm)
    learner = Learner(lm, settings.training, job, sees=True)
    sight = Sight(learner.model, Chat(lm.source))
    responses = [viewer.tokens(x.description, players.settings.max_tokens) for x in examples]
    views = [_views(players, example, objective) for example in examples]
    # These identify each example in the cache and in the checkpoint's name.
    tasks = [
        [list(map(identify, questions)), response]
        for questions, response in zip(views, responses, strict=True)
    ]

    def logprobs(i: int) -> Tensor:
        """A description's log-probability with the choice blue, and with the target blue.

        Where the loss does not read the second, the first is repeated.
        """
        response = responses[i]
        positions = range(len(response))
        totals = [sight.logprobs(view, response)[positions, response].sum() for view in views[i]]
        return torch.stack([totals[0], totals[-1]])

    @torch.no_grad()
    def untrained(todo: list[int]) -> Iterator[Batch]:
        for i in todo:
            yield [(i, logprobs(i).tolist())]

    before = []
    if objective in objectives.THROUGH_PPO:
        before = lm.calls.answer("untrained speaker", tasks, untrained)

    def loss(batch: list[int]) -> Tensor:
        now = torch.stack([logprobs(i) for i in batch])
        then = now.new_tensor([before[i] for i in batch]) if before else now.detach()
        tokens = now.new_tensor([len(responses[i]) for i in batch])
        success = now.new_tensor([examples[i].success for i in batch]).bool()
        return objectives.loss(objective, now, then, tokens, success, settings.clip)

    lengths = [
        len(response) * len(questions) for response, questions in zip(responses, views, strict=True)
    ]
    steps = plan(lengths, settings.training, job.seed)
    identity = [tasks, [example.success for example in examples], objective, settings.clip]
    losses = learner.train(loss, steps, identity)
    learner.save(to)
    return steps.counts | {"losses": losses}


def _clicked(players: Players, scenes: Sequence[Scene], settings: LearningSettings) -> _Choices:
    """People's clicks on these scenes, after descriptions by the speaker that is learned from."""
    speaker = players.name(settings.speaker, "speaker")
    by_name = {scene.scene: scene for scene in scenes}
    return [
        (by_name[name], text, ball)
        for (name, text), speakers in players.people.speakers.items()
        if speaker in speakers and name in by_name
        for ball in players.people.choices[name, text]
    ]


def _played(players: Players, scenes: Sequence[Scene], settings: LearningSettings) -> _Choices:
    """The choices of a listener who is not a person, after new descriptions of these scenes."""
    turns = players.speak(settings.speaker, scenes, settings.temperature)
    answers = players.listen(settings.listener, turns)
    return [
        (scene, text, answer[0])
        for (scene, text), answer in zip(turns, answers, strict=True)
        if answer
    ]


def _views(players: Players, example: Example, objective: str) -> list[Question]:
    """The speaker's question with the choice blue and, if the loss reads it, the target blue."""
    balls = [example.choice]
    if objectives.needs_target(objective, example.success):
        balls.append(example.scene.target)
    return [players.question(example.scene, ball) for ball in balls]
