"""The geometric players in real layouts, and the adversary who places the balls."""

from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import torch

pytest.importorskip("pybullet")
pytest.importorskip("trimesh")

from pipeline.lm import Compute
from pipeline.perspective.geometry import well_apart
from pipeline.perspective.playing.geometric import speak
from pipeline.perspective.playing.language import SPEAKER, STRATEGIES, read
from pipeline.perspective.playing.players import Players
from pipeline.perspective.settings import AdversarySettings, PlaySettings
from pipeline.perspective.training.adversary import Policy
from pipeline.perspective.training.placing import Opponents, train_adversary
from pipeline.train.plan import Job
from tests.helpers import PROMPTS, close, read_yaml
from tests.perspective.scenes_3d import studio

pytestmark = pytest.mark.extra

PLAYERS = Players(
    PlaySettings(**read_yaml("params.yaml")["play"]), PROMPTS.perspective, None, Path(), 0
)


def sketch(layout, spots, target):
    return layout.sketch(
        layout.spots.landings[list(spots)], layout.spots.supports[list(spots)], target
    )


@pytest.fixture(scope="module")
def layouts():
    return studio(1).new_layouts([str(n) for n in range(40)])


@pytest.fixture(scope="module")
def sketches(layouts):
    """For each layout, ten random placements."""
    rng = np.random.default_rng(0)
    triples = [[rng.choice(48, 3, replace=False) for _ in range(200)] for _ in layouts]
    return [
        [
            sketch(layout, x, int(rng.integers(3)))
            for x in candidates
            if well_apart(layout.spots.landings[x])
        ][:10]
        for layout, candidates in zip(layouts, triples, strict=True)
    ]


def rates(sketches, speaker, listener):
    return np.array(
        [Opponents(PLAYERS, speaker, listener).successes(scenes).mean() for scenes in sketches]
    )


def test_taking_the_others_view_pays_and_egocentric_speech_fails_with_yaw(sketches):
    assert rates(sketches, "perspective", "perspective").mean() >= 0.9
    assert (
        rates(sketches, "rsa", "egocentric").mean()
        >= 0.9
        <= rates(sketches, "rsa", "perspective").mean()
    )
    assert rates(sketches, "perspective", "random").mean() == close(1 / 3, 0.07)
    trend = scipy.stats.linregress(
        [x[0].relative_yaw for x in sketches], rates(sketches, "egocentric", "egocentric")
    )
    assert trend.slope < 0 and trend.pvalue < 0.05


def test_speakers_use_all_four_strategies_and_only_what_can_be_seen(sketches):
    said = [(scene, *read(speak("perspective", scene))) for scenes in sketches for scene in scenes]
    assert {phrase.strategy for _, phrase in said} == set(STRATEGIES)
    for scene, phrase in said:
        assert all(
            x.speaker_sees and x.listener_sees for x in scene.landmarks if x.name == phrase.anchor
        )
        assert scene.speaker_visible or phrase.anchor != SPEAKER


def test_the_policy_draws_by_its_probabilities(layouts):
    torch.manual_seed(0)
    policy = Policy()
    with torch.no_grad():
        for head in policy.heads:
            head[-1].weight *= 60
        drawn, logprob = policy(layouts[:1], 4000, np.random.default_rng(0))
    triples, first, counts = np.unique(drawn[0], axis=0, return_index=True, return_counts=True)
    assert all(well_apart(layouts[0].spots.landings[x]) for x in triples)
    assert counts.max() > 40
    assert (counts / 4000).tolist() == close(logprob[0, first].exp().tolist(), 0.02)


@pytest.mark.full
def test_the_adversary_lowers_its_pairs_success_on_other_layouts(layouts, sketches, tmp_path):
    pair = Opponents(PLAYERS, "egocentric", "egocentric")
    settings = AdversarySettings(
        **read_yaml("params.yaml")["adversary"] | {"layouts": 100, "steps": 300}
    )
    policy, _ = train_adversary(studio(1), pair, settings, Job(0, Compute(), tmp_path))
    placed = [[sketch(layout, *x) for x in policy.propose(layout, 0)[:10]] for layout in layouts]
    test = scipy.stats.ttest_rel(
        *(rates(x, "egocentric", "egocentric") for x in (placed, sketches))
    )
    assert test.statistic < 0 and test.pvalue < 0.05
