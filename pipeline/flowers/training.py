"""Training the agents by gradient ascent on the exact expected reward, and testing them."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim import Optimizer

from pipeline.flowers.agents import Team
from pipeline.flowers.game import Deals, deal, earnings, rewards
from pipeline.flowers.settings import AgentSettings, Game
from pipeline.lm.device import torch_device
from pipeline.train import loop
from pipeline.train.muon import Muon
from pipeline.train.plan import Job

FADED_AT = 0.8  # the share of steps after which there is no entropy bonus
DECAY_FROM = 0.6  # the share of steps after which the learning rate may fall
# With the entropy `team`, each agent counts the others' points too at first. That weight falls
# from 1 to 0 between these shares of the steps.
TEAM_UNTIL = (0.4, 0.6)
TEAM_BONUS = 1.0
TESTED_AT_ONCE = 1000


def train(game: Game, settings: AgentSettings, job: Job) -> tuple[Team, list[float]]:
    """Train a team of agents, and return it with the expected points of each step's deals.

    Args:
        game: The rules and the condition.
        settings: The steps, the optimiser and the entropy bonus.
        job: The seed, the device, and where checkpoints are kept.
    """
    device = torch_device(job.compute)
    torch.manual_seed(job.seed)
    team = Team(game, settings.design).to(device)

    def backward(step: int) -> float:
        share_of_bonus = max(0, 1 - step / (FADED_AT * settings.steps))
        entropy, others = settings.entropy[game.condition], 0.0
        if entropy == "team":
            entropy, others = (
                TEAM_BONUS,
                float(np.interp(step / settings.steps, TEAM_UNTIL, [1, 0])),
            )
        deals = deal(game, settings.batch, ["train", job.seed, step], device)
        return fill_gradients(team, game, deals, entropy * share_of_bonus, others)

    def rate(done: float) -> float:
        return min(1, (1 - done) / (1 - DECAY_FROM)) if settings.decay else 1

    identity = (
        game.model_dump(include=set(Game.model_fields)),
        # Without the defaults, which are newer settings, an older release's checkpoint is found.
        settings.model_dump(exclude={"test_deals"}, exclude_defaults=True),
    )
    parameters = dict(team.named_parameters())
    optimisers = _optimisers(team, settings)
    checkpoint = job.checkpoint_of(identity)
    history = loop.fit(parameters, optimisers, backward, settings.steps, rate, checkpoint)
    return team, history


def fill_gradients(team: Team, game: Game, deals: Deals, bonus: float, others: float = 0) -> float:
    """Give each agent the gradient of minus its own payoff, and return a deal's expected points.

    An agent's gradient follows its messages through the other agents' choices, but only to its
    own payoff. `bonus` is the weight of the entropy of the choices, and `others` is that of the
    other players' payoffs, where those are not shared.
    """
    logprobs = team(deals).log_softmax(-1)
    paid = rewards(game, logprobs.exp(), deals.values).mean(0)
    entropy = -(logprobs.exp() * logprobs).sum(-1).mean(0)
    if game.payoff == "shared":
        loss = -paid[0] - bonus * entropy.mean()
        loss.backward()
    else:
        for player, agent in enumerate(team):
            loss = -paid[player] - bonus * entropy[player]
            if others:
                loss = loss - others * (paid.sum() - paid[player])
            loss.backward(inputs=list(agent.parameters()), retain_graph=True)
    return paid.sum().item()


@torch.no_grad()
def evaluate(team: Team, game: Game, count: int, seed: int) -> pd.DataFrame:
    """A row for each fresh deal, played with greedy choices. Points are summed over players."""
    device = next(team.parameters()).device
    batches = torch.arange(count).tensor_split(math.ceil(count / TESTED_AT_ONCE))
    tables = [
        _outcomes(team, game, deal(game, len(batch), ["test", seed, number], device))
        for number, batch in enumerate(batches)
    ]
    return pd.concat(tables, ignore_index=True).assign(condition=game.condition, seed=seed)


def _outcomes(team: Team, game: Game, deals: Deals) -> pd.DataFrame:
    choices = _greedy(team(deals))
    earned = earnings(choices, deals.values)
    earned_shuffled = earned
    if game.language:
        earned_shuffled = earnings(_greedy(team(deals, shuffle=True)), deals.values)
    columns = {
        "points": earned.sum(-1),
        "points_shuffled": earned_shuffled.sum(-1),
        "clash": choices.sum(1).amax(-1) > 1,
        "best": deals.values.topk(game.players).values.sum(-1),
    }
    columns |= {f"earned_{player + 1}": earned[:, player] for player in range(game.players)}
    return pd.DataFrame({name: column.cpu().double() for name, column in columns.items()})


def _greedy(logits: Tensor) -> Tensor:
    return torch.nn.functional.one_hot(logits.argmax(-1), logits.shape[-1]).float()


def _optimisers(team: Team, settings: AgentSettings) -> list[Optimizer]:
    """Adam alone, or Muon for the Transformers' matrices and Adam for the rest.

    Both optimisers update each tensor by itself, so the agents stay independent.
    """
    if settings.optimiser == "adam":
        return [torch.optim.Adam(team.parameters(), settings.learning_rate)]
    matrices, rest = [], []
    for name, parameter in team.named_parameters():
        if ".layers." in name and parameter.ndim == 2:
            matrices.append(parameter)
        else:
            rest.append(parameter)
    return [Muon(matrices, settings.learning_rate), torch.optim.Adam(rest, settings.learning_rate)]
