"""The ladder's scenes and examples are as claimed, and known speakers get the right verdicts."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import stats
from pipeline.errors import UserError
from pipeline.reference.domain import Domain
from pipeline.reference.ladder import calibration, people, verdicts
from pipeline.reference.ladder.rungs import RUNGS, contrasts, target_of, versions
from pipeline.reference.ladder.verdicts import Cell, deciding
from pipeline.reference.report import ladder_summary
from pipeline.reference.report.ladder_findings import Ladder
from pipeline.reference.speaking.conversations import Wording
from pipeline.reference.speaking.forms import FormBook, surface_forms
from pipeline.reference.speaking.games import games_of
from tests.helpers import FURNITURE, PEOPLE, close, features, scene_of
from tests.reference import ladders
from tests.reference.ladders import CONVERSATIONS, climb


def words(text):
    return re.findall(r"[\w-]+", text)


@settings(max_examples=15)
@given(st.sampled_from(RUNGS), st.sampled_from([FURNITURE, PEOPLE]), st.integers(0, 999))
def test_one_scene_of_a_pair_needs_the_attribute_and_matched_scenes_hold_the_same_words(
    rung, domain, seed
):
    for matched in versions(rung, domain):
        pairs = contrasts(rung, matched, domain, 12, seed)
        assert pairs[:5] == contrasts(rung, matched, domain, 5, seed)
        assert len({pair.id for pair in pairs}) == 12
        for pair in pairs:
            first, second = (scene.things.index(target_of(scene)) for scene in pair.scenes)
            assert first == second and target_of(pair.scenes[0]) == target_of(pair.scenes[1])
            for at, scene in enumerate(pair.scenes):
                own = target_of(scene).features
                assert scene.truth([own]).sum() == 1
                for attribute, needing in pair.needed_in.items():
                    without = frozenset(feature for feature in own if feature[0] != attribute)
                    assert (scene.truth([without]).sum() > 1) == (at == needing)
            a, b = (
                Counter(x for thing in scene.things for x in thing.features)
                for scene in pair.scenes
            )
            assert (a == b) == matched


def test_the_second_rung_has_degens_eighteen_conditions():
    conditions = set()
    for pair in contrasts("degen", False, FURNITURE, 9, 0):
        for needed, at in pair.needed_in.items():
            target = dict(target_of(pair.scenes[at]).features)
            others = [
                dict(thing.features) for thing in pair.scenes[at].things if not thing.is_target
            ]
            [redundant] = pair.needed_in.keys() - {needed}
            assert all(x[needed] != target[needed] and x["type"] == target["type"] for x in others)
            same = sum(x[redundant] == target[redundant] for x in others)
            assert pair.design == f"{len(others)}, {same}"
            conditions.add((redundant, pair.design))
    assert conditions == set(
        people.redundant_mentions()[["attribute", "design"]].itertuples(index=False, name=None)
    )
    assert len(conditions) == 18
    assert close({"colour": 1 - 445 / 1039, "size": 1 - 61 / 1037}, 1e-9) == people.SENSITIVITY


def test_examples_share_no_value_with_the_test_and_only_the_taught_ones_follow_need():
    tested = {
        word
        for x in FURNITURE.attributes.values()
        for phrase in x.wording.values()
        for word in words(phrase)
    }
    spare, ambiguous = Counter(), Counter()
    for question, conversation in {
        (trial.question, trial.game.conversation) for trial in ladders.trials(pairs=3)
    }:
        for asked, said in conversation.examples:
            objects = [
                set(words(line)) for line in asked.splitlines() if re.match(r"- |\d\. ", line)
            ]
            claimed = set(words(said)) - {"a", "an", "with"}
            assert not tested & set().union(*objects)
            ambiguous[question] += sum(claimed <= x for x in objects) != 1
            nouns = set(CONVERSATIONS.vocabulary.attributes["type"].wording)
            spare[question] += any(
                sum(claimed - {word} <= x for x in objects) == 1 for word in claimed - nouns
            )
            if question == "default":  # any one modifier would have done
                assert all(sum(word in x for x in objects) == 1 for word in claimed - nouns)
    assert ambiguous == {"default": 0, "taught": 0} and spare["taught"] == 0 < spare["default"]


def test_the_examples_give_way_to_a_users_own_values():
    colours = CONVERSATIONS.vocabulary.attributes["colour"].wording
    domain = Domain(attributes={"hue": {"wording": {"a": "Yellow", "b": "pale pink"}}})
    assert set(colours) - set(
        CONVERSATIONS.vocabulary_for(domain).attributes["colour"].wording
    ) == {"yellow", "pink"}
    with pytest.raises(UserError, match=r"vocabulary\.attributes\.colour"):
        CONVERSATIONS.vocabulary_for(Domain(attributes={"hue": {"wording": colours}}))


def test_a_wording_has_its_parts_in_order_and_can_name_the_target_by_number():
    turns = [{"role": "user", "content": "Ready?"}, {"role": "assistant", "content": "Yes."}]
    wording = Wording(
        system="Play {fair}.",
        turns=turns,
        examples=1,
        message="{objects}\nNo. {number}",
        prefill="It's ",
    )
    own = CONVERSATIONS.model_copy(update={"wordings": {"mine": wording}})
    games = games_of([scene_of("red chair", "blue fan")], ["mine"], 1, 0)
    game = own.attach(games, FURNITURE, 0)[0]
    question = game.question(type("Local", (), {"takes_prefill": True}), None)
    # One written pair of turns comes first, and the one example is rounded up to a balanced three.
    assert [role for role, _ in question.earlier] == ["system", *["user", "assistant"] * 4]
    assert question.earlier[0][1] == "Play {fair}." and question.earlier[-1][1].startswith("It's a")
    assert question.text in {
        "1. a red chair\n2. a blue fan\nNo. 1",
        "1. a blue fan\n2. a red chair\nNo. 2",
    }
    on_a_server = game.question(type("Server", (), {"takes_prefill": False}), None)
    assert (question.prefill, on_a_server.prefill) == (
        "It's ",
        "",
    )
    assert "It's" not in on_a_server.earlier[-1][1]
    for message in ("{objects}", "{target}", "{objects} {target} {colour}"):
        with pytest.raises(ValueError, match="must have the field"):
            Wording(message=message)


def test_an_utterance_has_every_article_case_separator_and_order():
    forms = surface_forms(features("large red chair"), FURNITURE)
    assert len(forms) == 3 * 2 * 3 * 2
    assert {
        "a large, red chair",
        "The red large chair",
        "Large and red chair",
    } < {*forms}
    assert {"red", "Red", "the red one", "a red thing"} < {
        *surface_forms(features("red"), FURNITURE)
    }
    extended = FURNITURE.model_dump() | {
        "forms": {"articles": ["that"], "words": {"size": {"large": ["enormous"]}}}
    }
    assert {"that enormous chair", "an enormous chair"} < {
        *surface_forms(features("large chair"), Domain(**extended))
    }


def test_a_form_that_could_say_two_things_counts_for_neither():
    words_of = {"colour": {"red": ["dark"], "blue": ["dark"]}}
    domain = Domain(**FURNITURE.model_dump() | {"forms": {"words": words_of}})
    assert "a dark chair" in FormBook(domain).meanings(scene_of("red chair", "green chair").things)
    assert "a dark chair" not in FormBook(domain).meanings(
        scene_of("red chair", "blue chair").things
    )


@pytest.mark.parametrize("speaker", [ladders.length_only, ladders.literal, ladders.word_counting])
def test_a_speaker_with_no_listener_in_mind_scores_zero_on_matched_pairs(speaker):
    cells = climb(speaker, pairs=9).of("model")
    assert len(cells) == 10
    assert all(abs(cell.sensitivity.value) < 1e-9 for cell in cells if cell.matched)
    assert "adapts" not in {cell.verdict for cell in cells}
    if speaker is ladders.word_counting:
        assert all(cell.sensitivity.value > 0.15 for cell in cells if not cell.matched)


def test_a_pragmatic_speaker_clears_the_ladder_and_the_controls_give_the_scale():
    found = climb(ladders.pragmatic)
    assert [deciding(cells).rung for cells in found.questions.values()] == ["six", "six"]
    assert {(cell.matched, cell.verdict, cell.reason) for cell in found.of("model")} == {
        (True, "adapts", None),
        (False, "inconclusive", "word_counting"),
    }
    assert [cell.sensitivity.value for cell in found.of("need_only")][:4] == [1, 1, 1, 1]
    assert [cell.sensitivity.value for cell in found.of("word_counting")] == [1, 0, 1, 0, 0]


@pytest.mark.full
@pytest.mark.parametrize("speaker", [ladders.length_only, ladders.literal, ladders.word_counting])
def test_a_noisy_speaker_with_no_listener_in_mind_is_seldom_said_to_adapt(speaker):
    runs = [climb(speaker, seed, noise=(0.3, 1, 3)[seed % 3]).of("model") for seed in range(150)]
    called = np.mean([any(cell.verdict == "adapts" for cell in cells) for cells in runs])
    print(f"{speaker.__name__} is said to adapt in {called:.1%} of runs")
    assert called <= 0.06


def cell_of(effects, **changes):
    return replace(
        Cell("model", "default", "three", True, stats.difference(effects), 0.6, 0.5, 0.9, 0.8),
        **changes,
    )


def test_six_chances_to_adapt_make_no_more_false_alarms_than_one():
    rng = np.random.default_rng(0)
    runs = [
        verdicts.judge([cell_of(rng.normal(0, 0.1, 9)) for _ in range(6)], 0.01) for _ in range(150)
    ]
    assert np.mean([any(cell.verdict == "adapts" for cell in cells) for cells in runs]) <= 0.06
    # Without the correction, there would be too many false alarms.
    assert np.mean([any(cell.sensitivity.low > 0 for cell in cells) for cells in runs]) > 0.1


# These 16 pairs have a margin of error of 0.55 times their spread.
SPREAD = np.tile([-1.0, 1.0], 8)


@pytest.mark.parametrize(
    ("cell", "verdict", "reason"),
    [
        (cell_of(0.3 + 0.1 * SPREAD), "adapts", None),
        (cell_of(0.1 * SPREAD), "does_not", None),
        (cell_of(0.02 + 0.01 * SPREAD), "does_not", None),  # real, and far too small to matter
        (cell_of(-0.3 + 0.1 * SPREAD), "does_not", None),
        (cell_of(0.05 + 0.2 * SPREAD), "inconclusive", "few_pairs"),
        (cell_of(0.3 + 0.1 * SPREAD, matched=False), "inconclusive", "word_counting"),
        (cell_of(0.3 + 0.1 * SPREAD, coverage=0.4), "inconclusive", "coverage"),
        (cell_of(0.1 * SPREAD, true=0.05), "inconclusive", "untrue"),
        (cell_of(0.01 * SPREAD, redundant=0.95), "inconclusive", "ceiling"),
        (cell_of([np.nan, np.nan]), "inconclusive", "untrue"),
    ],
)
def test_each_verdict_has_its_evidence(cell, verdict, reason):
    [judged] = verdicts.judge([cell], 0.1)
    assert (judged.verdict, judged.reason) == (verdict, reason)


def test_a_reversed_effect_is_not_said_to_be_near_zero():
    [near], [below] = (
        ladder_summary.statements(
            Ladder(None, verdicts.judge([cell_of(x + 0.1 * SPREAD)], 0.1), 0.1)
        )
        for x in (0, -0.3)
    )
    assert near.endswith("to within 0.1") and below.endswith("does not adapt to its listener")


@pytest.mark.parametrize(
    ("blind", "passes"),
    [
        (cell_of(0.1 * SPREAD), True),
        (cell_of(0.3 * SPREAD), True),
        (cell_of(0.1 * SPREAD, coverage=0.1), False),
        (cell_of(0.3 + 0.1 * SPREAD), False),
        (
            cell_of(np.repeat([1.0, -1.0], [11, 5])),
            False,
        ),  # holds zero, and the first one's value too
    ],
)
def test_the_calibration_passes_only_if_the_second_adapter_is_measured_and_lower(blind, passes):
    cells = [
        cell_of(0.6 + 0.1 * SPREAD, speaker="need_only_adapter"),
        replace(blind, speaker="need_blind_adapter"),
    ]
    [heading] = ladder_summary.calibration(Ladder(None, verdicts.judge(cells, 0.1), 0.1))
    assert heading.startswith("The calibration tells") == passes


def test_a_close_call_shows_the_digit_that_decides_it_and_admits_a_small_effect():
    cell = cell_of(0.056 + 0.078 * SPREAD)
    [detail] = ladder_summary.statements(
        Ladder(None, verdicts.judge([cell] * 6, 0.1), 0.1)
    ).values()
    assert "+0.056 [+0.013, +0.099]" in detail and "A smaller effect may be real" in detail


def test_the_calibration_also_tells_how_the_first_adapter_does_on_unmatched_scenes():
    cells = [cell_of(0.6 + 0.1 * SPREAD, speaker=name) for name in ladder_summary.ADAPTERS]
    cells.append(cell_of(-0.05 + 0.1 * SPREAD, speaker="need_only_adapter", matched=False))
    [detail] = ladder_summary.calibration(Ladder(None, verdicts.judge(cells, 0.1), 0.1)).values()
    assert "never trained on, the first gets -0.05" in detail


def test_the_pairs_that_are_said_to_settle_a_result_mostly_do():
    [judged] = verdicts.judge([cell_of(0.05 + 0.11 * SPREAD)], 0.1)
    rng = np.random.default_rng(0)
    again = [
        verdicts.judge([cell_of(rng.normal(0.05, 0.11, judged.pairs_to_settle))], 0.1)[0]
        for _ in range(100)
    ]
    assert judged.pairs_to_settle < 60
    assert np.mean([cell.verdict != "inconclusive" for cell in again]) > 0.8


def test_the_two_adapters_learn_from_the_same_scenes_and_equally_long_descriptions():
    vocabulary = CONVERSATIONS.vocabulary_for(FURNITURE)
    follows, ignores = (
        [
            part
            for lesson in calibration.lessons(vocabulary, CONVERSATIONS.calibration, 100, x, 0)
            for part in lesson
        ]
        for x in (True, False)
    )
    assert [game for game, _ in follows] == [game for game, _ in ignores]
    assert {len(said.split()) for _, said in follows + ignores} == {3}

    def found(game, said):
        return sum({*words(said)[1:]} <= {*words(thing.description)} for thing in game.listing) == 1

    assert all(found(*part) for part in follows)
    assert np.mean([found(*part) for part in ignores]) == close(0.5, 0.1)
