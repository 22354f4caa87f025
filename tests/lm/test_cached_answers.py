"""The first scorer version's cached answers are served only where they were right.

Each answer also says what made it.
"""

import hashlib
import json

import pytest

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Question, source
from tests.helpers import close
from tests.lm.adapters import save_adapter
from tests.lm.families import build
from tests.lm.test_gguf import convert

PLANTED = -123.0  # no model gives it, so a score with this value came from the old entry


def sha(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def plant(lm, kind, request, answer):
    """Store an answer under the key that format version 1 gave it."""
    key = sha([sha([1, [lm.spec.backend, lm.source.revision, lm.spec.dtype]]), kind, request])
    lm.calls.cache.put({key: answer})
    return key


def is_served(lm, pair, stop=False):
    key = plant(lm, "score with stop" if stop else "score", pair, [["x"], [PLANTED] * (1 + stop)])
    served = lm.score([pair], stop=stop)[0].logprob == PLANTED
    assert key in lm.calls.cache.get([key])  # nothing is deleted
    return served


@pytest.mark.parametrize(
    ("name", "dtype", "pair", "stop", "served"),
    [
        ("Llama 2", "float32", ("the red", " chair"), False, True),
        ("Llama 2", "float32", ("", "red chair"), False, False),
        (
            "Llama 2",
            "float32",
            ("the red", " chair"),
            True,
            False,
        ),  # its vocabulary has the ideographic full stop
        ("Llama 3", "bfloat16", ("the red", " chair"), False, True),
        (
            "Mixtral",
            "float32",
            ("<|user|>\na</s>\n<|assistant|>\n", "red"),
            False,
            False,
        ),  # it added a start token
        (
            "Qwen 2",
            "float32",
            ("<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n", "a red"),
            False,
            True,
        ),
        (
            "Qwen 2",
            "float32",
            ("<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>a"),
            False,
            False,
        ),
        ("Phi-3", "float32", ("the red", " chair"), False, False),
        ("RecurrentGemma", "bfloat16", ("the red", " chair"), False, False),
        ("T5", "float32", ("the red", "chair"), False, True),
        ("BART", "float32", ("the red", "chair"), False, False),
    ],
)
def test_an_old_score_is_served_only_if_it_was_right(tmp_path, name, dtype, pair, stop, served):
    lm = load_model(build(tmp_path / "model", name), cache=tmp_path / "cache", dtype=dtype)
    assert is_served(lm, pair, stop) == served
    assert ("engine" in vars(lm._runner)) != served


def test_an_old_score_of_a_model_that_is_now_refused_is_not_served(tmp_path):
    with pytest.raises(UserError, match="sees later tokens"):
        is_served(
            load_model(build(tmp_path / "model", "BERT"), cache=tmp_path / "cache"),
            ("the red", " chair"),
        )


@pytest.mark.filterwarnings("ignore::UserWarning")  # peft's, on tied layers
@pytest.mark.parametrize(
    ("layer", "copies", "served"),
    [
        ("q_proj", None, True),
        ("lm_head", None, False),
        ("embed_tokens", None, False),
        ("q_proj", [[0, 2], [1, 2]], False),
    ],
)
@pytest.mark.extra
def test_old_scores_of_an_adapter(tmp_path, layer, copies, served):
    import peft

    base = build(tmp_path / "base", "Llama 3", tie_word_embeddings=True)
    adapter = save_adapter(
        base,
        tmp_path / "adapter",
        peft.LoraConfig(target_modules=[layer], layer_replication=copies),
    )
    assert (
        is_served(load_model(base, adapter=adapter, cache=tmp_path / "cache"), ("the", " chair"))
        == served
    )


@pytest.mark.parametrize(("name", "served"), [("Llama 3", True), ("Gemma 3", False)])
@pytest.mark.extra
def test_old_scores_of_a_gguf_file(tmp_path, name, served):
    assert (
        is_served(load_model(convert(tmp_path, name), cache=tmp_path / "cache"), ("the", " chair"))
        == served
    )


@pytest.mark.parametrize(("name", "served"), [("Qwen 2", True), ("Gemma 3", False)])
def test_an_old_written_answer_is_served_only_if_it_ended_where_it_should(tmp_path, name, served):
    lm = load_model(build(tmp_path / "model", name), cache=tmp_path / "cache")
    plant(lm, "generate", [lm.prompt("Name it."), 0, 3, 0.0], "planted")
    assert (lm.generate([Question("Name it.")], 3) == ["planted"]) == served


def test_each_answer_keeps_the_versions_that_made_it(tmp_path, monkeypatch):
    folder = build(tmp_path / "model", "Llama 3")
    pairs = [("the", " red"), ("the", " blue"), ("the", " grey")]
    monkeypatch.setattr(source, "_version", lambda _: "1.0")
    before = load_model(folder, cache=tmp_path / "cache")
    [first] = before.score(pairs[:1])
    plant(before, "score", pairs[1], [["x"], [PLANTED]])
    monkeypatch.setattr(source, "_version", lambda _: "2.0")
    after = load_model(folder, cache=tmp_path / "cache")
    assert [score.logprob for score in after.score(pairs)[:2]] == close([first.logprob, PLANTED])
    assert after.calls.made_by == {
        "transformers 1.0, torch 1.0": 1,
        "versions that were not recorded": 1,
        "transformers 2.0, torch 2.0": 1,
    }


@pytest.mark.slow
def test_a_run_says_which_versions_made_its_scores(pragmeter, tmp_path, monkeypatch):
    arguments = [
        "model=hf",
        f"model.name={build(tmp_path / 'model', 'Llama 3')}",
        "cases.path=cases.csv",
    ]
    rows = [
        "phenomenon,context,correct,wrong",
        "repair,A: one B:,red,blue",
        "repair,A: two B:,fan,desk",
    ]
    for version, count in [("1.0", 1), ("2.0", 2)]:
        monkeypatch.setattr(source, "_version", lambda _, version=version: version)
        (tmp_path / "cases.csv").write_text("\n".join(rows[: count + 1]))
        printed = pragmeter(*arguments, "stages=[grounding,correlate]")
    assert "made with transformers 1.0, torch 1.0. Installed now: transformers 2.0" in printed
    made_by = json.loads((tmp_path / "outputs/run.json").read_text())["made_by"]
    # Each case has two responses, with its context and without.
    assert made_by == {
        "grounding": {"transformers 1.0, torch 1.0": 4, "transformers 2.0, torch 2.0": 4}
    }


def test_weights_replaced_before_they_load_leave_nothing_under_the_old_hash(tmp_path):
    folder, pair = build(tmp_path / "model", "Llama 3"), ("the", " chair")
    opened = load_model(folder, cache=tmp_path / "cache")
    build(folder, "Llama 3", initializer_range=0.5)
    [replaced] = opened.score([pair])
    [restored] = load_model(build(folder, "Llama 3"), cache=tmp_path / "cache").score([pair])
    assert (
        restored.logprob == close(load_model(folder).score([pair])[0].logprob) != replaced.logprob
    )
