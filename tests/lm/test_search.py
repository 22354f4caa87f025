"""Searching many prompts together, handing scores to the cache, and exploring in given tokens."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm.reductions import best_choices
from tests.helpers import close
from tests.lm.families import build, counted

MESSAGES = ["Name the chair.", "Name the blue fan.", "one two three"]
WORDS = ["a", "red", "chair"]
# A token and its bias. The random models would otherwise never stop, or spell a word.
HABITS = {".": 7, " red": 7, " chair": 7, "a": 7, " a": 7}


def talkative(folder, name, cache=None):
    """A random model that mostly says a few words and stops."""
    lm = load_model(build(folder, name), cache=cache)
    backend = lm._runner.engine.backend
    logits, bias = backend.logits, torch.zeros(lm.text.vocabulary.size)
    for text, weight in HABITS.items():
        bias[list(lm.text.after_word(text))] = weight
    backend.logits = lambda *given: (rows + bias for rows in logits(*given))
    return lm


@pytest.mark.parametrize("name", ["Llama 3", "GPT-2", "Mamba", "T5"])
def test_prompts_searched_together_get_the_beams_and_scores_of_each_alone(tmp_path, name):
    together = talkative(tmp_path / "model", name, tmp_path / "cache")
    alone = talkative(tmp_path / "copy", name)
    prompts, starts = list(map(together.prompt, MESSAGES)), {"a": 20, "the": 5}
    found = together.search(prompts, starts, 4)
    assert found == [alone.search([prompt], starts, 4)[0] for prompt in prompts]

    pairs = [(x, text) for x, beams in zip(prompts, found, strict=True) for text in beams.texts]
    handed = together.score(pairs, stop=True)
    assert together.calls.reused > len(pairs) / 2
    for ours, expected in zip(handed, alone.score(pairs, stop=True), strict=True):
        assert ours.tokens == expected.tokens
        assert [*ours.token_logprobs, ours.stop_logprob] == close(
            [*expected.token_logprobs, expected.stop_logprob]
        )


@pytest.mark.parametrize("name", ["Llama 2", "Phi-3"])  # a stop of two tokens; a switch
def test_no_score_is_handed_on_that_the_search_only_approximates(tmp_path, name):
    lm = talkative(tmp_path / "model", name, tmp_path / "cache")
    prompt = lm.prompt(MESSAGES[0])
    [beams] = lm.search([prompt], {"a": 6}, 4)
    lm.score([(prompt, text) for text in beams.texts], stop=True)
    assert beams.texts and lm.calls.reused == 0


def test_a_beam_in_other_tokens_than_the_tokenizers_hands_on_no_score(tmp_path, monkeypatch):
    for text in (" red", " chair", "a", " a"):
        monkeypatch.delitem(HABITS, text)
    for letter in "nd":
        monkeypatch.setitem(HABITS, letter, 7)
    lm = talkative(tmp_path / "model", "Llama 3", tmp_path / "cache")
    alone = talkative(tmp_path / "copy", "Llama 3")
    prompt = lm.prompt(MESSAGES[0])
    [beams] = lm.search([prompt], {"a": 40}, 3)
    pairs = [(prompt, text) for text in beams.texts]
    assert [x.logprob for x in lm.score(pairs, stop=True)] == close(
        [x.logprob for x in alone.score(pairs)]
    )
    assert 0 < lm.calls.reused < len(pairs)


def test_the_beams_of_several_prompts_share_their_passes(tmp_path):
    lm = load_model(build(tmp_path, "Llama 3"))
    sizes = counted(lm)
    lm.search(list(map(lm.prompt, MESSAGES)), {"a": 5}, 4)
    assert len(sizes) == 1 + 4 and 2 * 5 < max(sizes[1:]) <= 3 * 5  # the prompts, then each step


@given(st.integers(0, 99), st.integers(1, 9), st.integers(5, 3000))
def test_the_likeliest_tokens_are_those_of_a_full_sort(seed, count, size):
    logprobs = torch.randn(3, size, generator=torch.Generator().manual_seed(seed)).log_softmax(-1)
    choices = best_choices((0, 1), count)(logprobs.clone(), ())
    for row, (stop, values, tokens) in zip(logprobs, choices, strict=True):
        expected = (row[2:].argsort(descending=True) + 2).tolist()[:count]
        assert tokens[: len(expected)] == expected
        assert [stop, *values[:1]] == close([row[:2].logsumexp(0).item(), row[expected[0]].item()])


@pytest.mark.parametrize("name", ["Llama 3", "Llama 2", "T5"])
def test_exploring_reaches_what_listing_every_sequence_reaches(tmp_path, name):
    lm, floor = talkative(tmp_path, name), 2e-3
    prompt = lm.prompt(MESSAGES[0])
    [(reached, left_out)] = lm.explore([(prompt, ["a red chair a", "red", "chair"])], floor)
    texts = [" ".join(words) for size in (1, 2, 3, 4) for words in product(WORDS, repeat=size)]
    [listed] = lm.score_likely([(prompt, texts)], floor)
    expected = {x: y for x, y in zip(texts, listed.logprobs, strict=True) if y > -math.inf}
    assert len(expected) > 3
    assert {text: reached[text] for text in texts if text in reached} == close(expected)
    missed = lm.score([(prompt, text) for text in texts if text not in reached], stop=True)
    assert 0 < sum(math.exp(score.logprob_ended) for score in missed) <= left_out < 1
    with pytest.raises(UserError, match="would not end"):
        lm.explore([(prompt, WORDS)], 0)


def test_a_model_that_holds_a_state_for_each_beam_searches_one_prompt_at_a_time(tmp_path):
    lm = load_model(build(tmp_path, "LFM2"))
    lm.search(list(map(lm.prompt, MESSAGES)), {"a": 5}, 3)
    assert 0 < len(lm._runner.engine.backend.brancher._tips) <= 5
