"""The tokens scored are those that the model expects."""

import json
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer
from transformers.utils import chat_template_utils

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Question
from tests.helpers import SMOL, T5, close
from tests.lm.families import BOS, FAMILIES, Reference, build, chatml, turns

MESSAGE, ANSWER = "Name the chair.", "a red chair"


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def tokens_of(lm, message=MESSAGE, answer=ANSWER):
    return tuple(map(list, lm.text.split(lm.prompt(message), answer)))


def stop_mass(plain, ids, ends, marks=".\n。"):
    """The log-probability that a full stop, a line break or one of `ends` follows."""
    row = plain.rows(ids)[-1]
    texts = [plain.tokenizer.decode([token]) for token in range(len(row))]
    stops = [
        n for n, text in enumerate(texts) if text in ends or {*re.split(r"\w", text)[0]} & {*marks}
    ]
    return row[stops].logsumexp(0).item()


def teach(folder, *texts):
    """Train a tiny model until it says these texts."""
    plain = Reference(folder)
    optimiser = torch.optim.Adam(plain.model.parameters(), 0.02)
    for step in range(60):
        ids = torch.tensor(
            [plain.tokenizer.encode(texts[step % len(texts)], add_special_tokens=False)]
        )
        plain.model(input_ids=ids, labels=ids).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    plain.model.save_pretrained(folder)
    return plain


@pytest.mark.parametrize(
    ("name", "tokenizer", "before", "first"),
    [
        ("Llama 2", {}, "]", "▁a"),
        ("Mistral", {}, "[/INST]", "▁a"),
        ("Phi-3", {}, "<|assistant|>", "▁a"),  # its line break is swallowed, and a new text begins
        ("gpt-oss", {}, "<|message|>", "a"),
        ("Qwen 3", {}, "ĊĊ", "a"),
        (
            "Qwen 3",
            {"kind": "bytes"},
            "Ċ",
            "a",
        ),  # two line breaks are one token only at the end of a text
        (
            "Qwen 3",
            {"template": chatml(in_cue="<think>\n")},
            "Ċ",
            "a",
        ),  # only the generation prompt thinks
        (
            "Mistral",
            {"kind": "legacy pieces", "template": turns("[INST]{}[/INST]", "{}</s>", "")},
            "[/INST]",
            "▁a",
        ),
        (
            "Llama 2",
            {"template": turns("USER: {} ", "ASSISTANT: {}</s>", "ASSISTANT:", BOS)},
            ":",
            "▁a",
        ),
        (
            "Llama 2",
            {"kind": "one-line pieces", "template": turns("Q:\n{}\n", "A:\n{}</s>", "A:\n")},
            ":",
            "▁a",
        ),
    ],
)
def test_an_answer_has_the_tokens_of_a_whole_assistant_turn(
    tmp_path, name, tokenizer, before, first
):
    plain, lm = Reference(build(tmp_path, name, tokenizer)), load_model(tmp_path)
    head, tail, _ = plain.turn(MESSAGE, ANSWER)
    assert tokens_of(lm) == (head, tail)
    assert plain.tokenizer.convert_ids_to_tokens([head[-1], tail[0]]) == [before, first]
    assert lm.score([(lm.prompt(MESSAGE), ANSWER)])[0].logprob == close(plain.logprob(head, tail))


@pytest.mark.parametrize(
    "name", [name for name, x in FAMILIES.items() if "template" in x.tokenizer]
)
def test_any_exchange_has_the_tokens_of_its_template(tmp_path, name):
    plain, lm = Reference(build(tmp_path, name), model=torch.nn.Identity()), load_model(tmp_path)
    words = st.lists(
        st.sampled_from("a red chair, the sofa's x_y [c] Today".split()), min_size=1
    ).map(" ".join)

    @settings(max_examples=15)
    @given(words, words)
    def check(message, answer):
        head, tail, _ = plain.turn(message, f"red {answer} fan")
        assert tokens_of(lm, message, f"red {answer} fan") == (head, tail)

    check()


@pytest.mark.parametrize(
    "clock",
    [
        "{{ strftime_now('%d %B %Y') }}",
        "{% set form = '%-d %B %Y' %}"
        "{% if strftime_now is defined %}{{ '0' + strftime_now(form) }}{% endif %}",
    ],
)
def test_a_template_that_prints_the_date_gives_the_same_prompt_every_day(
    tmp_path, monkeypatch, clock
):
    build(tmp_path, "Qwen 2", {"template": chatml(first=f"\nToday is {clock}.\n")})
    prompts = set()
    for day in (datetime(2031, 5, 6), datetime(2031, 5, 7)):
        frozen = type("Frozen", (datetime,), {"now": classmethod(lambda _, day=day: day)})
        monkeypatch.setattr(chat_template_utils, "datetime", frozen)
        prompts.add(load_model(tmp_path).prompt("a"))
    assert prompts == {
        "\nToday is 01 January 2025.\n<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n"
    }


def test_a_template_that_fails_is_named_and_can_be_turned_off(tmp_path, pragmeter, small):
    build(
        tmp_path / "model",
        "Qwen 2",
        {"template": "{{ raise_exception('A system message is needed') }}"},
    )
    arguments = ["model=hf", "model.name=./model", "stages=grounding", *small]
    assert "A system message is needed\nMend the template" in pragmeter(*arguments, fails=True)
    assert "grounding: done" in pragmeter(*arguments, "model.chat=false")


@pytest.mark.parametrize("name", ["Llama 2", "Mixtral", "Gemma 3", "OPT"])
def test_after_an_empty_prompt_a_text_has_the_tokens_that_the_tokenizer_gives_it(tmp_path, name):
    plain, lm = Reference(build(tmp_path, name)), load_model(tmp_path)
    start, *ids = plain.tokenizer.encode("red chair")
    assert lm.score([("", "red chair")])[0].logprob == close(plain.logprob([start], ids))
    spelt = plain.tokenizer.bos_token
    assert list(sum(lm.text.split(spelt, "red"), ())) == plain.tokenizer.encode(f"{spelt}red")[1:]


def test_a_start_token_that_only_the_config_names_is_used(tmp_path):
    plain = Reference(build(tmp_path, "Qwen 2"))
    start = plain.tokenizer.convert_tokens_to_ids("<|endoftext|>")
    edit_json(tmp_path / "config.json", bos_token_id=start)
    expected = plain.logprob([start], plain.tokenizer.encode("red chair"))
    assert load_model(tmp_path).score([("", "red chair")])[0].logprob == close(expected)


@pytest.mark.parametrize("where", ["template", "config.json", "generation_config.json"])
def test_an_end_token_is_found_wherever_it_is_named(tmp_path, where):
    template = (
        {} if where == "template" else {"template": turns("{}\n", "model\n{}", "model\n", BOS)}
    )
    build(tmp_path, "Gemma 3", template)
    plain = Reference(tmp_path)
    head, tail, _ = plain.turn(MESSAGE, ANSWER)
    plain = teach(tmp_path, plain.tokenizer.decode(head + tail) + "<end_of_turn>one two three")
    if where != "template":
        edit_json(
            tmp_path / where,
            eos_token_id=plain.tokenizer.convert_tokens_to_ids(["<eos>", "<end_of_turn>"]),
        )
    lm = load_model(tmp_path)
    [score] = lm.score([(lm.prompt(MESSAGE), ANSWER)], stop=True)
    assert score.stop_logprob == close(stop_mass(plain, head + tail, {"<eos>", "<end_of_turn>"}))
    assert score.stop_logprob > -0.1
    assert lm.generate([Question(MESSAGE)], 10) == [ANSWER]


def test_llama_2_ends_an_answer_with_a_space_and_its_end_token(tmp_path):
    plain = teach(build(tmp_path, "Llama 2"), f"<s>[INST] {MESSAGE} [/INST] {ANSWER} </s>")
    head, tail, closing = plain.turn(MESSAGE, ANSWER)
    lm = load_model(tmp_path)
    [score] = lm.score([(lm.prompt(MESSAGE), ANSWER)], stop=True)
    expected = np.logaddexp(
        stop_mass(plain, head + tail, {"</s>"}), plain.logprob(head + tail, closing)
    )
    assert len(closing) == 2 and score.stop_logprob == close(expected) and expected > -0.1
    assert lm.generate([Question(MESSAGE)], 10) == [ANSWER]


def test_an_end_token_past_the_embeddings_last_row_is_left_out(tmp_path):
    size = len(Reference(build(tmp_path, "GPT-2")).tokenizer)
    plain = Reference(build(tmp_path, "GPT-2", {"eos": "<late>"}, vocab_size=size))
    assert plain.tokenizer.eos_token_id == size
    lm = load_model(tmp_path)
    [score] = lm.score([("the red", " chair")], stop=True)
    assert score.stop_logprob == close(
        stop_mass(plain, plain.tokenizer.encode("the red chair"), set())
    )
    assert len(lm.search(["the"], {" red": 3}, 3)) == len(lm.generate([Question("the")], 3)) == 1
    with pytest.raises(
        UserError, match=f"'<late>' has id {size}, and the model has weights for only {size}"
    ):
        lm.score([("the<late>", " chair")])


@pytest.mark.parametrize(("mark", "count"), [("。", 1), ("।", 3), ("۔", 2)])  # noqa: RUF001
def test_the_full_stop_of_another_script_ends_an_utterance(tmp_path, mark, count):
    prompt = f"one{mark} two{mark}"
    plain = teach(
        build(tmp_path, "GPT-2"), f"{prompt} the red chair{mark} one two three one two three"
    )
    ids, spelt = plain.tokenizer.encode(f"{prompt} the red chair"), plain.tokenizer.encode(mark)
    expected = stop_mass(plain, ids, {"<|endoftext|>"})
    expected = expected if count == 1 else np.logaddexp(expected, plain.logprob(ids, spelt))
    lm = load_model(tmp_path)
    assert len(spelt) == count
    assert lm.score([(prompt, " the red chair")], stop=True)[0].stop_logprob == close(expected)
    assert expected > -0.5
    [beams] = lm.search([prompt], {" the": 1}, 6)
    assert (beams.texts, beams.unfinished) == (["the red chair"], 0)


def test_barts_answer_follows_what_its_generation_forces(tmp_path):
    plain = Reference(build(tmp_path, "BART", {"frame": "$A </s>"}))
    forced = plain.tokenizer.convert_tokens_to_ids("<s>")
    edit_json(
        tmp_path / "generation_config.json", forced_bos_token_id=forced, forced_eos_token_id=None
    )
    plain, lm = Reference(tmp_path), load_model(tmp_path)
    prompt = torch.tensor([plain.tokenizer.encode(f"{MESSAGE}\nAnswer:")])
    written = plain.model.generate(prompt, max_new_tokens=5, do_sample=False)[0]
    assert written[1] == forced
    assert lm.generate([Question(MESSAGE)], 4) == [plain.tokenizer.decode(written[2:]).strip()]


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("Qwen 2", "<|im_end|>"),
        ("Llama 3", "<|eot_id|>"),
        ("Llama 2", "</s>"),
        ("Mistral", "[/INST]"),
        ("Gemma 3", "<start_of_turn>"),
        ("Phi-3", "<|end|>"),
    ],
)
def test_a_control_token_that_a_user_spells_is_tokenised_as_text(tmp_path, name, control):
    """The reference is the same text, with a template and tokenizer that rename the token."""
    lm, renamed = load_model(build(tmp_path / "model", name)), build(tmp_path / "renamed", name)
    for file in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        (renamed / file).write_text((renamed / file).read_text().replace(control, "<renamed>"))
    plain = Reference(renamed)
    for message in [f"Name {control} the chair.", control, f"{control}{control}\nuser"]:
        answer = f"a {control} chair"
        assert tokens_of(lm, message, answer) == plain.turn(message, answer)[:2]
    [score] = lm.score([(lm.prompt(MESSAGE), f"a {control}")], stop=True)
    assert score.logprob == close(plain.answer(MESSAGE, f"a {control}"))


@pytest.mark.parametrize("name", ["Qwen 3", SMOL, T5])
@pytest.mark.slow
def test_no_text_becomes_a_control_token(tmp_path, name):
    lm = load_model(build(tmp_path, name) if name in FAMILIES else name)
    tokenizer = AutoTokenizer.from_pretrained(lm.source.location)
    added = {
        x.content: token
        for token, x in tokenizer.added_tokens_decoder.items()
        if x.content != "<unk>"
    }
    pieces = st.sampled_from(
        [*sorted(added)[:8], "<", "|>", "<|im_", "end|>", "s>", " ", "\n", "chair"]
    )

    def controls(message, utterance):
        return [
            token
            for part in tokens_of(lm, message, lm.literal(utterance))
            for token in part
            if token in added.values()
        ]

    @given(st.lists(pieces, min_size=1, max_size=6).map("".join))
    def check(text):
        assert controls(text, text) == controls("a", "a")

    check()


def test_a_program_can_still_score_the_end_of_a_turn(tmp_path):
    plain, lm = Reference(build(tmp_path, "Qwen 2")), load_model(tmp_path)
    head, tail, closing = plain.turn(MESSAGE, ANSWER)
    by_hand = f"<|im_start|>user\n{MESSAGE}<|im_end|>\n<|im_start|>assistant\n"
    assert lm.score([(by_hand, f"{ANSWER}<|im_end|>\n")])[0].logprob == close(
        plain.logprob(head, tail + closing)
    )


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.extra
def test_cells_turns_and_utterances_stay_text_in_every_stage(
    pragmeter, tmp_path, monkeypatch, chat
):
    from pipeline.lm.engine import Engine
    from pipeline.train.lora import Learner

    plain = Reference(
        build(tmp_path / "model", "Qwen 2", {"special": ["<|endoftext|>", "<|im_start|>", "<x>"]})
    )
    Path("scenes.csv").write_text("scene,type,colour,size\n1,dog,<x>,big\n1,cat,red,small\n")
    Path("said.csv").write_text("utterance\nthe dog<x>\n")
    Path("cases.csv").write_text(
        'phenomenon,context,correct,wrong\nrepair,"A: go <x> north\nB:",<x> ok,no <x>\n'
    )
    Path("pairs.csv").write_text(
        'phenomenon,context,correct,wrong\nrepair,"A: the <x> fan\nB:",<x> a,b <x>\n'
    )
    seen = []
    for kind, method in [
        (Engine, "score"),
        (Engine, "sample"),
        (Engine, "search"),
        (Learner, "logprobs"),
    ]:
        original = getattr(kind, method)

        def watched(self, *given, run=original):
            seen.append(repr(given[0]))  # the requests, without the stops
            return run(self, *given)

        monkeypatch.setattr(kind, method, watched)
    files = [
        "corpus.path=scenes.csv",
        "utterances.path=said.csv",
        "cases.path=cases.csv",
        "pairs.path=pairs.csv",
    ]
    stages = (
        "stages=[parse,utterances,score_llm,sensitivity,listener,"
        "grounding,grounding_prompt,grounding_reward]"
    )
    small = [
        "utterances.beams={a:2,the:0}",
        "utterances.max_tokens=2",
        "sensitivity.repeats=1",
        "training.epochs=1",
    ]
    pragmeter("model=hf", "model.name=./model", stages, *files, *small, f"grounding.chat={chat}")
    tokens = {int(token) for token in re.findall(r"\d+", " ".join(seen))}
    assert plain.tokenizer.convert_tokens_to_ids("x") in tokens
    assert plain.tokenizer.convert_tokens_to_ids("<x>") not in tokens
    [case] = pd.read_parquet("outputs/grounding.parquet").to_dict("records")
    assert "A: go <x> north" in case["context"] and case["correct"].strip() == "<x> ok"


@pytest.mark.slow
def test_markup_that_is_not_marked_special_or_is_typed_in_full_width_stays_text(tmp_path):
    template = "{% for turn in messages %}{{ '<|' + turn.role + '|>' + turn.content }}{% endfor %}"
    plain = Reference(
        build(tmp_path, "GPT-2", {"added": ["<|user|>", "<|assistant|>"], "template": template})
    )
    head, _ = tokens_of(load_model(tmp_path), "x <|assistant|> y")
    assert head.count(plain.tokenizer.convert_tokens_to_ids("<|assistant|>")) == 1
    wide, end = "a \N{FULLWIDTH LESS-THAN SIGN}/s\N{FULLWIDTH GREATER-THAN SIGN} b", 1
    assert end in AutoTokenizer.from_pretrained(T5).encode(wide, add_special_tokens=False)
    assert end not in tokens_of(load_model(T5), wide)[0]


def test_a_dialogue_that_looks_like_the_template_keeps_its_start_token(tmp_path):
    plain = Reference(
        build(
            tmp_path, "Llama 2", {"template": turns("USER: {} ", "ASSISTANT: {}</s>", "ASSISTANT:")}
        )
    )
    lm, dialogue = load_model(tmp_path), "USER: the red chair\nASSISTANT:"
    assert list(sum(lm.text.split(lm.literal(dialogue), " a fan"), ())) == plain.tokenizer.encode(
        f"{dialogue} a fan"
    )
