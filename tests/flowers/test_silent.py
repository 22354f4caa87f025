"""The bounds on silent play, in games that are small enough to be quick."""

import torch

from benchmarks import silent
from pipeline.flowers.game import deal, earnings
from pipeline.flowers.settings import Game
from tests.helpers import close


def game_of(players, flowers):
    return Game(payoff="shared", language=False, players=players, flowers=flowers, rounds=1)


def test_with_a_flower_each_both_bounds_are_near_the_sum_of_the_values():
    """A fixed flower each earns 11 + 5 + 5. A clash gains 1 only on the low values 1 and 2."""
    game = game_of(3, 3)
    temperatures = [*torch.linspace(2.5, 0.1, 30).tolist(), 0, 0]
    found = max(silent.annealed(game, temperatures, seed).points() for seed in range(3))
    assert 21 <= found <= silent.upper_bound(game, steps=100) + 1e-4 < 21 + 1 / 36 + 0.01


def test_the_best_policy_found_earns_its_points_in_play_and_lies_under_the_bound():
    game = game_of(3, 4)
    tables = silent.annealed(game, [1, 0.5, 0.2, 0, 0])
    deals = deal(game, 4000, 0)
    place = {tuple(row): n for n, row in enumerate(tables.values.long().tolist())}
    choices = []
    for values, hidden_from in zip(deals.values.tolist(), deals.hidden_from, strict=True):
        for player, policy in enumerate(tables.policies):
            hidden = tuple((hidden_from == player).nonzero()[:, 0].tolist())
            choices.append(policy[hidden][tables.rows[hidden][place[tuple(values)]]])
    played = earnings(torch.stack(choices).view(4000, 3, -1), deals.values).sum(1)
    assert played.mean().item() == close(tables.points(), 4 * played.std().item() / 4000**0.5)
    assert tables.points() < silent.upper_bound(game, steps=200) < game.best_points
