"""Every family of model matches a plain pass over a whole assistant turn, or is refused."""

import re
import weakref

import pytest
import torch

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, Question, open_model
from tests.helpers import ROOT, close
from tests.lm.families import FAMILIES, WINDOW, Reference, build

SHORT = "Name the chair."
LONG = "one two three, " * (WINDOW // 3) + SHORT
ANSWERS = ["a red chair", "a red fan facing to the left", "the large, grey desk", "a"]
WITH_STATES = {"Mamba", "LFM2", "BLOOM"}


def takes_tree(lm):
    return lm._runner.engine.backend.takes_tree


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_matches_a_plain_pass_or_is_refused(tmp_path, name):
    lm = open_model(ModelSpec(name=str(build(tmp_path, name))), Compute(pass_tokens=32), None)
    if FAMILIES[name].tree is None:
        with pytest.raises(UserError, match="sees later tokens"):
            lm.score([(lm.prompt(SHORT), ANSWERS[0])])
        return
    plain = Reference(tmp_path)
    expected = {
        (message, answer): plain.answer(message, answer)
        for message in (SHORT, LONG)
        for answer in ANSWERS
    }
    asked = list(expected)
    for some in (asked[:1], asked[:4], asked, asked[4:5], asked[:4]):
        scores = lm.score([(lm.prompt(message), answer) for message, answer in some])
        assert [score.logprob for score in scores] == close([expected[request] for request in some])
    assert takes_tree(lm) == FAMILIES[name].tree
    if not FAMILIES[name].tree:
        assert bool(getattr(lm._runner.engine.backend, "brancher", None)) == (name in WITH_STATES)


@pytest.mark.parametrize("name", ["Mamba", "LFM2", "Gemma 3"])
def test_saved_states_give_what_plain_batches_give_from_few_tokens(tmp_path, name):
    """Gemma's prompts are longer than its window."""
    folder, results, tokens = build(tmp_path, name), [], []
    for uses_states in (True, False):
        lm = load_model(folder)
        backend = lm._runner.engine.backend
        backend.brancher = backend.brancher if uses_states else None
        tokens.append(0)

        def count(_, ids):
            tokens[-1] += ids[0].numel()

        backend.model.get_input_embeddings().register_forward_pre_hook(count)
        questions = [Question(LONG + end, seed) for end in ("", " Now!") for seed in (0, 1)]
        prompts = [lm.prompt(question.text) for question in questions[::2]]
        scores = lm.score([(prompt, answer) for prompt in prompts for answer in ANSWERS], stop=True)
        [likely] = lm.score_likely([(prompts[0], ANSWERS)], 1e-12)
        numbers = [score.logprob_ended for score in scores] + likely.logprobs
        results.append((numbers, lm.generate(questions, 8, 1.0), lm.search(prompts, {"a": 3}, 4)))
    (numbers, *texts), (plain_numbers, *plain_texts) = results
    assert numbers == close(plain_numbers) and texts == plain_texts
    assert tokens[0] < tokens[1] / 5


def test_the_manual_lists_which_families_take_the_tree():
    rows = re.findall(
        r"(?m)^\| (Takes the tree|Saved states|Plain batches|Refused) \| (.*?) \|",
        (ROOT / "docs/models.md").read_text(),
    )
    listed = {name: how for how, names in rows for name in names.split(", ")}
    words = {True: "Takes the tree", False: "Plain batches", None: "Refused"}
    assert {name: listed.get(name) for name in FAMILIES} == {
        name: "Saved states" if name in WITH_STATES else words[x.tree]
        for name, x in FAMILIES.items()
    }


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", ["RecurrentGemma", "LFM2", "Mamba", "Llama 3", "gpt-oss", "T5"])
def test_half_precision_and_small_weights_hide_nothing(tmp_path, name, dtype):
    folder = build(tmp_path, name, **({} if name == "T5" else {"initializer_range": 0.02}))
    lm = load_model(folder, dtype=dtype)
    assert takes_tree(lm) == FAMILIES[name].tree
    loaded = type(lm._runner.engine.backend.model).from_pretrained(
        folder, dtype=getattr(torch, dtype)
    )
    for after_check, fresh in zip(
        lm._runner.engine.backend.model.parameters(), loaded.parameters(), strict=True
    ):
        assert after_check.dtype == fresh.dtype and torch.equal(after_check.cpu(), fresh)


@pytest.mark.parametrize(
    ("name", "changes", "dtype"),
    [
        ("BERT", {"initializer_range": 0.02}, "bfloat16"),
        ("Gemma 3", {"use_bidirectional_attention": True}, "float32"),
        ("Llama 3", {"is_causal": False}, "float32"),
    ],
)
def test_any_model_that_sees_later_tokens_is_refused(tmp_path, name, changes, dtype):
    with pytest.raises(UserError, match="sees later tokens"):
        load_model(build(tmp_path, name, **changes), dtype=dtype).score([("the red", " chair")])


def test_a_bert_that_was_built_as_a_decoder_is_scored(tmp_path):
    plain = Reference(build(tmp_path, "BERT", is_decoder=True))
    ids = plain.tokenizer.encode("the red chair")[:-1]
    assert load_model(tmp_path).score([("the red", " chair")])[0].logprob == close(
        plain.logprob(ids[:-1], ids[-1:])
    )


def test_answers_on_both_sides_of_longropes_switch_keep_their_own_scores(tmp_path):
    plain, lm = Reference(build(tmp_path, "Phi-3")), load_model(tmp_path)
    message = "one " * 30 + SHORT
    answers = [" ".join(["red"] * words) for words in range(1, 20)]
    lengths = [sum(map(len, plain.turn(message, answer)[:2])) for answer in answers]
    assert {WINDOW - 1, WINDOW, WINDOW + 1, WINDOW + 2} <= {*lengths}
    for stop in (False, True):
        scores = lm.score([(lm.prompt(message), answer) for answer in answers], stop=stop)
        assert [score.logprob for score in scores] == close(
            [plain.answer(message, answer) for answer in answers]
        )


def test_the_quick_check_runs_once_for_each_model(tmp_path, monkeypatch, either_pass):
    from pipeline.lm import probe

    examined, examine = [], probe.Probe.expected
    monkeypatch.setattr(
        probe.Probe, "expected", lambda *given: examined.append(1) or examine(*given)
    )
    for word, changes, count in [
        ("red", {}, 1),
        ("blue", {}, 1),
        ("red", {"rms_norm_eps": 1e-3}, 2),
    ]:
        monkeypatch.setattr(probe, "_verdicts", {})  # as in a new process
        lm = load_model(build(tmp_path / "model", "Llama 3", **changes), cache=tmp_path / "cache")
        lm.score([("the", f" {word}")])
        assert (lm.calls.computed, len(examined)) == (1, count)


def test_dropping_a_model_frees_its_weights(tmp_path, either_pass):
    lm = load_model(build(tmp_path / "model", "Llama 3"), cache=tmp_path / "cache")
    lm.score([("the", " chair")])
    backend = lm._runner.engine.backend
    weights = weakref.ref(getattr(backend, "model", backend))
    del lm, backend
    assert weights() is None
