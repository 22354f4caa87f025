"""The modular speaker, the small speaker, B.3's errors, and the check of a placement."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.perspective.geometry import well_apart
from pipeline.perspective.playing import geometric, labels, modular
from pipeline.perspective.settings import SmallSpeakerSettings
from tests.helpers import read_yaml
from tests.perspective.scenes_3d import facing_scene, studio


@pytest.mark.parametrize(
    ("target", "program", "description", "fault"),
    [
        (0, "find(balls) keep(unique) say(first)", "the leftmost ball", ""),
        (0, "stand(listener) find(balls) keep(unique) say(first)", "the rightmost ball", ""),
        (0, "```\nFind('speaker')\nkeep( unique )\nsay(shortest)", "the ball nearest to me", ""),
        (1, "find(balls) keep(shared) keep(unique) say(first)", "the middle ball", ""),
        (2, "stand(listener) find(objects) keep(unique) say(first)", "the ball on the table", ""),
        (0, "keep(true) say(first)", "", "nothing left to say"),
        (0, "find(balls)", "", "no call of say"),
        (0, "find(balls) exit() say(first)", "", "an unknown call"),
    ],
)
def test_a_program_says_what_its_calls_find(target, program, description, fault):
    assert modular.run(program, facing_scene(target)) == (description, fault)


def test_a_program_is_never_run_as_python(tmp_path):
    file = tmp_path / "made"
    assert modular.run(f"open('{file}', 'w').close()", facing_scene(0)).fault
    assert not Path(file).exists()


CALLS = ["stand(listener)", "find(objects)", "find(listener)", "keep(shared)", "keep(unique)"]


@given(st.lists(st.sampled_from([*CALLS, "say(first)"]) | st.text(max_size=8)), st.integers(0, 2))
def test_any_text_gives_either_a_phrase_or_a_fault(lines, target):
    description, fault = modular.run("\n".join(lines), facing_scene(target))
    assert bool(description) != bool(fault)


def test_errors_and_ambiguity_are_those_of_the_paper():
    """The target is the west ball, which is on the speaker's left and the listener's right."""
    scene = facing_scene(0)
    texts = ["the ball most to my left", "the leftmost ball", "the ball on the floor", "your right"]
    games = pd.DataFrame({"scene": "1", "description": texts, "readable": True, "success": False})
    labelled = labels.label(games, [scene])
    assert labelled["error"].tolist()[:2] == ["perspective", "perspective"]
    expected = ["perspective", "ambiguity", "ambiguity", "misunderstanding"]
    assert labelled["paper_error"].tolist() == expected
    assert labelled["ambiguous"].tolist() == [False, True, True, False]
    assert scene.distance == 7


@pytest.mark.extra
def test_the_check_of_a_placement_agrees_with_making_the_scene():
    from pipeline.perspective.building.layouts import LEAST_SPOTS, realise
    from pipeline.perspective.building.rests import try_spots

    rng, verdicts = np.random.default_rng(0), []
    for name in "abc":
        world, layout = next(attempts := studio(1)._layouts(name))
        rests = try_spots(world, layout)
        for chosen in (rng.choice(LEAST_SPOTS, 3, replace=False).tolist() for _ in range(15)):
            if well_apart(layout.spots.landings[chosen]):
                is_made = realise(world, layout, chosen, 0, 192) is not None
                verdicts.append((rests.accepts(layout, chosen), is_made))
        attempts.close()
    checked, made = np.transpose(verdicts)
    assert 0.2 < made.mean() < 0.8 and (checked == made).mean() > 0.9


@pytest.mark.extra
def test_the_small_speaker_learns_from_real_choices_and_not_from_shuffled_ones():
    from pipeline.perspective.training import small_learning

    layouts = studio(1).new_layouts([str(n) for n in range(30)])
    quick = {"objectives": ["preference"], "games": 700, "rounds": 8}
    settings = SmallSpeakerSettings(**read_yaml("params.yaml")["small_speaker"] | quick)
    held_out = small_learning._sketches(layouts[20:], 300, seed=1)
    untrained, trained, shuffled = (
        np.mean(
            [
                geometric.listen("egocentric", scene, text) == scene.target
                for scene, text in small_learning.describe(speaker, held_out)
            ]
        )
        for _, _, speaker in small_learning.speakers(layouts[:20], settings, 0.2, seed=0)
    )
    assert trained - 0.1 > untrained > shuffled
