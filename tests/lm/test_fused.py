"""Our own forward pass gives the scores of transformers, whatever it keeps of earlier trees."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, open_model
from pipeline.lm.fused import backend as fused
from pipeline.lm.fused.linear import LINEARS
from pipeline.lm.hf.packing import machine_can_pack
from pipeline.lm.tree import TokenTree
from tests.helpers import close
from tests.lm.families import Reference, build, counted

pytestmark = pytest.mark.skipif(not machine_can_pack(), reason="needs an x86 processor")

STRETCHED = {"factor": 4.0, "original_max_position_embeddings": 32, "rope_theta": 1e4}
LLAMA_3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0} | STRETCHED
VARIANTS = {
    "plain": ("Llama 2", {}),
    "tied": ("Llama 3", {"tie_word_embeddings": True}),
    "biases": ("Llama 3", {"attention_bias": True, "mlp_bias": True}),
    "a head for each query": ("Llama 3", {"num_key_value_heads": 4, "num_attention_heads": 4}),
    "wide heads": ("Llama 3", {"head_dim": 16}),
    "llama3 rotation": ("Llama 3", {"rope_parameters": LLAMA_3}),
    "yarn": ("Qwen 2", {"rope_parameters": {"rope_type": "yarn"} | STRETCHED}),
    "no window": ("Mistral", {"sliding_window": None}),
    "normed heads": ("Qwen 3", {}),
}
TRUNK = tuple(range(10, 80))


def shaken(folder, name, **changes):
    """A model whose norms and biases, which start at 1 and 0, are random too."""
    file = build(folder, name, **changes) / "model.safetensors"
    torch.manual_seed(0)
    weights = {k: x + 0.3 * torch.randn_like(x) * (x.ndim == 1) for k, x in load_file(file).items()}
    save_file(weights, file, metadata={"format": "pt"})
    return folder


def backend_of(folder):
    return load_model(folder, device="cpu")._runner.engine.backend


def assert_plain(backend, plain, sequences, pass_tokens, every=1):
    """The rows at every so many nodes of a tree are those of each sequence alone."""
    tree = TokenTree(sequences)
    wanted = np.union1d(tree.nodes[::every], tree.tips)
    rows = torch.cat(list(backend.logits(tree, wanted, pass_tokens))).log_softmax(-1)
    for sequence, tip in zip(sequences, tree.tips, strict=True):
        path = tree.path(tip)
        is_read = np.isin(path, wanted)
        ours = rows[np.searchsorted(wanted, path[is_read])]
        torch.testing.assert_close(ours, plain.rows(sequence)[is_read], atol=2e-4, rtol=0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_matches_transformers_after_a_long_trunk(tmp_path, variant):
    name, changes = VARIANTS[variant]
    backend = backend_of(shaken(tmp_path, name, **changes))
    assert isinstance(backend, fused.FusedBackend)
    sequences = [(*TRUNK, a, b, 9) for a in range(5, 12) for b in (7, 8)]
    assert_plain(backend, Reference(tmp_path), sequences, pass_tokens=20, every=3)


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A back end with room for little more than one tree, and its reference."""
    folder = shaken(tmp_path_factory.mktemp("llama"), "Llama 3")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fused, "ROOM", 0)
        return backend_of(folder), Reference(folder)


ENDINGS = st.lists(st.integers(5, 7), min_size=1, max_size=6).map(tuple)
SEQUENCES = st.builds(lambda n, end: TRUNK[:n] + end, st.sampled_from([0, 3, 55, 70]), ENDINGS)


@settings(max_examples=100)
@given(
    st.lists(SEQUENCES, min_size=1, max_size=8), st.sampled_from([3, 16, 200]), st.integers(1, 90)
)
def test_no_run_of_trees_leaves_a_wrong_node_behind(cramped, sequences, pass_tokens, every):
    assert_plain(*cramped, sequences, pass_tokens, every)


def test_a_prompt_outlasts_the_calls_in_between(tmp_path):
    lm = load_model(build(tmp_path, "Llama 3"), device="cpu")
    first, second = (f"{word} one two three " * 9 for word in ("red", "blue"))
    sizes = counted(lm)
    scores = lm.score([(first, "a chair")])
    lm.score([(second, "a chair")])
    sizes.clear()
    assert lm.score([(first, "a chair")]) == scores and not sizes
    lm.score([(first, "a fan")], stop=True)
    assert sum(sizes) == len(lm.text.split("a", " fan")[1])


def test_a_pass_that_runs_out_of_memory_leaves_nothing_behind(tmp_path):
    lm, plain = load_model(build(tmp_path, "Llama 3"), device="cpu"), Reference(tmp_path)
    layer = lm._runner.engine.backend._layers[0]
    finish = layer.finish
    layer.finish = lambda x, read: finish(x, read) if len(x) <= 12 else torch.empty(2**60)
    pair = " a" * 40, " red chair"
    assert lm.score([pair])[0].logprob == close(plain.logprob(*lm.text.split(*pair)))
    assert lm._runner.engine.pass_tokens == 12


def test_a_checkpoint_in_parts_and_in_half_precision_is_fused(tmp_path):
    folder = build(tmp_path, "Llama 3", dtype=torch.bfloat16)
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.save_pretrained(folder / "parts", max_shard_size="20KB")
    Reference(folder).tokenizer.save_pretrained(folder / "parts")
    backend = backend_of(folder / "parts")
    assert (
        isinstance(backend, fused.FusedBackend) and len([*folder.glob("parts/*.safetensors")]) > 1
    )
    assert_plain(backend, Reference(folder, model.float()), [TRUNK], 50)


@pytest.mark.parametrize("oddity", ["activation", "dynamic rotation", "pickled", "other names"])
def test_a_model_that_is_not_quite_a_llama_runs_through_transformers(tmp_path, oddity):
    changes = {
        "activation": {"hidden_act": "gelu"},
        "dynamic rotation": {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}},
        "other names": {"tie_word_embeddings": True},
    }
    file = build(tmp_path, "Llama 3", **changes.get(oddity, {})) / "model.safetensors"
    weights = {name: x.clone() for name, x in load_file(file).items()}
    if oddity == "pickled":
        torch.save(weights, tmp_path / "pytorch_model.bin")
        file.unlink()
    if oddity == "other names":  # as when the base model was saved alone
        renamed = {name.removeprefix("model."): x for name, x in weights.items()}
        save_file(renamed, file, metadata={"format": "pt"})
    backend = backend_of(tmp_path)
    assert not isinstance(backend, fused.FusedBackend)
    with torch.inference_mode():
        assert_plain(backend, Reference(tmp_path), [TRUNK], 50)


def test_a_fused_pass_that_differs_from_transformers_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.lm.fused.layers.Rotary.__call__", lambda *_: torch.tensor(1j))
    folder = build(tmp_path, "Llama 3", rms_norm_eps=2e-5)
    assert not isinstance(backend_of(folder), fused.FusedBackend)


def narrow(folder, matmul, cache=None):
    return open_model(ModelSpec(name=str(folder), matmul=matmul), Compute(device="cpu"), cache)


@pytest.mark.parametrize(("matmul", "most"), [("bfloat16", 0.1), ("int8", 0.4)])
def test_a_narrow_type_drifts_a_little_and_says_so(tmp_path, monkeypatch, matmul, most):
    if not any(map(torch.cpu.get_capabilities().get, LINEARS[matmul].needs)):
        pytest.skip(f"this processor has no instructions for {matmul}")
    folder = shaken(tmp_path / "model", "Qwen 2")
    pairs = [("one two three", f" {word} chair") for word in ("red", "blue", "small")]
    exact, rounded = (narrow(folder, x, tmp_path / "cache") for x in ("float32", matmul))
    scores = [[score.logprob for score in lm.score(pairs)] for lm in (exact, rounded)]
    assert 1e-5 < np.abs(np.subtract(*scores)).max() < most
    assert f"multiplies in {matmul}" in json.dumps(rounded.describe()) and not exact.cautions


def test_a_narrow_type_is_refused_where_it_cannot_help(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_vnni": True})
    with pytest.raises(UserError, match="no instructions for bfloat16"):
        narrow(build(tmp_path / "llama", "Llama 3"), "bfloat16").score([("a", " red")])
    with pytest.raises(UserError, match=r"cannot run with model\.matmul=int8"):
        narrow(build(tmp_path / "gpt2", "GPT-2"), "int8").score([("a", " red")])
    with pytest.raises(ValueError, match="only for the transformers back end"):
        ModelSpec(backend="llama.cpp", path="a.gguf", matmul="int8")


def test_a_narrow_type_passes_its_check_and_is_refused_before_any_training(pragmeter, tiny):
    model = ["model=hf", f"model.name={tiny}", "model.matmul=int8"]
    assert "model.matmul=float32" in pragmeter("stages=calibration", *model, fails=True)
    if any(map(torch.cpu.get_capabilities().get, LINEARS["int8"].needs)):
        assert "multiplies in int8" in pragmeter("stages=check_model", *model)
