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
from tests.helpers import read_yaml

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
            options=[Option("yes", is_right=group == 0), Option("no"), Option("perhaps")],
        )
        for group, size in enumerate(sizes)
        for version in range(size)
    ]
    return Task("", "", [], "", {}, trials=trials, practice=[Trial("write", "warm-up")])


@given(st.lists(st.integers(1, 5), min_size=1, max_size=12), st.none() | st.integers(1, 12))
def test_no_list_repeats_a_group_and_all_lists_together_are_balanced(sizes, most):
    lists = Lists(task_of(sizes), settings(trials=most), 0)
    given_out = [lists.trials_of(number + 1) for number in range(lists.count)]
    for trials in given_out:
        assert len({trial.group for trial in trials}) == len(trials) <= (most or len(sizes))
    assert max(map(len, given_out)) - min(map(len, given_out)) <= 1
    uses = Counter(trial.name for trials in given_out for trial in trials)
    totals = set()
    for group, size in enumerate(sizes):
        [each] = {uses[f"{group}-{version}"] for version in range(size)}
        totals.add(each * size)
    assert len(totals) == 1 and 0 not in totals


def test_each_list_has_each_condition_equally_often():
    lists = Lists(task_of([3] * 12), settings(trials=6), 0)
    assert lists.count == 6
    for number in range(1, 7):
        assert Counter(trial.name[-1] for trial in lists.trials_of(number)) == dict.fromkeys(
            "012", 2
        )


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
        assert [person.list_number for person in people] == [1, 2, 3, 4]
        assert join(is_test=True).list_number == 1  # and takes no person's list
        finish(people[0], checks_failed=1)
        finish(people[2], checks_failed=0)
        finish(people[3], checks_failed=2)
        assert join().list_number == 4
        now[0] = 31 * 60
        statuses = ["finished", "abandoned", "finished", "failed the checks"]
        assert list(map(everyone.status, people)) == statuses
        everyone = Participants(store, lists, chosen)  # as after a restart
        assert [join().list_number for _ in range(4)] == [2, 4, 1, 2]
