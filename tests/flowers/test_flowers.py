"""The flowers game: its rules, and each kind of player."""

import json
import shutil
import signal
import time
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from pipeline.errors import UserError
from pipeline.flowers import humans, players, training
from pipeline.flowers.agents import DESIGNS, Team
from pipeline.flowers.game import Deals, deal, rewards
from pipeline.flowers.settings import CONDITIONS, Game, PlayerSettings
from pipeline.flowers.table import Table
from pipeline.train import loop
from tests.helpers import PROMPTS, close, commands, pictures_loaded, real, visit
from tests.release.released import without_drawing

PAYOFFS = ["individual", "shared"]
seeds = st.integers(0, 2**32)


def game_of(payoff="shared", language=True, players=3, flowers=6, rounds=1):
    return Game(payoff=payoff, language=language, players=players, flowers=flowers, rounds=rounds)


@st.composite
def games(draw, most_players=5, most_flowers=10):
    count = draw(st.integers(2, most_players))
    return game_of(
        draw(st.sampled_from(PAYOFFS)), True, count, draw(st.integers(count, most_flowers))
    )


def with_other_hidden_values(deals, player):
    return Deals(
        torch.where(deals.hidden_from == player, deals.values % 12 + 1, deals.values),
        deals.hidden_from,
    )


@given(games(), seeds)
def test_a_deal_has_one_high_flower_distinct_low_ones_and_each_hidden_from_one_player(game, seed):
    deals = deal(game, 20, seed)
    for values in deals.values.tolist():
        *low, high = sorted(values)
        assert 10 <= high <= 12
        assert len(set(low)) == game.flowers - 1
        assert set(low) <= set(range(1, 10))
    hidden = torch.stack([deals.seen_by(n) == 0 for n in range(game.players)], 1)
    assert (hidden.sum(1) == 1).all()
    assert set(hidden.sum(2).flatten().tolist()) <= {
        game.flowers // game.players,
        -(-game.flowers // game.players),
    }


@given(games(3, 5), seeds)
def test_the_expected_reward_is_that_of_enumeration(game, seed):
    values = deal(game, 1, seed).values
    choices = (
        torch.rand(1, game.players, game.flowers, generator=torch.Generator().manual_seed(seed))
        .mul(5)
        .softmax(-1)
    )
    expected = torch.zeros(game.players)
    for picks in product(range(game.flowers), repeat=game.players):
        own = torch.tensor(
            [values[0, pick].item() if picks.count(pick) == 1 else 2.0 for pick in picks]
        ).float()
        expected += choices[0, range(game.players), picks].prod() * (
            own if game.payoff == "individual" else own.mean()
        )
    assert rewards(game, choices, values)[0].tolist() == close(expected.tolist())


@pytest.mark.parametrize("game", [game_of(), game_of(players=4, flowers=9)])
def test_the_landmarks_are_those_of_simulation(game):
    deals = deal(game, 40_000, 0)
    uniform = torch.full((1, game.players, game.flowers), 1 / game.flowers)
    assert rewards(game, uniform, deals.values).sum(-1).mean().item() == close(
        game.random_points, 0.05
    )
    assert deals.values.topk(game.players).values.sum(-1).float().mean().item() == close(
        game.best_points, 0.05
    )
    assert deals.values.float().mean(0).std() < 0.05  # no place is better than another
    assert (game_of().random_points, game_of().best_points) == close((14.3, 26.0), 0.05)


@pytest.mark.parametrize("design", DESIGNS)
def test_no_hidden_value_reaches_an_agent_but_through_messages(design):
    deals = deal(game_of(), 50, 0)
    silent, talking = Team(game_of(language=False), design), Team(game_of(), design)
    for n in range(3):
        other = with_other_hidden_values(deals, n)
        assert torch.equal(silent(deals)[:, n], silent(other)[:, n])
        assert not torch.equal(talking(deals)[:, n], talking(other)[:, n])
    for agent in talking:
        torch.nn.init.zeros_(agent.say.weight)
    assert torch.equal(talking(deals)[:, 0], talking(with_other_hidden_values(deals, 0))[:, 0])


def test_the_papers_experiment_trains_the_papers_agent(pragmeter):
    """Appendix A: a flower is a value and a mask, and a message has 20 numbers and its speaker."""
    pragmeter(
        "stages=flowers_train", "+experiment=flowers", "agents.steps=2", "agents.test_deals=9"
    )
    weights = load_file("outputs/flowers_agents.safetensors")
    assert weights["0.see.weight"].shape == (64, 2)
    assert weights["0.hear.weight"].shape == (64, 20 + 3)
    team = Team(game_of())  # as a program would make it that knows of no design
    team.load_state_dict(weights)
    assert torch.equal(team[2].hear.weight, weights["2.hear.weight"])
    seen, messages = deal(game_of(), 5, 0).seen_by(0), list(torch.randn(3, 5, 20))
    _, logits = team[0](seen, messages)
    assert logits.shape == (5, 6)
    assert not torch.allclose(logits, team[0](seen, messages[::-1])[1], atol=1e-5)  # who said what


@pytest.mark.parametrize(("rounds", "design"), [(1, "own"), (2, "own"), (2, "paper")])
def test_an_agents_gradient_holds_its_own_reward_and_no_others(rounds, design):
    """Against finite differences, which know nothing of how the graph is cut."""
    game = game_of("individual", rounds=rounds)
    torch.manual_seed(0)
    team, deals = Team(game, design).double(), deal(game, 8, 0)
    training.fill_gradients(team, game, deals, bonus=0)
    for n, agent in enumerate(team):
        for parameter in (agent.say.bias, agent.choose.weight):
            paid = []
            for change in (1e-6, -2e-6, 1e-6):
                parameter.data.view(-1)[0] += change
                paid.append(rewards(game, team(deals).softmax(-1), deals.values).mean(0))
            slopes = (paid[0] - paid[1]) / 2e-6
            assert -parameter.grad.view(-1)[0].item() == pytest.approx(slopes[n].item(), rel=1e-3)
            assert slopes[n].item() != pytest.approx(slopes.sum().item(), rel=1e-2)


@pytest.mark.slow
def test_training_learns_and_resumes_after_a_kill(pragmeter, request):
    settings = [
        "stages=flowers_train",
        "agents.steps=60",
        "agents.batch=32",
        "agents.test_deals=300",
    ]
    settings += ["flowers.language=false", "compute.threads=1"]
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    pragmeter(*settings, "out=unbroken", "cache.dir=other")
    assert json.loads(Path("unbroken/flowers_train.json").read_text())["points"]["low"] > 18

    def saving_every_step():
        loop.SAVE_EVERY = 0
        pragmeter(*settings)

    process = get_context("fork").Process(target=saving_every_step)
    process.start()
    while process.is_alive() and not any(
        Path(".cache/pragmeter").glob("checkpoints/*.safetensors")
    ):
        time.sleep(0.05)
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert "Resuming from a checkpoint" in pragmeter(*settings)
    assert (
        Path("outputs/flowers_agents.safetensors").read_bytes()
        == Path("unbroken/flowers_agents.safetensors").read_bytes()
    )


@given(games(), seeds)
def test_no_hidden_value_reaches_a_prompt_and_every_list_has_its_own_order(game, seed):
    table = Table(game, PROMPTS.flowers, 2, seed, 1)
    table.begin_trial()
    [trial] = table.trials
    assert len(set(table.stock)) == 12 and set(trial.flowers) <= set(table.stock)
    assert len({tuple(order) for order in trial.orders}) == game.players
    deals = trial.deals
    for player in range(game.players):
        trial.deals = deals
        prompt = table.prompt(player, "Pick.")
        for flower, value, hidden_from in zip(
            trial.flowers, deals.values[0], deals.hidden_from[0], strict=True
        ):
            assert (
                f"{flower}: worth {'hidden' if hidden_from == player else value.item()}\n" in prompt
            )
        trial.deals = with_other_hidden_values(deals, player)
        assert table.prompt(player, "Pick.") == prompt


class Scripted:
    """Player 1 takes its best known flower, 2 takes the one that 1 names, and 3 rambles."""

    def generate(self, questions, max_tokens, temperature):
        return [self.reply(question.text) for question in questions]

    answer = generate

    def reply(self, text):
        view = text[text.rindex("You are Player") :]
        listed = [
            line.partition(". ")[2].split(": worth ")
            for line in view.splitlines()
            if ": worth " in line
        ]
        best = max(listed, key=lambda x: 0 if x[1] == "hidden" else int(x[1]))
        if text.endswith(PROMPTS.flowers.speak):
            return f"mine is the\n{best[0]}" if "Player 1," in view else "ok"
        if "Player 2," in view:
            best = next(x for x in listed if f"mine is the {x[0]}" in view)
        return "1 or 2, or 7" if "Player 3," in view else f"Number {listed.index(best) + 1}."


def test_moves_are_read_in_each_players_own_order_and_invalid_ones_counted_apart():
    settings = PlayerSettings(
        games=2, trials=4, window=2, max_tokens=9, temperature=0.7, moves="auto"
    )
    moves, transcript = players.play(Scripted(), game_of(), settings, PROMPTS.flowers, 0)
    assert list(moves["valid"]) == [True, True, False] * 8
    assert list(moves["earned"]) == [2, 2, 0] * 8 and list(moves["paid"]) == close([4 / 3] * 24)
    assert set(players.by_trial(moves)["words"]) == {3 + 9 + 1 + 1}
    assert transcript.count("Player 3 made no valid pick.") == 8
    last = moves["prompt"].iloc[-1]
    assert [f"Trial {n}\n" in last for n in (1, 2, 3)] == [False, True, True]


def test_the_human_games_give_the_papers_counts_and_means(pragmeter):
    pragmeter("stages=flowers_humans", f"flowers.path={real('flowers')}")
    found = json.loads(Path("outputs/flowers_humans.json").read_text())
    assert [found[name]["games"] for name in CONDITIONS] == [18, 21, 20, 18]
    assert [found[name]["points"] for name in CONDITIONS] == close(
        [22.595, 22.429, 16.431, 16.794], 0.001
    )
    assert (
        found["words"],
        found["groups_that_said_nothing"],
        found["left_out"]["incomplete_games"],
    ) == (24845, 4, 13)
    assert found["trends"]["r_points_and_trial"]["value"] == close(0.096, 0.001)
    assert found["trends"]["change_in_words_a_trial"]["high"] < 0
    theirs = humans.read_agents(real("flowers"))
    assert [sum(theirs[name]) / 10 for name in CONDITIONS] == close(
        [24.45, 24.95, 23.15, 22.50], 0.006
    )


def write_release(folder):
    """Two games in each condition and an incomplete one. Every pick earns its game's number."""
    kinds = [
        *product(["competCartel", "coopMulti"], ["TRUE", "FALSE"], range(2)),
        ("coopMulti", "TRUE", 0),
    ]
    games = [f"g{n},{payoff},{chat},{300 + 60 * n}" for n, (payoff, chat, _) in enumerate(kinds)]
    picks = [
        f"g{n},{t},p{p},{n}" for n in range(9) for t in range(24 if n < 8 else 3) for p in range(3)
    ]
    chat = [
        "g0,0,message,NA",
        "g0,1,message,the  tall one",
        "g0,1,message,the  tall one",
        "g0,1,selectionAlert,NA",
    ]
    for name, lines in zip(
        humans.FILES,
        [
            ["gameId,condition,chatEnabled,gameLength", *games],
            ["gameId,trialNum,playerId,playerUtility", *picks],
            ["gameId,trialNum,type,text", *chat, "g8,0,message,left out"],
            ["condition_raw,languageConditionRaw,trial,reward", "ind,nocomm,1,7", "ind,nocomm,1,8"],
        ],
        strict=True,
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines))
    return folder


def test_bad_human_data_names_the_place(tmp_path):
    trials, left_out = humans.read_trials(write_release(tmp_path))
    assert (trials["words"].sum(), left_out) == (4, {"duplicate_rows": 1, "incomplete_games": 1})
    rounds = tmp_path / humans.FILES[1]
    rounds.write_text(rounds.read_text().replace("g0,0,p1,0", "g0,0,p1,NA"))
    with pytest.raises(
        UserError, match=r"rounds.csv, line 3: 'NA' under 'playerutility' is not a number"
    ):
        humans.read_trials(tmp_path)
    shutil.rmtree(tmp_path / humans.TABLES)
    with pytest.raises(UserError, match="not the flowers release"):
        humans.read_trials(tmp_path)


@pytest.mark.usefixtures("no_pdfs")
@pytest.mark.extra
def test_every_command_of_the_study_runs_and_a_sweep_gives_the_same(pragmeter, tiny):
    write_release(Path("data/flowers"))
    settings = [
        "model=hf",
        f"model.name={tiny}",
        "agents.steps=2",
        "agents.batch=4",
        "agents.test_deals=20",
    ]
    settings += ["players.trials=2", "players.max_tokens=3"]
    for command in commands("studies/flowers/dvc.yaml"):
        pragmeter(*settings, *command)
    points = json.loads(Path("outputs/flowers/flowers_metrics.json").read_text())["points"]
    assert [list(points[who]) for who in ("people", "agents", tiny.name)] == [list(CONDITIONS)] * 3
    assert points["people"]["shared_silent"]["value"] == 3 * 6.5
    assert (
        pd.read_parquet("outputs/flowers/llm-shared-false/flowers_llm.parquet")["words"].sum() == 0
    )
    with visit("outputs/flowers/flowers_report/report.html") as page:
        assert pictures_loaded(page) == [True] * 4

    pragmeter(
        "-m",
        *settings,
        "stages=flowers_train",
        "flowers.payoff=individual",
        "seed=0,1,2",
        "out=sweep",
    )
    with without_drawing():
        pragmeter(*settings, "stages=flowers_report", "out=sweep")
    swept = json.loads(Path("sweep/flowers_metrics.json").read_text())["points"]
    assert swept == {"agents": {"individual_language": points["agents"]["individual_language"]}}
    assert "different flowers.rounds" in pragmeter(
        *settings, "stages=flowers_report", "out=sweep", "flowers.rounds=2", fails=True
    )
