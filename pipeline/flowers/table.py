"""One group's game in words: its flowers, what has happened, and what each player is shown."""

import random
from dataclasses import dataclass, field
from itertools import product

import torch

from pipeline.flowers.game import Deals, deal, earnings, rewards
from pipeline.flowers.settings import CLOVER, Game, GamePrompts

STOCK = 12  # flowers that recur across a game's trials
# These heights, petals and centres are model-written. No one word tells a game's flowers apart.
LOOKS = (("tall", "short"), ("round", "spiky", "ruffled", "thin"), ("dark", "pale", "speckled"))


@dataclass
class Trial:
    """A deal of some of the stock.

    Flowers are numbered by their place in `flowers`, a list that no player sees.
    """

    number: int
    flowers: list[str]
    deals: Deals
    orders: list[list[int]]  # the order in which each player is shown the flowers
    chat: list[tuple[int, str]] = field(default_factory=list)
    picks: list[int | None] = field(default_factory=list)  # None is an invalid move

    def earned(self) -> list[float]:
        """What each player's pick earned."""
        return earnings(self._choices(), self.deals.values)[0].tolist()

    def paid(self, game: Game) -> list[float]:
        """What each player is paid."""
        return rewards(game, self._choices(), self.deals.values)[0].tolist()

    def said(self) -> list[str]:
        """The chat, as lines."""
        return [f"Player {player + 1}: {text}" for player, text in self.chat]

    def record(self) -> str:
        """What every player knows of the trial once it is over."""
        lines = [f"Trial {self.number}", *self.said()]
        outcomes = zip(self.picks, self.earned(), strict=True)
        for player, (pick, points) in enumerate(outcomes, start=1):
            if pick is None:
                lines.append(f"Player {player} made no valid pick.")
            else:
                flower = self.flowers[pick]
                lines.append(f"Player {player} picked the {flower}, which earned {points:g}.")
        return "\n".join(lines)

    def _choices(self) -> torch.Tensor:
        """The picks as probabilities of 0 or 1, [1, player, flower]."""
        flowers = range(len(self.flowers))
        choices = [[float(pick == flower) for flower in flowers] for pick in self.picks]
        return torch.tensor([choices])


class Table:
    """One group's game.

    The deals depend only on the seed and the game's number, so that every condition and every
    model meets the same deals.
    """

    def __init__(
        self, game: Game, prompts: GamePrompts, window: int, seed: int, number: int
    ) -> None:
        self.game = game
        self.number = number
        self._prompts = prompts
        self._window = window  # how many earlier trials a prompt recalls
        self._seed = seed
        self._rng = random.Random(f"{seed}/table/{number}")
        looks = self._rng.sample(list(product(*LOOKS)), STOCK)
        self.stock = [
            f"{height} flower with {petals} petals and a {centre} centre"
            for height, petals, centre in looks
        ]
        self.trials: list[Trial] = []

    def begin_trial(self) -> None:
        """Deal the next trial, with a different order of the flowers for each player."""
        count = self.game.flowers
        number = len(self.trials) + 1
        orders: list[list[int]] = []
        while len(orders) < self.game.players:
            order = self._rng.sample(range(count), count)
            if order not in orders:
                orders.append(order)
        deals = deal(self.game, 1, ["table", self._seed, self.number, number])
        self.trials.append(Trial(number, self._rng.sample(self.stock, count), deals, orders))

    def prompt(self, player: int, task: str) -> str:
        """All that a player is shown.

        What is common to all players comes first, so that the model computes it once.
        """
        *earlier, current = self.trials
        recalled = earlier[max(0, len(earlier) - self._window) :]

        values = current.deals.seen_by(player)[0].tolist()
        listing = []
        for place, flower in enumerate(current.orders[player], start=1):
            worth = values[flower] or "hidden"
            listing.append(f"{place}. {current.flowers[flower]}: worth {worth}")

        prompts = self._prompts
        payoff = prompts.payoffs[self.game.payoff]
        rules = prompts.rules.format(players=self.game.players, clover=CLOVER, payoff=payoff)
        records = [trial.record() for trial in recalled]
        flowers = "\n".join(listing)
        view = prompts.view.format(trial=current.number, player=player + 1, flowers=flowers)
        chat = "\n".join(current.said())
        return "\n\n".join(part for part in [rules, *records, view, chat, task] if part)
