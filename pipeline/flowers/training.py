"""Training the agents by gradient ascent on the exact expected reward, and testing them on fresh deals."""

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
DECAY_FROM = 0.6
TESTED_AT_ONCE = 1000


def train(game: Game, settings: AgentSettings, job: Job) -> tuple[Team, list[float]]:
    """The agents, and the expected points of each step's deals."""
    device = torch_device(job.compute)
    torch.manual_seed(job.seed)
    team = Team(game).to(device)

    def backward(step: int) -> float:
        bonus = settings.entropy[game.condition] * max(0, 1 - step / (FADED_AT * settings.steps))
        return fill_gradients(
            team, game, deal(game, settings.batch, ["train", job.seed, step], device), bonus
        )

    def rate(done: float) -> float:
        return min(1, (1 - done) / (1 - DECAY_FROM)) if settings.decay else 1

    identity = (
        game.model_dump(include=set(Game.model_fields)),
        settings.model_dump(exclude={"test_deals"}),
    )
    parameters, optimisers = dict(team.named_parameters()), _optimisers(team, settings)
    checkpoint = job.checkpoint_of(identity)
    return team, loop.fit(parameters, optimisers, backward, settings.steps, rate, checkpoint)


def fill_gradients(team: Team, game: Game, deals: Deals, bonus: float) -> float:
    """Give each agent the gradient of minus its own payoff, and return the expected points of a deal.

    An agent's gradient follows its messages through the others' choices, but only to its own payoff.
    """
    logprobs = team(deals).log_softmax(-1)
    paid = rewards(game, logprobs.exp(), deals.values).mean(0)
    entropy = -(logprobs.exp() * logprobs).sum(-1).mean(0)
    if game.payoff == "shared":
        (-paid[0] - bonus * entropy.mean()).backward()
    else:
        for n, agent in enumerate(team):
            (-paid[n] - bonus * entropy[n]).backward(
                inputs=list(agent.parameters()), retain_graph=True
            )
    return paid.sum().item()


@torch.no_grad()
def evaluate(team: Team, game: Game, count: int, seed: int) -> pd.DataFrame:
    """A row for each fresh deal, played with greedy choices. Points are summed over players."""
    tables = []
    for part, size in enumerate(
        map(len, torch.arange(count).tensor_split(-(-count // TESTED_AT_ONCE)))
    ):
        deals = deal(game, size, ["test", seed, part], next(team.parameters()).device)
        choices = _greedy(team(deals))
        own = earnings(choices, deals.values)
        shuffled = (
            earnings(_greedy(team(deals, shuffle=True)), deals.values) if game.language else own
        )
        columns = {
            "points": own.sum(-1),
            "points_shuffled": shuffled.sum(-1),
            "clash": choices.sum(1).amax(-1) > 1,
        }
        columns |= {"best": deals.values.topk(game.players).values.sum(-1)}
        columns |= {f"earned_{n + 1}": own[:, n] for n in range(game.players)}
        tables.append(
            pd.DataFrame({name: column.cpu().double() for name, column in columns.items()})
        )
    return pd.concat(tables, ignore_index=True).assign(condition=game.condition, seed=seed)


def _greedy(logits: Tensor) -> Tensor:
    return torch.nn.functional.one_hot(logits.argmax(-1), logits.shape[-1]).float()


def _optimisers(team: Team, settings: AgentSettings) -> list[Optimizer]:
    """Muon takes only the Transformers' matrices. Either treats each tensor apart, so agents stay independent."""
    if settings.optimiser == "adam":
        return [torch.optim.Adam(team.parameters(), settings.learning_rate)]
    inner = {name: x for name, x in team.named_parameters() if ".layers." in name and x.ndim == 2}
    rest = [x for name, x in team.named_parameters() if name not in inner]
    return [
        Muon(inner.values(), settings.learning_rate),
        torch.optim.Adam(rest, settings.learning_rate),
    ]
