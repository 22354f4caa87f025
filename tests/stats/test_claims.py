"""Each result that the studies report gets the method that fits it. The cases are model-written."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from pipeline.grounding import perplexity
from pipeline.grounding.report import findings as grounding_study
from pipeline.grounding.report import page as grounding_page
from pipeline.grounding.report.chapter import of_grounding, statements
from pipeline.grounding.training import acts
from pipeline.reference.measures import listening, sensitivity
from pipeline.report.comparison import compare
from tests.helpers import close


def units(measure, values):
    return pd.DataFrame(
        {"measure": measure, "item": range(len(values)), "condition": "", "value": values}
    )


def cases(won, won_no_context=None, twins=False):
    """A table as `grounding` writes it. With `twins`, each case has a twin that is always lost."""
    bare = won if won_no_context is None else won_no_context
    names = [f"c{n}" for n in range(len(won))]
    table = pd.DataFrame(
        {"case": names, "pair": names if twins else None, "phenomenon": "repair", "condition": None}
    )
    table["ppl_wrong"] = np.where(won, 20.0, 5)
    table["ppl_wrong_no_context"] = np.where(bare, 20.0, 5)
    if twins:
        lost = table.assign(case=table["case"] + "b", ppl_wrong=5, ppl_wrong_no_context=5)
        table = pd.concat([table, lost], ignore_index=True)
    fixed = {"ppl_correct": 10.0, "ppl_correct_no_context": 10.0, "bits_per_byte_correct": 1.0}
    return table.assign(
        **fixed, logprob_correct=-np.log(10), logprob_wrong=-np.log(table["ppl_wrong"])
    )


@pytest.mark.parametrize(
    ("measure", "flips", "count", "p"),
    [
        ("grounding_won", 4, 20, 0.125),
        ("grounding_won", 3, 3, 0.25),
        ("true", 5, 30, 0.0625),
        ("context_sensitivity_sampled", 4, 20, 0.125),
    ],
)
def test_compare_gives_flips_the_exact_p(measure, flips, count, p):
    runs = {
        "a": units(measure, np.zeros(count)),
        "b": units(measure, 1.0 * (np.arange(count) < flips)),
    }
    [row] = compare(runs).to_dict("records")
    assert (row["p"], row["p_holm"], row["difference"].value) == close((p, p, flips / count), 1e-9)
    assert row["difference"].low < 0 < row["difference"].high
    assert all(row[name].low < row[name].high for name in ("run_value", "baseline_value"))


def test_compare_keeps_the_t_test_for_small_changes_in_a_probability():
    before, after = np.random.default_rng(0).normal(0.001, 0.02, (2, 48))
    [p] = compare(
        {"a": units("context_sensitivity", before), "b": units("context_sensitivity", after)}
    )["p"]
    assert p == close(scipy.stats.ttest_rel(after, before).pvalue, 1e-9)


@pytest.mark.parametrize(
    ("flips", "count", "p", "twins"), [(4, 20, 0.125, True), (3, 3, 0.25, False)]
)
def test_flips_after_training_or_with_the_context_have_the_exact_p(flips, count, p, twins):
    before, after = np.zeros(count, dtype=bool), np.arange(count) < flips
    stamp = SimpleNamespace(models={"model": {"name": "m", "revision": None}})
    tested = {
        "base": (cases(before, twins=twins), stamp),
        "reward": (cases(after, twins=twins), stamp),
    }
    study = grounding_study.Study(
        {part: {} for part in grounding_study.FILES} | {"perplexity": tested}
    )
    assert study.changes["p_holm"].item() == close(p, 1e-9)
    assert grounding_page.statements(study)["Against base"].endswith("no variant.")

    summary = perplexity.summarise(perplexity.outcomes(cases(after, before, twins)))
    adds = summary.loc["all", "context_adds"]
    assert adds.p == close(p, 1e-9) and adds.low < 0 < adds.high


@pytest.mark.parametrize(("wins", "verdict"), [(5, "not clearly above"), (6, "above")])
def test_a_run_of_wins_is_above_chance_once_a_coin_would_seldom_give_it(wins, verdict):
    assert list(statements(of_grounding(cases([True] * wins)))) == [
        f"Grounding is {verdict} chance"
    ]


def test_a_few_sampled_answers_that_differ_show_no_sensitivity():
    answers = pd.DataFrame(
        {
            "pair": pair,
            "condition": condition,
            "mentions": condition == "needed" or pair >= 5 or answer >= 1 + pair % 2,
        }
        for pair in range(20)
        for condition in ("needed", "redundant")
        for answer in range(10)
    ).assign(attribute="size", wording="plain", variant="plain/0", status="true", logprob=np.nan)
    pairs = sensitivity.effects(answers)
    # Five pairs rise, which a coin gives 1 time in 16.
    assert scipy.stats.ttest_1samp(pairs["probability"], 0).pvalue < 0.05
    assert (
        sensitivity.samples_in(answers),
        sensitivity.samples_in(answers.assign(logprob=-1.0)),
    ) == (10, None)
    total = sensitivity.summarise(pairs, 10).iloc[0]
    assert total["probability"].value == close(0.7 / 20, 1e-9)
    assert all(total[name].low < 0 < total[name].high for name in ("probability", "log_odds"))
    assert total["needed"].low < 0.9


def test_a_listener_who_is_right_in_three_scenes_is_not_certainly_right():
    answers = pd.DataFrame(
        {"scene": scene, "unit": scene, "object_id": thing, "l1": l1, "prob": 1.0 - thing}
        for scene in "abc"
        for thing, l1 in enumerate([0.75, 0.25])
    ).assign(utterance="a chair", rotation=0, l0=0.5)
    estimates = listening.summarise(answers)
    assert estimates["true"].low == close(0.025 ** (1 / 3), 1e-9)
    assert (estimates["shift"].value, estimates["shift"].p) == close((0.5, 0.25), 1e-9)


def test_an_act_that_was_missed_in_two_dialogues_has_a_wide_interval():
    turns = pd.DataFrame(
        {"dialogue": range(60), "row": 0, "act": "repair", "label": np.arange(60) < 2}
    )
    f1 = acts.f1_by_act(turns.assign(tagger=False, frequency=0.03)).loc["repair", "tagger"]
    assert (f1.value, f1.low, f1.high) == close((0, 0, 1 - 0.025**0.5), 1e-9)
