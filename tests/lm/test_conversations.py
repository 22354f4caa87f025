"""A conversation, with a final assistant turn, has the tokens that the model's template gives."""

import pytest
import torch
from transformers import AutoTokenizer

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.io.files import digest
from pipeline.lm import Compute, ModelSpec, Question, open_model
from pipeline.lm.vision import seeing
from tests.lm.families import Reference, build, chatml

SYSTEM = "one two three"
TURNS = [("user", "Name the fan."), ("assistant", "a blue fan"), ("user", "Name the chair.")]
WITH_ROLES = (
    "{% if messages[0].role != 'system' %}"
    "<|im_start|>system\nToday is January<|im_end|>\n{% endif %}"
    "{% for turn in messages %}"
    "<|im_start|>{{ turn.role }}\n{{ turn.content | trim }}<|im_end|>\n{% endfor %}"
)
REFUSES_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
)
DROPS_SYSTEM = "{% set messages = messages | rejectattr('role', 'eq', 'system') | list %}"


def messages(*turns):
    return [{"role": role, "content": content} for role, content in turns]


def assert_as_in_template(lm, tokenizer, prompt, turns, prefill, continuation):
    text = tokenizer.apply_chat_template(
        messages(*turns, ("assistant", prefill + continuation)), tokenize=False
    )
    encoded, start = tokenizer(text, add_special_tokens=False), text.rindex(continuation.strip())
    first = encoded.char_to_token(start)
    last = encoded.char_to_token(start + len(continuation.strip()) - 1)
    head, tail = lm.text.split(prompt, continuation)
    assert [*head, *tail] == encoded.input_ids[: last + 1]
    assert len(head) == first
    assert lm.text.in_template(prompt)


@pytest.fixture(scope="module")
def with_roles(tmp_path_factory):
    """The template has a default system message, and leaves out the tokenizer's start token."""
    tokenizer = {"template": WITH_ROLES, "frame": "<|endoftext|> $A"}
    return build(tmp_path_factory.mktemp("roles"), "Qwen 2", tokenizer)


@pytest.mark.parametrize(
    "name", ["Llama 2", "Llama 3", "Mixtral", "Qwen 3", "Gemma 2", "Phi-3", "gpt-oss"]
)
def test_a_conversation_has_the_tokens_of_the_whole_rendering(tmp_path, name):
    lm, tokenizer = load_model(build(tmp_path, name)), AutoTokenizer.from_pretrained(tmp_path)
    assert lm.prompt(messages(TURNS[-1])) == lm.prompt(TURNS[-1][1])
    for turns in (TURNS, [("system", SYSTEM), *TURNS], TURNS[1:]):
        for prefill, continuation in [
            ("", "a red chair"),
            ("the", " red chair"),
            ("the ", "red chair"),
        ]:
            prompt = lm.prompt(messages(*turns), prefill=prefill)
            assert_as_in_template(lm, tokenizer, prompt, turns, prefill, continuation)


def test_a_system_message_takes_the_place_of_the_default(with_roles):
    lm, tokenizer = load_model(with_roles), AutoTokenizer.from_pretrained(with_roles)
    for turns in (TURNS[-1:], TURNS):
        prompt = lm.prompt(messages(*turns), SYSTEM, " the ")
        assert_as_in_template(
            lm, tokenizer, prompt, [("system", SYSTEM), *turns], " the ", "red chair"
        )


@pytest.mark.parametrize("first", [REFUSES_SYSTEM, DROPS_SYSTEM], ids=["refused", "dropped"])
def test_a_system_message_that_the_template_lacks_opens_the_first_user_turn(tmp_path, first):
    lm = load_model(build(tmp_path, "Qwen 2", {"template": chatml(first=first)}))
    folded = [("user", f"{SYSTEM}\n\nName the fan."), *TURNS[1:]]
    prompt = lm.prompt(messages(*TURNS), SYSTEM)
    assert_as_in_template(
        lm, AutoTokenizer.from_pretrained(tmp_path), prompt, folded, "", "a red chair"
    )


def test_a_template_that_reads_only_lists_of_parts_is_given_them(tmp_path, with_roles):
    parts = WITH_ROLES.replace(
        "{{ turn.content | trim }}", "{% for x in turn.content %}{{ x.text }}{% endfor %}"
    )
    lm = load_model(build(tmp_path, "Qwen 2", {"template": parts}))
    prompt = lm.prompt(messages(*TURNS), SYSTEM, "the ")
    assert prompt == load_model(with_roles).prompt(messages(*TURNS), SYSTEM, "the ")
    assert lm.text.in_template(prompt)


def test_a_template_that_drops_earlier_turns_is_refused(tmp_path):
    lm = load_model(
        build(tmp_path, "Qwen 2", {"template": chatml(first="{% set messages = messages[-2:] %}")})
    )
    with pytest.raises(UserError, match="earlier turns"):
        lm.prompt(messages(*TURNS))


def test_all_contents_stay_text(with_roles):
    lm, end = load_model(with_roles), "<|im_end|>"
    prompt = lm.prompt(messages(*((role, f"a {end} b") for role, _ in TURNS)), end, f"a {end}")
    head, tail = lm.text.split(prompt, f" a {end} b")
    assert (head + tail).count(
        AutoTokenizer.from_pretrained(with_roles).convert_tokens_to_ids(end)
    ) == 4
    assert lm.text.decode(head + tail).count(end) == 10


def test_without_a_template_a_conversation_is_a_transcript(with_roles):
    lm = open_model(ModelSpec(name=str(with_roles), chat=False), Compute(), None)
    assert lm.prompt("\nName it.") == "\nName it.\nAnswer: "
    expected = "one two three\n\nName the fan.\nAnswer: a blue fan\n\nName the chair.\nAnswer: the"
    assert lm.prompt(messages(*TURNS), SYSTEM, "the") == expected


def test_an_encoder_decoder_refuses_a_prefill(tmp_path):
    with pytest.raises(UserError, match="encoder-decoder"):
        load_model(build(tmp_path, "T5")).prompt("Name it.", prefill="the")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((None,), "cannot be made of None"),
        (([],), "must end with a user's"),
        ((messages(*TURNS[:2]),), "must end with a user's"),
        ((["Name it."],), "Message 1 must have a role"),
        ((messages(("tool", "a")),), "role 'tool'"),
        ((messages(("user", 3)),), "content of message 1"),
        ((messages(("system", "a"), *TURNS), "b"), "does not begin"),
        (("a", 3), "system message is 3"),
        (("a", None, None), "prefill is None"),
    ],
)
def test_bad_messages_are_named(with_roles, arguments, complaint):
    with pytest.raises(UserError, match=complaint):
        load_model(with_roles).prompt(*arguments)


def test_an_answer_follows_the_earlier_turns_and_the_prefill(with_roles):
    lm, plain, turns = load_model(with_roles), Reference(with_roles), [("system", SYSTEM), *TURNS]
    text = plain.tokenizer.apply_chat_template(
        messages(*turns, ("assistant", "the")), tokenize=False
    )
    ids = plain.tokenizer.encode(text.removesuffix("<|im_end|>\n"), add_special_tokens=False)
    [whole] = plain.model.generate(torch.tensor([ids]), max_new_tokens=5, do_sample=False)
    written = whole[len(ids) :]
    question = Question(TURNS[-1][1], earlier=tuple(turns[:-1]), prefill="the")
    assert lm.generate([question], 5) == [plain.tokenizer.decode(written).rstrip()]
    with pytest.raises(UserError, match="no earlier turns"):
        seeing(lm).generate([question], 5)


@pytest.mark.extra
def test_a_server_gets_earlier_turns_and_refuses_a_prefill(mock, tmp_path):
    server = open_model(ModelSpec(backend="api", url=mock.url, name="smol"), Compute(), tmp_path)
    released_key = digest([server.calls.fingerprint, "generate", [TURNS[-1][1], 0, [], 5, 0.0]])
    server.calls.cache.put({released_key: "cached"})
    turns = [("system", SYSTEM), *TURNS]
    questions = [Question(TURNS[-1][1]), Question(TURNS[-1][1], earlier=tuple(turns[:-1]))]
    assert server.generate(questions, 5) == ["cached", "ok"]
    assert [request["messages"] for request in mock.requests] == [messages(*turns)]
    with pytest.raises(UserError, match="prefill"):
        server.generate([Question("a", prefill="the")], 5)
