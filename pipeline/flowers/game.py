"""The rules of the game, for many deals at once.

Tensors are indexed [deal, player, flower], leaving out any of the three that does not apply.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pipeline.flowers.settings import CLOVER, HIGH, LOW, Game
from pipeline.io.files import digest


@dataclass(frozen=True)
class Deals:
    """The flowers' values in each deal, and which player cannot see each value."""

    values: Tensor  # [deal, flower]
    hidden_from: Tensor  # [deal, flower]: a player

    def seen_by(self, player: int) -> Tensor:
        """The values as a player knows them, with 0 where they are hidden.

        Nothing else about a deal may reach a player.
        """
        return self.values.masked_fill(self.hidden_from == player, 0)


def deal(game: Game, count: int, stream: object, device: torch.device | None = None) -> Deals:
    """Deal at random. The players miss equally many values, to within one.

    Args:
        game: The numbers of players and flowers.
        count: How many deals to make.
        stream: Any JSON value. It names a stream of random numbers, and so fixes the deals.
        device: Where to put the tensors.
    """
    generator = torch.Generator().manual_seed(int(digest(stream)[:15], 16))

    def shuffled(size: int) -> Tensor:
        return torch.rand(count, size, generator=generator).argsort(-1)

    high = torch.randint(HIGH.start, HIGH.stop, (count, 1), generator=generator)
    low = LOW.start + shuffled(len(LOW))[:, : game.flowers - 1]
    values = torch.cat([high, low], -1).gather(-1, shuffled(game.flowers))
    hidden_from = shuffled(game.players).gather(-1, shuffled(game.flowers) % game.players)
    return Deals(values.to(device), hidden_from.to(device))


def earnings(choices: Tensor, values: Tensor) -> Tensor:
    """What each player's own pick earns in expectation, [deal, player].

    Args:
        choices: Each player's probability of picking each flower. Probabilities of 0 and 1 give
            the points of a real trial. A row of zeros is no pick, and earns nothing.
        values: The flowers' values, [deal, flower].
    """
    is_self = torch.eye(choices.shape[1], dtype=torch.bool, device=choices.device)[..., None]
    others_choices = choices[:, None].masked_fill(is_self, 0)  # [deal, player, other, flower]
    alone = (1 - others_choices).prod(2)  # the probability that no other player picks the flower
    worth = alone * values[:, None] + (1 - alone) * CLOVER
    return (choices * worth).sum(-1)


def rewards(game: Game, choices: Tensor, values: Tensor) -> Tensor:
    """What each player is paid: their own earnings, or the mean of everyone's."""
    earned = earnings(choices, values)
    if game.payoff == "individual":
        return earned
    return earned.mean(-1, keepdim=True).expand_as(earned)
