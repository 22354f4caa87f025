"""A vision transformer that learns where to drop the balls, so that a fixed pair fails (sections 2.3 and A.2)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.lm.device import torch_device
from pipeline.perspective.building.generate import BALL_TRIES, Proposal
from pipeline.perspective.building.layouts import GLANCE, LEAST_SPOTS, Layout
from pipeline.perspective.geometry import AGENTS_APART, BALLS, BALLS_APART, distances
from pipeline.perspective.scenes import seeded
from pipeline.perspective.settings import AdversarySettings
from pipeline.train import loop
from pipeline.train.plan import Job

Failures = Callable[[Sequence[tuple[Layout, Proposal]]], Sequence[float]]

PATCH, WIDTH, HEADS, LAYERS = 16, 64, 4, 2
SPOTS = LEAST_SPOTS  # of a layout, among which the policy chooses; they are in random order
FEATURES = 9  # of a spot
DRAWS = 1000  # for the proposals of one layout


class Policy(nn.Module):
    """Reads the speaker's view, both poses and the spots. It picks the target's spot, and then each of the others."""

    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.position = nn.Parameter(0.02 * torch.randn((GLANCE // PATCH) ** 2, WIDTH))
        self.poses, self.spot = nn.Linear(6, WIDTH), nn.Linear(FEATURES, WIDTH)
        layer = nn.TransformerEncoderLayer(
            WIDTH, HEADS, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(
            layer, LAYERS, nn.LayerNorm(WIDTH), enable_nested_tensor=False
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(WIDTH + n * (WIDTH + 2 * FEATURES), WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
            )
            for n in range(BALLS)
        )

    def forward(
        self, layouts: Sequence[Layout], samples: int, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The spots drawn, as [layout, sample, ball] with the target first, and each sample's log-probability."""
        views, poses, spots, crowded = (
            torch.tensor(np.stack(x), dtype=torch.float32, device=self.position.device)
            for x in zip(*map(_inputs, layouts), strict=True)
        )
        patches = self.patch(views).flatten(2).mT + self.position
        states = self.encoder(
            torch.cat([self.spot(spots), self.poses(poses)[:, None], patches], 1)
        )[:, :SPOTS]

        rows = torch.arange(len(layouts))[:, None]
        known, barred = (
            [states[:, None].expand(-1, samples, -1, -1)],
            states.new_zeros(len(layouts), samples, SPOTS),
        )
        drawn, logprob = [], states.new_zeros(len(layouts), samples)
        for head in self.heads:
            logprobs = (head(torch.cat(known, -1))[..., 0] - 1e4 * barred).log_softmax(-1)
            drawn.append(
                (logprobs + logprobs.new_tensor(rng.gumbel(size=logprobs.shape))).argmax(-1)
            )
            logprob = logprob + logprobs.gather(-1, drawn[-1][..., None])[..., 0]
            offsets = spots[:, None] - spots[rows, drawn[-1]][:, :, None]
            known += [
                states[rows, drawn[-1]][:, :, None].expand_as(known[0]),
                offsets,
                offsets.abs(),
            ]
            barred = barred + crowded[rows, drawn[-1]]
        return torch.stack(drawn, -1), logprob

    @torch.no_grad()
    def propose(self, layout: Layout, seed: int) -> Sequence[Proposal]:
        """Distinct placements, in the order drawn. The balls are shuffled, so the target's number says nothing."""
        rng = seeded(seed, layout.id, "propose")
        order = rng.permutation(BALLS)
        drawn = dict.fromkeys(map(tuple, self([layout], DRAWS, rng)[0][0, :, order].tolist()))
        return [(spots, int(order.argmin())) for spots in drawn][:BALL_TRIES]


def train(
    layouts: Sequence[Layout],
    failures: Failures,
    settings: AdversarySettings,
    job: Job,
    pair: object,
) -> tuple[Policy, list[float]]:
    """REINFORCE, with a layout's mean as the baseline. Returns the policy, and the pair's success at each step.

    `pair` is all that `failures` and the layouts depend on, as JSON values.
    """
    torch.manual_seed(job.seed)
    policy = Policy().to(torch_device(job.compute))

    def backward(step: int) -> float:
        rng = seeded(job.seed, "adversary", step)
        batch = [layouts[n] for n in rng.integers(len(layouts), size=settings.batch)]
        drawn, logprob = policy(batch, settings.samples, rng)
        games = [
            (layout, (spots, 0))
            for layout, its in zip(batch, drawn.tolist(), strict=True)
            for spots in its
        ]
        failed = logprob.new_tensor(failures(games)).view_as(logprob)
        (-(failed - failed.mean(1, keepdim=True)) * logprob).mean().backward()
        return 1 - failed.mean().item()

    optimiser = torch.optim.Adam(policy.parameters(), settings.learning_rate)
    checkpoint = job.checkpoint_of(settings.model_dump(), pair)
    parameters = dict(policy.named_parameters())
    return policy, loop.fit(
        parameters, [optimiser], backward, settings.steps, lambda done: 1 - done, checkpoint
    )


def _inputs(layout: Layout) -> tuple[np.ndarray, ...]:
    """The view, the poses, the spots as each agent has them, and which spots are too near each other."""
    speaker, listener, spots = layout.speaker, layout.listener, layout.spots.landings[:SPOTS]
    turn = np.radians(listener.yaw - speaker.yaw)
    poses = np.array(
        [*speaker.local(listener.eye) / AGENTS_APART, np.sin(turn), np.cos(turn), speaker.z]
    )
    seen = np.column_stack(
        [*(x for pose in (speaker, listener) for x in (pose.local(spots), pose.bearing(spots)))]
    )
    standard = (seen - seen.mean(0)) / (seen.std(0) + 0.05)
    view = layout.view.transpose(2, 0, 1) / 127.5 - 1
    return (
        view,
        poses,
        np.column_stack([standard, spots[:, 2]]),
        distances(spots, spots) < BALLS_APART,
    )
