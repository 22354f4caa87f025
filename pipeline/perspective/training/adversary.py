"""A vision transformer that learns where to drop the balls, so that a fixed pair fails.

It follows sections 2.3 and A.2 of the paper.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from pipeline.errors import UserError, first_line
from pipeline.lm.device import torch_device
from pipeline.perspective.building.generate import BALL_TRIES, Proposal
from pipeline.perspective.building.layouts import GLANCE, LEAST_SPOTS, Layout
from pipeline.perspective.geometry import AGENTS_APART, BALLS, BALLS_APART, distances
from pipeline.perspective.scenes import seeded
from pipeline.perspective.settings import AdversarySettings
from pipeline.train import loop
from pipeline.train.plan import Job

# Plays the pair on each placement, and gives 1 where it is accepted and the pair fails, else 0
Failures = Callable[[Sequence[tuple[Layout, Proposal]]], Sequence[float]]

PATCH, WIDTH, HEADS, LAYERS = 16, 64, 4, 2
# The policy chooses among this many of a layout's spots, which are in random order.
SPOTS = LEAST_SPOTS
FEATURES = 9  # of a spot
DRAWS = 1000  # for the proposals of one layout


class Policy(nn.Module):
    """A network that picks the target's spot, and then a spot for each of the other balls.

    It reads the speaker's view, both poses, and the spots of a layout.
    """

    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.position = nn.Parameter(0.02 * torch.randn((GLANCE // PATCH) ** 2, WIDTH))
        self.poses = nn.Linear(6, WIDTH)
        self.spot = nn.Linear(FEATURES, WIDTH)
        layer = nn.TransformerEncoderLayer(
            WIDTH, HEADS, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(
            layer, LAYERS, nn.LayerNorm(WIDTH), enable_nested_tensor=False
        )
        # The n-th head scores a spot from the spot's state, and from the state of each of the n
        # spots already drawn, with the offset from that spot and the size of the offset.
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(WIDTH + n * (WIDTH + 2 * FEATURES), WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
            )
            for n in range(BALLS)
        )

    def forward(
        self, layouts: Sequence[Layout], samples: int, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Draw `samples` placements in each layout.

        Returns:
            The spots drawn, as [layout, sample, ball] with the target first, and the
            log-probability of each placement, as [layout, sample].
        """
        views, poses, spots, crowded = (
            torch.tensor(np.stack(arrays), dtype=torch.float32, device=self.position.device)
            for arrays in zip(*map(_inputs, layouts), strict=True)
        )
        patches = self.patch(views).flatten(2).mT + self.position
        tokens = torch.cat([self.spot(spots), self.poses(poses)[:, None], patches], 1)
        states = self.encoder(tokens)[:, :SPOTS]

        rows = torch.arange(len(layouts))[:, None]
        features = [states[:, None].expand(-1, samples, -1, -1)]  # [layout, sample, spot, feature]
        barred = states.new_zeros(len(layouts), samples, SPOTS)  # above 0 if too near a drawn spot
        logprob = states.new_zeros(len(layouts), samples)
        drawn = []
        for head in self.heads:
            scores = head(torch.cat(features, -1))[..., 0]
            logprobs = (scores - 1e4 * barred).log_softmax(-1)
            # The highest log-probability after adding Gumbel noise is a draw from the distribution.
            noise = logprobs.new_tensor(rng.gumbel(size=logprobs.shape))
            chosen = (logprobs + noise).argmax(-1)
            drawn.append(chosen)
            logprob = logprob + logprobs.gather(-1, chosen[..., None])[..., 0]

            offsets = spots[:, None] - spots[rows, chosen][:, :, None]
            chosen_state = states[rows, chosen][:, :, None].expand_as(features[0])
            features += [chosen_state, offsets, offsets.abs()]
            barred = barred + crowded[rows, chosen]
        return torch.stack(drawn, -1), logprob

    @torch.no_grad()
    def propose(self, layout: Layout, seed: int) -> Sequence[Proposal]:
        """Distinct placements for a layout, in the order in which they were drawn."""
        rng = seeded(seed, layout.id, "propose")
        # The balls are shuffled, so that the target's number gives nothing away.
        order = rng.permutation(BALLS)
        target = int(order.argmin())
        drawn, _ = self([layout], DRAWS, rng)
        distinct = dict.fromkeys(map(tuple, drawn[0, :, order].tolist()))
        return [(spots, target) for spots in distinct][:BALL_TRIES]


def load_policy(file: Path) -> Policy:
    """The policy whose weights were saved in a file."""
    policy = Policy()
    try:
        policy.load_state_dict(load_file(file))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UserError(
            f"Cannot load the adversary from {file}: {first_line(error)}",
            "Run perspective_adversary there again.",
        ) from error
    return policy


def train(
    layouts: Sequence[Layout],
    failures: Failures,
    settings: AdversarySettings,
    job: Job,
    pair: object,
) -> tuple[Policy, list[float]]:
    """Train a policy by REINFORCE, with a layout's mean reward as the baseline.

    Args:
        layouts: The layouts to train on.
        failures: Gives the reward of each placement.
        settings: The size of a batch, the number of steps and the learning rate.
        job: The seed, the device, and where checkpoints are kept.
        pair: All that `failures` and the layouts depend on, as JSON values.

    Returns:
        The policy, and at each step the share of placements that earned nothing.
    """
    torch.manual_seed(job.seed)
    policy = Policy().to(torch_device(job.compute))

    def backward(step: int) -> float:
        rng = seeded(job.seed, "adversary", step)
        batch = [layouts[n] for n in rng.integers(len(layouts), size=settings.batch)]
        drawn, logprob = policy(batch, settings.samples, rng)
        games = [
            (layout, (spots, 0))
            for layout, placements in zip(batch, drawn.tolist(), strict=True)
            for spots in placements
        ]
        failed = logprob.new_tensor(failures(games)).view_as(logprob)
        advantage = failed - failed.mean(1, keepdim=True)
        (-advantage * logprob).mean().backward()
        return 1 - failed.mean().item()

    optimiser = torch.optim.Adam(policy.parameters(), settings.learning_rate)
    checkpoint = job.checkpoint_of(settings.model_dump(), pair)
    parameters = dict(policy.named_parameters())
    history = loop.fit(
        parameters, [optimiser], backward, settings.steps, lambda done: 1 - done, checkpoint
    )
    return policy, history


def _inputs(layout: Layout) -> tuple[np.ndarray, ...]:
    """The speaker's view, the poses, the spots' features, and which spots are too near together."""
    speaker, listener = layout.speaker, layout.listener
    view = layout.view.transpose(2, 0, 1) / 127.5 - 1

    turn = np.radians(listener.yaw - speaker.yaw)
    to_listener = speaker.local(listener.eye) / AGENTS_APART
    poses = np.array([*to_listener, np.sin(turn), np.cos(turn), speaker.z])

    # A spot's features are its place and bearing for each agent, standardised, and its height.
    spots = layout.spots.landings[:SPOTS]
    seen = np.column_stack(
        [
            speaker.local(spots),
            speaker.bearing(spots),
            listener.local(spots),
            listener.bearing(spots),
        ]
    )
    standardised = (seen - seen.mean(0)) / (seen.std(0) + 0.05)
    features = np.column_stack([standardised, spots[:, 2]])
    return view, poses, features, distances(spots, spots) < BALLS_APART
