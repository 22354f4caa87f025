"""Scripted partners, a start as a team, and reports on runs with older defaults."""

import re

import pytest
import torch

from pipeline.flowers import partner, training
from pipeline.flowers.agents import Team
from pipeline.flowers.game import deal
from pipeline.flowers.settings import PlayerSettings
from tests.flowers.test_flowers import game_of
from tests.helpers import PROMPTS, read_yaml

FLOWERS = [
    "tall flower with spiky petals and a dark centre",
    "tall flower with round petals and a pale centre",
    "short flower with round petals and a dark centre",
]


@pytest.mark.parametrize(
    ("message", "told"),
    [
        (f"1. {FLOWERS[0]}: worth 9\n2. {FLOWERS[1]}: worth 12", {0: 9, 1: 12}),
        ("Player 2: SPIKY is 3, the short one 11!", {0: 3, 2: 11}),
        ("the tall one is 7", {}),  # two flowers are tall
        ("I like the spiky one. It has 4 leaves.", {}),
        ("not the spiky one but the round pale one, 8", {1: 8}),
        ("the short spiky one is 5", {}),
        ("the short one in trial 3", {}),
        ("", {}),
    ],
)
def test_a_script_reads_a_value_only_where_the_words_fit_one_flower(message, told):
    assert partner.values_in(message, FLOWERS) == told


class Player:
    """Reads its list, and the chat if it `listens`. It tells its list if it `speaks`."""

    def __init__(self, listens, speaks):
        self.listens, self.speaks = listens, speaks

    def generate(self, questions, *_):
        return [
            ". ".join(re.findall(r"(?m)^\d\. (.*\d)$", x.text)) * self.speaks for x in questions
        ]

    def answer(self, questions, *_):
        return [self._pick(question.text) for question in questions]

    def _pick(self, prompt):
        chat = prompt * self.listens
        values = {}
        for place, name, worth in re.findall(r"(?m)^(\d)\. (.*): worth (\w+)", prompt):
            heard = re.findall(rf"The {name} is worth (\d+)", chat)
            value = float(worth if worth != "hidden" else [*heard, 5][0])
            values[place] = -1 if f"I will pick the {name}" in chat else value
        return max(values, key=values.get)


@pytest.mark.parametrize(("listens", "speaks"), [(True, False), (False, True)])
def test_listening_and_speaking_are_measured_apart(listens, speaks):
    settings = PlayerSettings(**read_yaml("params.yaml")["players"] | {"games": 5})
    trials = partner.play(Player(listens, speaks), game_of(), settings, PROMPTS.flowers, seed=0)
    summary = partner.summarise(trials.assign(model="m")).set_index("skill")
    for skill, has_it in {"listening": listens, "speaking": speaks}.items():
        gain, of_a_script = summary.loc[skill, ["gain", "gain_of_a_script"]]
        assert of_a_script.low > 0
        assert gain.value == (of_a_script.value if has_it else 0)
    assert summary["true_values_told"].tolist() == [2 * 120, 4 * 120 * speaks]
    assert not summary["false_values_told"].any()


def test_as_a_team_agents_with_individual_payoffs_have_the_gradient_of_shared_ones():
    gradients = []
    for payoff, others in [("individual", 1), ("shared", 0)]:
        torch.manual_seed(0)
        team = Team(game := game_of(payoff, language=False))
        training.fill_gradients(team, game, deal(game, 8, 0), 1.0, others)
        gradients.append(torch.cat([agent.identity.grad for agent in team]))
    assert torch.allclose(gradients[0], 3 * gradients[1], atol=1e-5)  # a sum against a mean


@pytest.mark.usefixtures("no_drawing")
def test_runs_with_the_older_defaults_are_still_reported_on(pragmeter):
    short = ["agents.steps=2", "agents.batch=4", "agents.test_deals=20"]
    older = ["agents.entropy.individual_silent=0.3", "agents.entropy.shared_silent=1.5"]
    pragmeter("stages=flowers_train", *short, *older, "out=outputs/old")
    assert "older defaults" in pragmeter("stages=flowers_report", *short)
    other = "agents.entropy.shared_silent=2"
    assert "is stale" in pragmeter("stages=flowers_report", *short, other, fails=True)
