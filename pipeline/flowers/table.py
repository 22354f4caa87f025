"""One group's game in words: its flowers, what has happened, and what each player is shown."""

import random
from dataclasses import dataclass, field
from itertools import product

import torch

from pipeline.flowers.game import Deals, deal, earnings, rewards
from pipeline.flowers.settings import CLOVER, Game, GamePrompts

STOCK = 12  # flowers that recur across a game's trials
# Model-written. No one word tells a game's flowers apart.
_LOOKS = (("tall", "short"), ("round", "spiky", "ruffled", "thin"), ("dark", "pale", "speckled"))


@dataclass
class Trial:
    """A deal of some of the stock. Flowers are numbered as in `flowers`, which no player sees."""

    number: int
    flowers: list[str]
    deals: Deals
    orders: list[list[int]]  # in which each player is shown the flowers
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
        results = [
            f"Player {n + 1} made no valid pick."
            if pick is None
            else f"Player {n + 1} picked the {self.flowers[pick]}, which earned {points:g}."
            for n, (pick, points) in enumerate(zip(self.picks, self.earned(), strict=True))
        ]
        return "\n".join([f"Trial {self.number}", *self.said(), *results])

    def _choices(self) -> torch.Tensor:
        return torch.tensor(
            [[[float(pick == n) for n in range(len(self.flowers))] for pick in self.picks]]
        )


class Table:
    """A game. Its deals depend on the seed and its number alone, so that conditions and models meet the same ones."""

    def __init__(
        self, game: Game, prompts: GamePrompts, window: int, seed: int, number: int
    ) -> None:
        self.game, self.number, self._prompts, self._window, self._seed = (
            game,
            number,
            prompts,
            window,
            seed,
        )
        self._rng = random.Random(f"{seed}/table/{number}")
        looks = self._rng.sample(list(product(*_LOOKS)), STOCK)
        self.stock = [
            f"{height} flower with {petals} petals and a {centre} centre"
            for height, petals, centre in looks
        ]
        self.trials: list[Trial] = []

    def begin_trial(self) -> None:
        """Deal the next trial, with a different order of the flowers for each player."""
        count, number = self.game.flowers, len(self.trials) + 1
        orders: list[list[int]] = []
        while len(orders) < self.game.players:
            if (order := self._rng.sample(range(count), count)) not in orders:
                orders.append(order)
        deals = deal(self.game, 1, ["table", self._seed, self.number, number])
        self.trials.append(Trial(number, self._rng.sample(self.stock, count), deals, orders))

    def prompt(self, player: int, task: str) -> str:
        """All that a player is shown. What is common to all players comes first, so that it is computed once."""
        game, prompts, (*earlier, now) = self.game, self._prompts, self.trials
        seen = now.deals.seen_by(player)[0].tolist()
        listing = [
            f"{place}. {now.flowers[n]}: {f'worth {seen[n]}' if seen[n] else 'worth hidden'}"
            for place, n in enumerate(now.orders[player], start=1)
        ]
        parts = [
            prompts.rules.format(
                players=game.players, clover=CLOVER, payoff=prompts.payoffs[game.payoff]
            ),
            *(trial.record() for trial in earlier[max(0, len(earlier) - self._window) :]),
            prompts.view.format(trial=now.number, player=player + 1, flowers="\n".join(listing)),
            "\n".join(now.said()),
            task,
        ]
        return "\n\n".join(part for part in parts if part)
