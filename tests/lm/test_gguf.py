"""A GGUF file scores as llama.cpp does in a fresh context, with the tokens of transformers."""

import numpy as np
import pytest
from scipy.special import log_softmax

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, open_model
from tests.helpers import close
from tests.lm.families import BOS, LLAMA_3, LONGROPE, Reference, build, chatml, turns
from tests.lm.gguf_files import write_gguf

pytestmark = pytest.mark.extra

TOKENIZER = {"kind": "bytes", "bos": "<s>", "frame": "$A"}
TOLERANCE = 5e-3


def convert(tmp_path, name, tokenizer=None, causal=True, **changes):
    folder = build(tmp_path / "model", name, TOKENIZER | (tokenizer or {}), **changes)
    return write_gguf(folder, tmp_path / "model.gguf", causal=causal)


def in_fresh_context(path, head, tail):
    """Through llama-cpp-python's own class, in a context that just holds the request."""
    import llama_cpp

    exact = {
        "type_k": llama_cpp.GGML_TYPE_F32,
        "type_v": llama_cpp.GGML_TYPE_F32,
        "flash_attn": False,
    }
    size = -(-len(head + tail) // 256) * 256
    model = llama_cpp.Llama(
        str(path),
        n_ctx=size,
        logits_all=True,
        n_threads=1,
        n_threads_batch=1,
        verbose=False,
        **exact,
    )
    model.eval(head + tail)
    rows = log_softmax(model.scores[len(head) - 1 : len(head + tail) - 1], axis=-1)
    return rows[range(len(tail)), tail].sum()


def assert_fresh(lm, path, pairs):
    expected = [in_fresh_context(path, *lm.text.split(*pair)) for pair in pairs]
    assert [score.logprob for score in lm.score(pairs)] == close(expected, TOLERANCE)


@pytest.fixture
def sliding(tmp_path):
    return convert(tmp_path, "Gemma 3", sliding_window=128, max_position_embeddings=8192)


def test_a_sliding_window_never_lends_cells_that_it_has_let_go(sliding):
    """Long texts share a short opening, as Meetup's cases do, and llama.cpp reuses its cells."""
    lm, random = load_model(sliding), np.random.default_rng(0)
    words = "one two three red fan the a desk sofa".split()
    opening = " ".join(random.choice(words, 5))
    contexts = [
        " ".join([opening, *random.choice(words, random.integers(100, 900))]) for _ in range(16)
    ]
    assert_fresh(
        lm,
        sliding,
        [(x, answer) for x in contexts for answer in (" a red chair", " the fan", " one two")],
    )
    assert_fresh(
        lm, sliding, [(opening, " a"), (contexts[2][:900], " a"), (contexts[2], " the fan")]
    )
    assert lm._runner.engine.backend.takes_tree


def test_longrope_goes_by_a_requests_own_length(tmp_path):
    path = convert(
        tmp_path, "Llama 3", rope_parameters=LONGROPE | {"original_max_position_embeddings": 256}
    )
    lm = open_model(ModelSpec(backend="llama.cpp", path=str(path)), Compute(pass_tokens=1024), None)
    short = [(" one two" * 20, f" {n} red chair" * 8) for n in range(9)]
    long = [(" one two" * 150, " red chair")]
    for pairs in (short[:1], long + short, short[:1]):
        assert_fresh(lm, path, pairs)


def test_a_file_that_is_not_causal_is_refused(tmp_path):
    with pytest.raises(UserError, match="sees later tokens"):
        load_model(convert(tmp_path, "Llama 3", causal=False)).score([("a", " b")])


@pytest.mark.parametrize(
    "template",
    [
        turns("[INST] {} [/INST]", " {} </s>", "", BOS),
        chatml("<think>\n\n</think>\n\n", "<think>\n", "{{ strftime_now('%B') }}"),
        LLAMA_3["template"],
    ],
)
def test_both_back_ends_choose_the_same_tokens(tmp_path, template):
    special = [*LLAMA_3["special"], "<|im_start|>", "<|im_end|>"]
    path = convert(tmp_path, "Llama 3", {"template": template, "special": special, "eos": "</s>"})
    gguf, hub = load_model(path), load_model(tmp_path / "model")
    for message, answer in [
        ("Name the chair.", "a red chair"),
        ("a <|im_end|> b</s>", "the <|eot_id|> fan"),
    ]:
        assert gguf.text.split(gguf.prompt(message), answer) == hub.text.split(
            hub.prompt(message), answer
        )
    assert {*hub.text.stops} <= {*gguf.text.stops}
    if "strftime" not in template:
        expected = Reference(tmp_path / "model").answer("Name the chair.", "a red chair")
        assert gguf.score([(gguf.prompt("Name the chair."), "a red chair")])[0].logprob == close(
            expected, 0.05
        )


def test_a_start_token_that_was_taken_out_of_the_template_is_added_as_llama_cpp_adds_it(tmp_path):
    import llama_cpp

    path = convert(
        tmp_path, "Llama 3", {"frame": "<s> $A", "template": turns("Q: {}\n", "A: {}\n", "A:")}
    )
    lm = load_model(path)
    whole = llama_cpp.Llama(str(path), vocab_only=True, verbose=False).tokenize(
        b"Q: one\nA: a red chair"
    )
    assert list(sum(lm.text.split(lm.prompt("one"), "a red chair"), ())) == whole
    assert lm.text.decode(whole[:1]) == "<s>"
