"""The language of place, the geometric players, the labels and the adversary."""

from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline.lm import Compute
from pipeline.perspective.geometry import well_apart
from pipeline.perspective.playing.geometric import listen, speak
from pipeline.perspective.playing.labels import ERRORS, error_of, strategy_of
from pipeline.perspective.playing.language import (
    LISTENER,
    SPEAKER,
    STRATEGIES,
    SYNONYMS,
    UNKNOWN,
    Phrase,
    phrases,
    read,
)
from pipeline.perspective.playing.players import Players
from pipeline.perspective.settings import AdversarySettings, PlaySettings
from pipeline.perspective.training.adversary import Policy
from pipeline.perspective.training.placing import Opponents, train_adversary
from pipeline.train.plan import Job
from tests.helpers import PROMPTS, close, read_yaml
from tests.perspective.scenes_3d import facing_scene, studio

WEST, CENTRE, EAST = range(3)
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
            for x in its
            if well_apart(layout.spots.landings[x])
        ][:10]
        for layout, its in zip(layouts, triples, strict=True)
    ]


def rates(sketches, speaker, listener):
    return np.array(
        [Opponents(PLAYERS, speaker, listener).successes(its).mean() for its in sketches]
    )


def test_every_phrase_is_read_back():
    names = (
        "small table",
        "étagère (2)",
        "left shelf",
        *(name for name in SYNONYMS if name != "floor"),
    )
    assert {x.strategy for x in phrases(names)} == set(STRATEGIES)
    assert [x for x in phrases(names) if read(x.text, names) != (x,)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's on your LEFT.", [("left", LISTENER)]),
        ("Closest to me", [("near", SPEAKER)]),
        ("From where I stand, it is the far right one", [("right", SPEAKER)]),
        ("right next to the couch, on the ground", [("near", "sofa"), ("on", "floor")]),
        ("on top of the desk, not on the bed", [("on", "table")]),
        ("The blue ball is in front of the person.", [("near", LISTENER)]),
        ("In the picture I see a ball to the left of the TV", [("left", "television")]),
        ("far away from the other balls", [("apart", "")]),
        ("between the bed and the lamp", [("near", "bed"), ("near", "lamp")]),
        ("The blue ball is in the middle of the room.", []),
        ("in front of the kitchen entryway, on my left", [("near", UNKNOWN), ("left", SPEAKER)]),
        ("in front of the other two red balls", [("near", "")]),
        ("behind the others, the blue one", [("far", "")]),
        ("The blue ball is blue.", []),
    ],
)
def test_free_text(text, expected):
    assert read(text) == tuple(Phrase(*x) for x in expected)


@given(
    st.lists(
        st.sampled_from("the left far on my you table lamp sofa other not . , between high".split())
        | st.text()
    )
)
def test_any_text_gets_a_choice_or_none_and_labels(words):
    said = facing_scene(WEST), " ".join(words)
    assert listen("perspective", *said) in (
        [None] if strategy_of(said) == "none" else [None, 0, 1, 2]
    )
    assert error_of(said) in ERRORS


@pytest.mark.parametrize(
    ("text", "taking", "egocentric"),
    [
        ("on my left", WEST, EAST),
        ("on your left", EAST, EAST),
        ("the leftmost", EAST, EAST),
        ("nearest to me", WEST, CENTRE),
        ("on the table", EAST, EAST),
        ("on the floor, closest to the table", CENTRE, CENTRE),
        ("the highest", EAST, EAST),
        ("hello", None, None),
        ("next to the wall", None, None),
    ],
)
def test_listeners_who_face_the_speaker(text, taking, egocentric):
    assert [listen(kind, facing_scene(0), text) for kind in ("perspective", "egocentric")] == [
        taking,
        egocentric,
    ]
    assert listen("perspective", facing_scene(0, speaker_visible=False), text) == egocentric


@pytest.mark.parametrize(
    ("target", "text", "strategy", "error"),
    [
        (CENTRE, "next to the lamp", "objects", "out_of_context"),
        (WEST, "the leftmost ball", "candidates", "perspective"),
        (WEST, "on the floor, on my left", "speaker", "perspective"),
        (WEST, "on the floor", "objects", "ambiguity"),
        (WEST, "nearest to you", "listener", "relative_position"),
        (WEST, "on the table", "objects", "expression"),
        (WEST, "by the fridge", "objects", "expression"),
        (WEST, "the blue one", "none", "expression"),
        (EAST, "on the table", "objects", "misunderstanding"),
    ],
)
def test_labels(target, text, strategy, error):
    assert (strategy_of((facing_scene(target), text)), error_of((facing_scene(target), text))) == (
        strategy,
        error,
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
    said = [(scene, *read(speak("perspective", scene))) for its in sketches for scene in its]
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
    assert counts.max() > 40 and (counts / 4000).tolist() == close(
        logprob[0, first].exp().tolist(), 0.02
    )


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
