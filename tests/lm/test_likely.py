"""Pruned scoring gives the scores of a plain pass, and computes no token twice."""

import json
import math
import sqlite3
import zlib
from contextlib import closing
from itertools import product

import numpy as np
import pytest
import torch

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, Likely, ModelSpec, Question, open_model
from tests.helpers import close
from tests.lm.families import WINDOW, Reference, build, counted
from tests.lm.gguf_files import write_gguf

MESSAGES = ["Name the chair.", "Name the blue fan."]
ANSWERS = [
    " ".join(filter(None, x))
    for x in product(["a", "the"], ["", "red", "small green"], ["", "chair", "fan"])
]
EXAMPLES = (("user", "one two three " * 20), ("assistant", "a red chair"))


def plain_scores(plain, message, answer, stops):
    """An answer's tokens, and the log-probabilities of each prefix and of the ended answer."""
    if plain.model.config.is_encoder_decoder:
        tail, after = plain.tokenizer.encode(answer, add_special_tokens=False), []
        prompt = torch.tensor([plain.tokenizer.encode(f"{message}\nAnswer:")])
        rows = (
            plain.model(input_ids=prompt, labels=torch.tensor([[*tail, 0]]))
            .logits[0]
            .detach()
            .log_softmax(-1)
        )
    else:
        head, tail, after = plain.turn(message, answer)
        after = after if after and after[0] not in stops else []  # Llama 2's space and end token
        rows = plain.rows(head + tail + after[:-1])[len(head) - 1 :]
    prefixes = rows[range(len(tail)), tail].cumsum(0).tolist()
    stop = rows[len(tail), list(stops)].logsumexp(0).item()
    if after:
        stop = np.logaddexp(stop, rows[range(len(tail), len(rows)), after].sum().item())
    return tail, prefixes, prefixes[-1] + stop


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("llama"), "Llama 3")


@pytest.mark.parametrize("name", ["Llama 2", "Qwen 3", "BLOOM", "T5"])
def test_scores_and_what_is_left_out_match_a_plain_pass(tmp_path, name):
    lm = open_model(ModelSpec(name=str(build(tmp_path, name))), Compute(pass_tokens=16), None)
    plain = Reference(tmp_path)
    expected = [
        [plain_scores(plain, message, answer, lm.text.stops) for answer in ANSWERS]
        for message in MESSAGES
    ]
    requests = [(lm.prompt(message), ANSWERS) for message in MESSAGES]
    middling = np.median([prefixes[-1] for _, prefixes, _ in expected[0]])
    for least in (-math.inf, middling, 0.0):
        for likely, rows in zip(lm.score_likely(requests, math.exp(least)), expected, strict=True):
            assert likely.logprobs == close(
                [x if prefixes[-1] >= least else -math.inf for _, prefixes, x in rows]
            )
            pruned = {
                tuple(tail[: n + 1]): logprob
                for tail, prefixes, _ in rows
                for n, logprob in enumerate(prefixes)
                if logprob < least <= [0.0, *prefixes][n]
            }
            assert likely.left_out == pytest.approx(sum(map(math.exp, pruned.values())), rel=1e-3)


def test_continuations_on_both_sides_of_longropes_switch(tmp_path):
    lm, plain = load_model(build(tmp_path, "Phi-3")), Reference(tmp_path)
    texts = ["one " * n + "two" for n in range(WINDOW + 1)]
    crossed = next(text for text in texts if len(plain.turn(text, "a")[0]) >= WINDOW - 2)
    messages = [texts[0], crossed, texts[-1]]
    for message, likely in zip(
        messages, lm.score_likely([(lm.prompt(x), ANSWERS) for x in messages], 0), strict=True
    ):
        assert likely.logprobs == close(
            [plain_scores(plain, message, x, lm.text.stops)[2] for x in ANSWERS]
        )


@pytest.mark.extra
def test_llama_cpp_matches_a_plain_pass(tmp_path):
    folder = build(tmp_path / "model", "Llama 3", {"kind": "bytes", "bos": "<s>", "frame": "$A"})
    lm, plain = load_model(write_gguf(folder, tmp_path / "model.gguf")), Reference(folder)
    for message, likely in zip(
        MESSAGES, lm.score_likely([(lm.prompt(x), ANSWERS) for x in MESSAGES], 0), strict=True
    ):
        assert likely.logprobs == close(
            [plain_scores(plain, message, x, lm.text.stops)[2] for x in ANSWERS], 0.01
        )


def test_odd_requests_agree_with_score(folder):
    lm, odd = load_model(folder), ["", "a", "a", "a <|eot_id|>", " red"]
    prompts = [
        lm.prompt("Name it."),
        lm.prompt("Name it.", prefill="a"),
        lm.prompt("Name it.", prefill="a "),
        "the。",
    ]
    *found, empty = lm.score_likely([*((prompt, odd) for prompt in prompts), ("the", [])], 0)
    for prompt, likely in zip(prompts, found, strict=True):
        assert likely.logprobs == close(
            [x.logprob_ended for x in lm.score([(prompt, x) for x in odd], stop=True)]
        )
    assert [empty] == lm.score_likely([("the", [])], 0.5) == [Likely([], 0.0)]


@pytest.mark.parametrize("call", ["score_likely", "score", "search", "generate"])
def test_a_shared_prefix_is_computed_once_over_many_batches(folder, call, either_pass):
    lm = open_model(ModelSpec(name=str(folder)), Compute(pass_tokens=16), None)
    questions = [Question(f"{n} Name the chair.", earlier=EXAMPLES) for n in range(10, 30)]
    turns = [
        [{"role": role, "content": text} for role, text in (*x.earlier, ("user", x.text))]
        for x in questions
    ]
    prompts, sizes = list(map(lm.prompt, turns)), counted(lm)
    # `score` computes the start of an answer again where a batch ends between two answers.
    work, after_prompt = {
        "score_likely": (lambda: lm.score_likely([(x, ["a red", "a fan"]) for x in prompts], 0), 3),
        "score": (
            lambda: lm.score(
                [(x, answer) for x in prompts for answer in ("a red", "a fan")], stop=True
            ),
            4,
        ),
        "search": (lambda: lm.search(prompts, {"a": 1}, 2), 2),
        "generate": (lambda: lm.generate(questions, 2), 1),
    }[call]
    work()
    heads = [lm.text.split(prompt, "")[0] for prompt in prompts]
    distinct = len({head[: n + 1] for head in heads for n in range(len(head))})
    assert distinct < sum(sizes) <= distinct + len(prompts) * after_prompt


def test_a_pruned_node_is_never_computed(folder):
    lm = load_model(folder)
    prompt, sizes = lm.prompt(MESSAGES[0]), counted(lm)
    lm.score_likely([(prompt, ANSWERS)], 1)
    assert sizes == [len(lm.text.split(prompt, "")[0])]


def test_answers_are_cached_by_request_as_valid_json(folder, tmp_path):
    requests = [(message, [f" {answer}" for answer in ANSWERS]) for message in MESSAGES]
    [first] = load_model(folder, cache=tmp_path).score_likely(requests[:1], 1e-6)
    lm = load_model(folder, cache=tmp_path)
    assert lm.score_likely(requests, 1e-6)[0] == first
    assert -math.inf == min(first.logprobs) < max(first.logprobs)
    assert (lm.calls.reused, lm.calls.computed) == (1, 1)
    with closing(sqlite3.connect(lm.calls.cache.path)) as db:
        for (value,) in db.execute("SELECT value FROM calls"):
            json.loads(zlib.decompress(value), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("requests", "floor"),
    [([("a", "b")], 0), (["ab"], 0), ([("a", [1])], 0), ([], -9.0), ([], math.nan), ([], None)],
)
def test_bad_requests_are_refused(folder, requests, floor):
    with pytest.raises(UserError, match=r"score_likely takes|The floor"):
        load_model(folder).score_likely(requests, floor)
