"""What the best silent players of the flowers game earn: python -m benchmarks.silent

The best policy is too hard to find, so this gives a bound on each side. Both are exact sums over
every deal of the paper's game.
"""

from itertools import combinations, permutations, product

import torch

from pipeline.flowers.game import earnings
from pipeline.flowers.humans import THEIR_GAME
from pipeline.flowers.settings import CLOVER, HIGH, LOW

STARTS = 10  # each leads to a local optimum


def value_sets(game):
    """Each equally likely set of values, from the lowest to the highest: [set, flower]."""
    lows = combinations(LOW, game.flowers - 1)
    return torch.tensor([(*low, high) for low in lows for high in HIGH])


def hidings(game):
    """Each equally likely way to hide the values: for each player, the flowers that are hidden."""
    players = range(game.players)
    owners = {
        owner
        for order in permutations(players)
        for owner in permutations([order[n % game.players] for n in range(game.flowers)])
    }
    return [
        tuple(tuple(n for n, owner in enumerate(each) if owner == player) for player in players)
        for each in sorted(owners)
    ]


def numbered(rows):
    """A number for each row of small integers, which equal rows share."""
    return (rows * HIGH.stop ** torch.arange(rows.shape[-1])).sum(-1).unique(return_inverse=True)[1]


class Tables:
    """Three players, each with a table from all that it can see to its probability of each pick."""

    def __init__(self, game, seed):
        orders = torch.tensor(list(permutations(range(game.flowers))))
        values = value_sets(game)[:, orders].flatten(0, 1)
        self.values = values.float()
        self.hidings = hidings(game)
        # By the flowers that are hidden: the row of the player's table at each deal of values
        self.rows = {
            hidden: numbered(values.index_fill(1, torch.tensor(hidden), 0))
            for hidden in sorted({hiding[0] for hiding in self.hidings})
        }
        tastes = torch.Generator().manual_seed(seed)  # at first, each has random tastes in flowers
        self.policies = [
            {
                hidden: torch.randn(game.flowers, generator=tastes)
                .softmax(0)
                .expand(int(rows.max()) + 1, -1)
                for hidden, rows in self.rows.items()
            }
            for _ in range(game.players)
        ]

    def respond(self, player, payoff, temperature=0):
        """Give one player its best response to the others, or a softened one."""
        first, second = (other for other in range(3) if other != player)
        # What a pick adds to the payoff if no one else, one other or both others have that flower
        with_one = 2 * CLOVER - self.values if payoff == "shared" else CLOVER
        for hidden, rows in self.rows.items():
            fitting = [hiding for hiding in self.hidings if hiding[player] == hidden]
            one, both = torch.zeros(2, *self.values.shape)
            for hiding in fitting:
                a, b = self._choices(first, hiding), self._choices(second, hiding)
                both.addcmul_(a, b, value=1 / len(fitting))
                one.add_(a.add_(b), alpha=1 / len(fitting))
            one -= 2 * both
            gains = (1 - one - both) * self.values + one * with_one + both * CLOVER
            table = torch.zeros(self.policies[player][hidden].shape).index_add_(0, rows, gains)
            table /= rows.bincount()[:, None]
            best = torch.eye(table.shape[1])[table.argmax(1)]
            self.policies[player][hidden] = (
                (table / temperature).softmax(1) if temperature else best
            )

    def points(self):
        """The expected points of a trial, summed over the players."""
        total = 0.0
        for hiding in self.hidings:
            choices = torch.stack([self._choices(player, hiding) for player in range(3)], 1)
            total += earnings(choices, self.values).sum(1).double().mean().item()
        return total / len(self.hidings)

    def _choices(self, player, hiding):
        return self.policies[player][hiding[player]].index_select(0, self.rows[hiding[player]])


def annealed(game, temperatures, seed=0):
    """Tables that have answered each other at falling temperatures. Their points can be reached."""
    tables = Tables(game, seed)
    for temperature, player in product(temperatures, range(game.players)):
        tables.respond(player, "shared", temperature)
    return tables


def upper_bound(game, steps=1500):
    """Points that no silent team can pass, by relaxing what the players know.

    An oracle sees the whole deal and picks for everyone, but pays a price for each pick. Given what
    a player sees, the price of each of its picks averages 0, so real players would pay nothing on
    average. The oracle can play as they do, so its net points are a bound whatever the prices are.
    Gradient descent looks for prices that make the bound low.

    The game is the same under any order of flowers or players, so each deal is taken in one order.
    """
    splits = [hiding for hiding in hidings(game) if list(hiding) == sorted(hiding)]
    flowers = range(game.flowers)
    is_hidden = torch.tensor([[[n in own for n in flowers] for own in each] for each in splits])
    values = value_sets(game)
    picks = torch.eye(game.flowers)[torch.tensor(list(product(flowers, repeat=game.players)))]
    points = torch.stack([earnings(picks, row[None].float()).sum(1) for row in values])

    # A player knows a pick by the values in view and by the flower's own, which is 0 if hidden.
    seen = values[:, None, None].masked_fill(is_hidden, 0)  # [set, split, player, flower]
    in_view = seen.sort(-1).values[..., None, :].expand(*seen.shape, -1)
    known_as = numbered(torch.cat([in_view, seen[..., None]], -1)).flatten()
    sizes = known_as.bincount()

    def net_points(prices):
        means = torch.zeros(len(sizes)).index_add(0, known_as, prices) / sizes
        centred = (prices - means[known_as]).view(seen.shape)
        return points[:, None] - centred.flatten(2) @ picks.flatten(1).T

    prices = torch.zeros(len(known_as), requires_grad=True)
    optimiser = torch.optim.Adam([prices], eps=1e-12)
    for softness in torch.logspace(0, -2.3, steps).tolist():
        optimiser.param_groups[0]["lr"] = softness / 4
        optimiser.zero_grad()
        (softness * (net_points(prices) / softness).logsumexp(-1)).mean().backward()
        optimiser.step()
    return net_points(prices.detach()).amax(-1).double().mean().item()


def main():
    print(f"With every value in view  {THEIR_GAME.best_points:.2f}")
    print(f"No silent team can pass   {upper_bound(THEIR_GAME):.2f}", flush=True)
    temperatures = [*torch.linspace(2.5, 0.1, 30).tolist(), 0, 0, 0, 0]
    most = 0
    for seed in range(STARTS):
        found = annealed(THEIR_GAME, temperatures, seed)
        points = found.points()
        print(f"From start {seed}              {points:.2f}", flush=True)
        if points > most:
            tables, most = found, points
    print(f"The best policy found     {most:.2f}", flush=True)
    for _, player in product(range(10), range(THEIR_GAME.players)):
        tables.respond(player, "individual")
    print(f"After ten selfish rounds  {tables.points():.2f}")


if __name__ == "__main__":
    main()
