"""The language of place, the geometric players and the labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.perspective.playing.geometric import listen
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
from tests.perspective.scenes_3d import facing_scene

WEST, CENTRE, EAST = range(3)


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
