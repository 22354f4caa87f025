"""Teaching the small speaker the language, and then training it on a listener's choices."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from pipeline.perspective.building.layouts import Layout
from pipeline.perspective.geometry import BALLS, well_apart
from pipeline.perspective.playing import geometric
from pipeline.perspective.playing.meaning import speaker_view
from pipeline.perspective.playing.players import Said
from pipeline.perspective.scenes import Scene, seeded
from pipeline.perspective.settings import UNTRAINED, SmallSpeakerSettings
from pipeline.perspective.training import objectives
from pipeline.perspective.training.small_speaker import Sights, SmallSpeaker, look_at

TEACHER = "perspective"  # whom imitation follows
BATCH = 64
LESSON_EPOCHS, LESSON_RATE = 30, 3e-3
EPOCHS = 4  # over the games of one round
_TRIES = 100  # to draw three spots that are well apart


def speakers(
    layouts: Sequence[Layout], settings: SmallSpeakerSettings, clip: float, seed: int
) -> Iterator[tuple[str, bool, SmallSpeaker]]:
    """The taught speaker, and then a copy trained by each objective, with and without shuffling.

    Args:
        layouts: The layouts to learn in.
        settings: The listener, the objectives, and how much to train.
        clip: How far from 1 a ratio of probabilities can move in a round, and still gain reward.
        seed: It fixes the scenes, the first weights and the sampling.

    Yields:
        The objective, whether the listener's choices were shuffled among games, and the speaker.
    """
    sights = look_at(_sketches(layouts, settings.games, seed))
    taught = _taught(sights, seed)
    yield UNTRAINED, False, taught
    runs = [(name, x) for name in dict.fromkeys(settings.objectives) for x in (False, True)]
    for objective, shuffled in runs:
        torch.manual_seed(seed)
        speaker = deepcopy(taught)
        for _ in range(settings.rounds):
            _learn_from_a_round(speaker, sights, objective, shuffled, settings, clip)
        yield objective, shuffled, speaker


@torch.no_grad()
def describe(speaker: SmallSpeaker, scenes: Sequence[Scene]) -> list[Said]:
    """The speaker's likeliest phrase for each scene's target."""
    sights = look_at(scenes)
    numbers = speaker(sights, torch.arange(len(scenes)), _targets(scenes)).argmax(-1)
    return list(zip(scenes, _texts(sights, numbers), strict=True))


def _sketches(layouts: Sequence[Layout], count: int, seed: int) -> list[Scene]:
    """Scenes with balls on random spots, and no pictures."""
    rng, scenes = seeded(seed, "small speaker"), []
    for n in range(count):
        layout = layouts[n % len(layouts)]
        for _ in range(_TRIES):
            spots = layout.spots[rng.choice(len(layout.spots), BALLS, replace=False)]
            if well_apart(spots.landings):
                break
        scenes.append(layout.sketch(spots.landings, spots.supports.tolist(), n % BALLS))
    return scenes


def _taught(sights: Sights, seed: int) -> SmallSpeaker:
    """A speaker who has learned to say what is true in its own view, whether or not that helps."""
    torch.manual_seed(seed)
    speaker = SmallSpeaker()
    truths = torch.zeros(*sights.can_say.shape, BALLS)
    for row, scene, options in zip(truths, sights.scenes, sights.options, strict=True):
        view = speaker_view(scene)
        row[list(options)] = torch.tensor(np.array([*map(view.truth, options.values())])).float()
    shares = truths / truths.sum(1, keepdim=True)

    def loss(rows: Tensor) -> Tensor:
        targets = torch.randint(BALLS, rows.shape)
        return -(shares[rows, :, targets] * speaker(sights, rows, targets)).sum(-1).mean()

    _fit(speaker, loss, torch.arange(len(shares)), LESSON_EPOCHS, LESSON_RATE)
    return speaker


def _learn_from_a_round(
    speaker: SmallSpeaker,
    sights: Sights,
    objective: str,
    shuffled: bool,
    settings: SmallSpeakerSettings,
    clip: float,
) -> None:
    """Describe a ball of each scene, have the listener choose, and train on those choices."""
    everyone = torch.arange(len(sights.scenes))
    targets = torch.randint(BALLS, everyone.shape)
    numbers = _descriptions(speaker, sights, targets, objective)
    texts = _texts(sights, numbers)
    said = zip(sights.scenes, texts, strict=True)
    heard = [geometric.listen(settings.listener, *turn) for turn in said]
    # A listener may fail to read the name of a piece in a user's room. That teaches nothing.
    is_read = torch.tensor([ball is not None for ball in heard])
    choices = torch.tensor([ball or 0 for ball in heard])
    if shuffled:
        choices = choices[torch.randperm(len(choices))]
    success, words = choices == targets, torch.tensor([len(text.split()) for text in texts])

    def logprobs(rows: Tensor) -> Tensor:
        views = [speaker(sights, rows, balls[rows]) for balls in (choices, targets)]
        return torch.cat([view.gather(1, numbers[rows, None]) for view in views], 1)

    with torch.no_grad():
        before = logprobs(everyone)

    def loss(rows: Tensor) -> Tensor:
        now = logprobs(rows)
        return objectives.loss(objective, now, before[rows], words[rows], success[rows], clip)

    teaches = torch.tensor([objectives.teaches(objective, won) for won in success.tolist()])
    _fit(speaker, loss, everyone[teaches & is_read], EPOCHS, settings.learning_rate)


@torch.no_grad()
def _descriptions(speaker: SmallSpeaker, sights: Sights, targets: Tensor, objective: str) -> Tensor:
    """The number of a phrase for each target: the speaker's sample, or the teacher's phrase."""
    numbers = speaker(sights, torch.arange(len(targets)), targets).exp().multinomial(1)[:, 0]
    if objective == "imitation":
        for n, (scene, options) in enumerate(zip(sights.scenes, sights.options, strict=True)):
            text = geometric.speak(TEACHER, scene.model_copy(update={"target": int(targets[n])}))
            numbers[n] = next(number for number, x in options.items() if x.text == text)
    return numbers


def _fit(
    speaker: SmallSpeaker, loss: Callable[[Tensor], Tensor], rows: Tensor, epochs: int, rate: float
) -> None:
    optimiser = torch.optim.Adam(speaker.parameters(), rate)
    for _ in range(epochs if len(rows) else 0):
        for batch in rows[torch.randperm(len(rows))].split(BATCH):
            loss(batch).backward()
            optimiser.step()
            optimiser.zero_grad()


def _targets(scenes: Sequence[Scene]) -> Tensor:
    return torch.tensor([scene.target for scene in scenes])


def _texts(sights: Sights, numbers: Tensor) -> list[str]:
    said = zip(sights.options, numbers.tolist(), strict=True)
    return [options[number].text for options, number in said]
