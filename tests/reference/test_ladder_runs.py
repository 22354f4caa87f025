"""Conversations, sums over forms and the ladder, on real models and through the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from pipeline import load_model
from pipeline.reference.ladder import speakers
from pipeline.reference.speaking.forms import FormBook
from pipeline.reference.speaking.games import games_of
from pipeline.reference.speaking.sums import sum_over_forms
from tests.helpers import (
    FURNITURE,
    PROMPTS,
    ROOT,
    SMOL,
    close,
    plain_logprobs,
    plain_model,
    scene_of,
)
from tests.reference import ladders
from tests.reference.ladders import CONVERSATIONS

FEW = ["ladder.rungs=[three]", "ladder.pairs=2", "ladder.samples=1"]


@pytest.mark.slow
def test_the_sums_are_those_of_scoring_every_form_but_for_what_is_left_out(smol):
    scene = scene_of("red chair", "blue chair")
    [game] = CONVERSATIONS.attach(games_of([scene], ["pictures"], 1, 0)[:1], FURNITURE, 0)
    [summed] = sum_over_forms(smol, [game], PROMPTS, FURNITURE)
    forms = FormBook(FURNITURE).meanings(scene.things)
    scores = smol.score([(game.prompt(smol, PROMPTS), form) for form in forms], stop=True)
    exact = (
        pd.Series([np.exp(x.logprob_ended) for x in scores])
        .groupby(list(forms.values()))
        .sum()
        .to_dict()
    )
    lacking = np.array([exact[said] - np.exp(logprob) for said, logprob in summed.logprobs.items()])
    assert lacking.min() > -1e-4
    assert lacking.sum() <= summed.left_out + 1e-4 < 0.02
    assert summed.coverage > 0.5

    question = game.question(smol, PROMPTS)
    turns = [
        {"role": role, "content": text}
        for role, text in [*question.earlier, ("user", question.text)]
    ]
    opened = plain_model(SMOL)[0].apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True
    )
    expected = plain_logprobs(SMOL, opened + "I would like the picture of", " a red chair")
    assert scores[list(forms).index("a red chair")].token_logprobs == close(expected)


def test_reranking_weighs_each_description_by_the_listeners_success(monkeypatch):
    [trial] = [x for x in ladders.trials(rungs=["three"], pairs=2) if x.contrast.matched][:1]
    own = {name: frozenset([(name, value)]) for name, value in trial.game.target.features}
    needed = next(name for name, at in trial.contrast.needed_in.items() if at == 0)
    logprobs = {
        own["type"] | own[needed]: np.log(0.2),
        own["type"]: np.log(0.6),
    }  # the second fits two objects
    monkeypatch.setattr(speakers, "sum_over_forms", lambda *_: [speakers.Summed(logprobs, "", 0)])
    rows = pd.DataFrame(speakers.scored(None, [trial], FURNITURE, PROMPTS, ladders.SETTINGS)).query(
        "needed"
    )
    assert dict(zip(rows["speaker"], rows["mentioned"], strict=True)) == close(
        {"model": 0.25, "reranked": 0.2 / (0.2 + 0.6 / 2**5)}, 1e-9
    )


def climb_with_the_model_as_listener(pragmeter, *model):
    """Run the ladder, check what any model must give, and return the metrics of the ladder."""
    short = [
        "conversations.wordings.pictures.examples=3",
        "ladder.examples=2",
        "ladder.listener=model",
    ]
    printed = pragmeter("stages=[ladder,correlate]", *FEW, *short, *model)
    table = pd.read_parquet("outputs/ladder.parquet")
    metrics = json.loads(Path("outputs/metrics.json").read_text())
    assert set(table["speaker"]) == {
        "model",
        "reranked",
        "sampled",
        "need_only",
        "word_counting",
        "literal",
    }
    assert table.query("speaker == 'reranked'")["mentioned"].between(0, 1).all()
    assert metrics["ladder"]["people"] == 0.756
    assert "* By default, " in printed and Path("outputs/tables/ladder_free.csv").exists()
    assert "context_sensitivity_taught_three" in set(
        pd.read_parquet("outputs/units.parquet")["measure"]
    )
    return metrics["ladder"]


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.slow
def test_the_model_may_be_its_own_listener(pragmeter):
    copycat = ["model=copycat", f"plugins={ROOT / 'examples/add_a_backend.py'}"]
    ladder = climb_with_the_model_as_listener(pragmeter, *copycat)
    assert 0 < ladder["default"]["three"]["coverage"] < 0.5


@pytest.mark.full
def test_a_real_model_is_measured_with_most_of_its_probability(pragmeter):
    assert climb_with_the_model_as_listener(pragmeter)["default"]["three"]["coverage"] > 0.5


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.extra
def test_a_model_that_says_none_of_the_candidates_is_inconclusive(pragmeter, small, tiny):
    stages = (
        "stages=[parse,utterances,score_llm,score_rsa,sensitivity,ladder,calibration,correlate]"
    )
    arguments = [x for x in small if x != "conversations=none"]
    pragmeter(stages, *arguments, *FEW, "calibration.pairs=4", "model=hf", f"model.name={tiny}")
    metrics = json.loads(Path("outputs/metrics.json").read_text())
    assert [metrics["ladder"][question]["reason"] for question in ("default", "taught")] == [
        "coverage"
    ] * 2
    assert metrics["profile"]["context_sensitivity_log_odds"]["value"] is not None
    assert set(metrics["calibration"]) == {"need_only_adapter", "need_blind_adapter"}
    assert "The calibration does not tell" in Path("outputs/report.html").read_text()


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.slow
def test_the_ladder_goes_with_sampled_sensitivity_and_is_left_out_once_stale(
    pragmeter, small, tiny
):
    arguments = [
        *(x for x in small if x != "conversations=none"),
        *FEW,
        "model=hf",
        f"model.name={tiny}",
    ]
    arguments += [
        "sensitivity.mode=sample",
        "sensitivity.samples=1",
        "conversations.wordings.pictures.examples=0",
    ]
    pragmeter("stages=[sensitivity,ladder,correlate]", *arguments)
    assert "six objects, word-matched" in set(pd.read_csv("outputs/tables/ladder.csv")["scenes"])
    printed = pragmeter("stages=[sensitivity,correlate]", *arguments, "ladder.pairs=3")
    assert "Warning: The report leaves a table out" in printed
    assert "ladder.parquet is stale" in printed


def test_a_short_context_keeps_the_examples_that_fit(tiny_t5):
    lm, scene = load_model(tiny_t5), scene_of("large red chair left", "small blue fan back")
    [game] = CONVERSATIONS.attach(games_of([scene], ["pictures"], 1, 0)[:1], FURNITURE, 0)
    kept = (len(game.question(lm, PROMPTS).earlier) - 1) // 2
    assert 0 < kept < len(game.conversation.examples)
    assert lm.fits(game.prompt(lm, PROMPTS), game.target.description, 1)


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.extra
def test_a_chat_server_gets_the_turns_and_is_measured_by_its_answers(pragmeter, mock):
    mock.script += [(200, "I would like the chair, or the sofa, desk or fan")] * 16
    printed = pragmeter(
        "stages=[ladder,correlate]", *FEW, "model=api", f"model.url={mock.url}", "model.name=m"
    )
    assert len(mock.requests) == 16 and "* After examples" in printed
    assert [turn["role"] for turn in mock.requests[0]["messages"]] == [
        "system",
        *["user", "assistant"] * 6,
        "user",
    ]
    assert (
        not pd.read_parquet("outputs/ladder.parquet")
        .query("speaker == 'sampled'")["mentioned"]
        .any()
    )


def test_a_users_own_wording_is_not_replaced_by_a_conversation(pragmeter, tiny):
    check = ["stages=check", "model=hf", f"model.name={tiny}"]
    assert "I would like the picture of" in pragmeter(*check)
    prompts = yaml.safe_load((ROOT / "conf/prompt/default.yaml").read_text())
    prompts["speaker"] = {
        "plain": "Beschreibe {target}:\n{objects}",
        "partner": "Mine: {objects} {target}",
    }
    Path("conf/prompt").mkdir(parents=True)
    Path("conf/prompt/mine.yaml").write_text(yaml.safe_dump(prompts))
    assert "Beschreibe" in pragmeter(*check, "prompt=mine")
    assert "Mine: " in pragmeter(*check, "prompt=mine", "utterances.wordings=[partner]")


@pytest.mark.full
def test_the_calibration_tells_its_two_adapters_apart(pragmeter):
    pragmeter("+experiment=calibration", "compute.threads=2")
    found = json.loads(Path("runs/calibration/metrics.json").read_text())["calibration"]
    follows, ignores = (
        found[name]["three"]["sensitivity"] for name in ("need_only_adapter", "need_blind_adapter")
    )
    assert follows["value"] >= 0.5 and follows["low"] > 0 and ignores["low"] < 0 < ignores["high"]


@pytest.mark.parametrize(
    ("settings", "beams"),
    [
        ([], 12 + 4),
        (["conversations=none"], 60 + 20),
        (["+experiment=thesis", "rsa.meanings=[rule]"], 60 + 20),
        (["utterances.wordings=[pictures,plain]"], 60 + 20),
        (["utterances.beams.a=60"], 60 + 4),
    ],
)
def test_auto_widths_are_narrow_only_in_a_conversation(pragmeter, tiny, settings, beams):
    printed = pragmeter("stages=check", "model=hf", f"model.name={tiny}", *settings)
    assert f"searches of {beams} beams" in printed
