"""Balanced lists, and who gets which."""

from collections import Counter
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.collect.lists import Lists
from pipeline.collect.participants import Participants, Reply
from pipeline.collect.settings import ServeSettings
from pipeline.collect.store import Store
from pipeline.collect.tasks import Option, Task, Trial
from pipeline.errors import UserError
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.taking_part import trials as reference
from tests.helpers import FURNITURE, ROOT, read_yaml

DEFAULTS = read_yaml("params.yaml")["serve"]


def settings(**changes):
    return ServeSettings(**DEFAULTS | changes)


def task_of(sizes):
    """A group of so many trials for each size. Only those of group 0 have a right answer."""
    trials = [
        Trial(
            "choose",
            f"{group}-{version}",
            str(group),
            factors={"condition": f"{version} of {size}"},
            options=[Option("yes", is_right=group == 0), Option("no"), Option("perhaps")],
        )
        for group, size in enumerate(sizes)
        for version in range(size)
    ]
    return Task("", "", [], "", {}, trials=trials, practice=[Trial("write", "warm-up")])


@given(st.lists(st.integers(1, 5), min_size=1, max_size=12), st.none() | st.integers(1, 12))
def test_no_list_repeats_a_group_and_all_lists_together_are_balanced(sizes, most):
    lists = Lists(task_of(sizes), settings(trials=most), 0)
    given_out = [lists.trials_of(number) for number in range(lists.count)]
    for trials in given_out:
        assert len({trial.group for trial in trials}) == len(trials) <= (most or len(sizes))
    assert max(map(len, given_out)) - min(map(len, given_out)) <= 1
    uses = Counter(trial.name for trials in given_out for trial in trials)
    totals = set()
    for group, size in enumerate(sizes):
        [each] = {uses[f"{group}-{version}"] for version in range(size)}
        totals.add(each * size)
    assert len(totals) == 1 and 0 not in totals


@given(
    st.permutations([3] * 12 + [2] * 8 + [1] * 6), st.sampled_from([None, 13]), st.integers(0, 9)
)
def test_each_list_has_each_condition_equally_often_in_any_order_of_rows(sizes, most, seed):
    lists = Lists(task_of(sizes), settings(trials=most), seed)
    whole = {f"{n} of {size}": 4 for size in (2, 3) for n in range(size)} | {"0 of 1": 6}
    expected = {condition: times // (2 if most else 1) for condition, times in whole.items()}
    assert lists.count == (12 if most else 6)
    for turn in range(lists.count):
        assert Counter(trial.factors["condition"] for trial in lists.trials_of(turn)) == expected


@pytest.mark.parametrize(("most", "each"), [(None, 3), (8, 1)])
def test_speakers_are_crossed_with_the_factors_and_all_descriptions_are_heard(most, each):
    path = ROOT / "data/examples/colour_size.csv"
    trials = [
        reference.to_pick(showing, reference.Said(showing.trial, speaker, f"words {n}"))
        for number, showing in enumerate(
            reference.showings_of(read_corpus(path, FURNITURE, said=[""]), path)
        )
        for speaker, descriptions in {"people": 3 + number % 5, "model": 1}.items()
        for n in range(descriptions)
    ]
    lists = Lists(Task("", "", [], "", {}, trials=trials), settings(trials=most), 0)
    assert lists.count == (6 if most else 2)
    for turn in range(lists.count):
        cells = Counter(tuple(trial.factors.values()) for trial in lists.trials_of(turn))
        assert len(cells) == 8 and set(cells.values()) == {each}
    heard = {id(trial) for turn in range(7 * lists.count) for trial in lists.trials_of(turn)}
    assert len(heard) == len(trials)


def test_practice_comes_first_and_checks_are_spread_in_an_order_of_ones_own():
    lists = Lists(task_of([1] * 9), settings(), 0)
    steps = lists.steps(1, "p1")
    assert "".join(step.role[0] for step in steps) == "ptttatttattt"
    assert steps == lists.steps(1, "p1") != lists.steps(1, "p2")
    everyones = [step for n in range(300) for step in lists.steps(1, f"p{n}")]
    firsts = Counter(step.trial.options[0].text for step in everyones if step.role == "trial")
    assert all(abs(times - 900) < 4 * (2700 * 2 / 9) ** 0.5 for times in firsts.values())


def test_a_laboratorys_own_practice_and_checks_take_their_groups_out_of_the_lists():
    lists = Lists(task_of([2] * 4), settings(practice="1-0", checks=["0-1"]), 0)
    steps = lists.steps(2, "p")
    assert {x.trial.name: x.role for x in steps if x.role != "trial"} == {
        "1-0": "practice",
        "0-1": "attention check",
    }
    assert sorted(x.trial.group for x in steps if x.role == "trial") == ["2", "3"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"practice": ["1-00"]}, "which is no item of this task.\nDid you mean 1-0?"),
        ({"checks": ["1-0"]}, "'1-0', which has no right answer"),
        ({"practice": ["0-0", "1-0"]}, "No trial is left"),
    ],
)
def test_bad_names_of_practice_and_checks(changes, message):
    with pytest.raises(UserError, match=message):
        Lists(task_of([1, 1]), settings(**changes), 0)


def test_a_list_is_handed_out_again_if_it_is_abandoned_or_its_checks_are_failed(
    tmp_path, monkeypatch
):
    now, keys = [0], count()
    monkeypatch.setattr("pipeline.collect.participants.time", lambda: now[0])
    chosen = settings(practice=False)
    with closing(Store(tmp_path)) as store:
        lists = Lists(task_of([4]), chosen, 0)
        everyone = Participants(store, lists, chosen)

        def join(is_test=False):
            return everyone.join(str(next(keys)), None, is_test)

        def finish(person, checks_failed):
            while step := person.next_step:
                is_wanted = step.role == "trial" or person.failed_checks == checks_failed
                place = [option.is_right for option in step.trial.options].index(is_wanted)
                everyone.answer(
                    person, Reply(position=len(person.answers), seconds=1, option=place)
                )

        people = [join() for _ in range(4)]
        assert [person.turn for person in people] == [0, 1, 2, 3]
        assert join(is_test=True).turn == 0  # and takes no person's list
        finish(people[0], checks_failed=1)
        finish(people[2], checks_failed=0)
        finish(people[3], checks_failed=2)
        assert join().turn == 3
        now[0] = 31 * 60
        statuses = ["finished", "abandoned", "finished", "failed the checks"]
        assert list(map(everyone.status, people)) == statuses
        everyone = Participants(store, lists, chosen)  # as after a restart
        assert [lists.number_of(join().turn) for _ in range(4)] == [2, 4, 1, 2]
