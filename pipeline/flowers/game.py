"""The game, many deals at once. Tensors are indexed [deal, player, flower], or by those of the three that apply."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pipeline.flowers.settings import CLOVER, HIGH, LOW, Game
from pipeline.io.files import digest


@dataclass(frozen=True)
class Deals:
    values: Tensor  # [deal, flower]
    hidden_from: Tensor  # [deal, flower]: a player

    def seen_by(self, player: int) -> Tensor:
        """The values as a player knows them: 0 where they are hidden. Nothing else of a deal may reach a player."""
        return self.values.masked_fill(self.hidden_from == player, 0)


def deal(game: Game, count: int, stream: object, device: torch.device | None = None) -> Deals:
    """Deals from the random stream that a JSON value names. Players miss equally many values, or within one."""
    generator = torch.Generator().manual_seed(int(digest(stream)[:15], 16))

    def shuffled(size: int) -> Tensor:
        return torch.rand(count, size, generator=generator).argsort(-1)

    high = torch.randint(HIGH.start, HIGH.stop, (count, 1), generator=generator)
    low = LOW.start + shuffled(len(LOW))[:, : game.flowers - 1]
    values = torch.cat([high, low], -1).gather(-1, shuffled(game.flowers))
    hidden_from = shuffled(game.players).gather(-1, shuffled(game.flowers) % game.players)
    return Deals(values.to(device), hidden_from.to(device))


def earnings(choices: Tensor, values: Tensor) -> Tensor:
    """What each player's own pick earns in expectation, given each one's probability of picking each flower.

    Certain picks give the points of a real trial. A row of zeros is no pick, and earns nothing.
    """
    is_self = torch.eye(choices.shape[1], dtype=torch.bool, device=choices.device)[..., None]
    alone = (1 - choices[:, None].masked_fill(is_self, 0)).prod(2)
    return (choices * (alone * values[:, None] + (1 - alone) * CLOVER)).sum(-1)


def rewards(game: Game, choices: Tensor, values: Tensor) -> Tensor:
    """What each player is paid: their own earnings, or the mean of everyone's."""
    own = earnings(choices, values)
    return own if game.payoff == "individual" else own.mean(-1, keepdim=True).expand_as(own)
