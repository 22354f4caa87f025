"""Every kind of model matches a plain forward pass, by tree or by fallback."""

import logging
from functools import cache

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, BartConfig

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, Question, open_model
from tests.helpers import GPT2, T5, close, plain_logprobs, save_tiny

WINDOW = 12
SHORT = "one two three"
LONG = " ".join(f"word {n}" for n in range(15))
ANSWERS = [" red chair", " red fan facing to the left", " a large, grey desk", " red"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("gpt2", {}),
        ("gemma2", {"sliding_window": WINDOW}),
        ("gemma3_text", {"sliding_window": WINDOW}),
        ("mistral", {"sliding_window": WINDOW}),
        (
            "gpt_neo",
            {"window_size": WINDOW, "attention_types": [[["global", "local"], 1]], "num_layers": 2},
        ),
        ("bloom", {}),
        ("mamba", {}),
    ],
)
def test_causal_models(tmp_path, caplog, monkeypatch, kind, options):
    monkeypatch.setattr(logging.getLogger("pipeline"), "propagate", True)
    lm = load_model(save_tiny(tmp_path, kind, **options))
    for prompt in (SHORT, LONG, SHORT):
        for answer, score in zip(
            ANSWERS, lm.score([(prompt, answer) for answer in ANSWERS]), strict=True
        ):
            assert score.token_logprobs == close(plain_logprobs(tmp_path, prompt, answer))
    assert "plain batches" not in caplog.text


@cache
def plain_seq2seq(name):
    return AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name).eval()


def seq2seq_logprobs(name, prompt, ids):
    tokenizer, model = plain_seq2seq(name)
    with torch.no_grad():
        out = model(**tokenizer(prompt, return_tensors="pt"), labels=torch.tensor([ids]))
    return out.logits[0].log_softmax(-1)[range(len(ids)), ids].tolist(), out.loss.item()


@pytest.mark.slow
def test_the_decoders_start_token_is_unscored():
    ended, bare = load_model(T5).score(
        [("Name a thing.", "red chair</s>"), ("Name a thing.", "red chair")]
    )
    logprobs, loss = seq2seq_logprobs(T5, "Name a thing.", plain_seq2seq(T5)[0].encode("red chair"))
    assert ended.logprob == close(-3 * loss)
    assert bare.token_logprobs == close(logprobs[:2])


@pytest.mark.parametrize("family", ["t5", "bart"])
@pytest.mark.slow
def test_a_prompt_is_encoded_once_for_all_its_candidates(tmp_path, family):
    name = T5
    if family == "bart":
        name, tokenizer = tmp_path, AutoTokenizer.from_pretrained(GPT2)
        config = BartConfig(
            vocab_size=len(tokenizer), d_model=32, encoder_layers=1, decoder_layers=1, init_std=0.2
        )
        AutoModelForSeq2SeqLM.from_config(config).save_pretrained(name)
        tokenizer.save_pretrained(name)
    lm = open_model(ModelSpec(name=str(name)), Compute(pass_tokens=56), None)
    backend, encodings = lm._runner.engine.backend, []
    backend.model.get_encoder().register_forward_hook(lambda *_: encodings.append(1))
    pairs = [(prompt, answer.strip()) for prompt in (SHORT, LONG) for answer in ANSWERS]
    scores = lm.score(pairs)
    assert (len(encodings), backend.takes_tree) == (2, family == "t5")
    for (prompt, answer), score in list(zip(pairs, scores, strict=True))[1::2]:
        ids = plain_seq2seq(name)[0].encode(answer, add_special_tokens=False)
        assert score.token_logprobs == close(seq2seq_logprobs(name, prompt, ids)[0])


@pytest.mark.slow
def test_an_encoders_limit_is_kept():
    with pytest.raises(UserError, match="600 tokens long"):
        load_model(T5).score([("chair " * 600, "red")])


def test_an_encoder_decoders_one_token_answers_are_the_same_alone_and_together(tiny_t5):
    prompts = ["one", "two", "a much longer prompt, beside which the others are padded"]
    pairs = [(prompt, "the") for prompt in prompts]
    together = load_model(tiny_t5).score(pairs)
    assert [len(score.tokens) for score in together] == [1] * 3
    alone = [load_model(tiny_t5).score([pair])[0].logprob for pair in pairs]
    assert [score.logprob for score in together] == pytest.approx(alone, abs=1e-4)


def test_an_encoder_decoder_encodes_each_prompt_once_while_it_writes(tiny_t5):
    lm, encoded = load_model(tiny_t5), []
    lm._runner.engine.backend.model.get_encoder().register_forward_hook(
        lambda _, __, output: encoded.extend(output.last_hidden_state)  # a row for each prompt
    )
    assert all(lm.generate([Question("one"), Question("two")], max_tokens=4))
    assert len(encoded) == 2
