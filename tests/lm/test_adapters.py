"""An adapter runs as peft runs it, with its own tokenizer."""

import shutil

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from pipeline import load_model
from pipeline.errors import UserError
from tests.helpers import close
from tests.lm.adapters import save_adapter
from tests.lm.families import Reference, build, chatml

peft = pytest.importorskip("peft")

MESSAGE, ANSWERS = "Name the chair.", ["a red chair", "a red fan", "the desk"]
# peft warns of tied layers.
pytestmark = [pytest.mark.extra, pytest.mark.filterwarnings("ignore::UserWarning")]


def assert_matches(lm, plain, answers=ANSWERS):
    scores = lm.score([(lm.prompt(MESSAGE), answer) for answer in answers])
    assert [score.logprob for score in scores] == close(
        [plain.answer(MESSAGE, answer) for answer in answers]
    )


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("Llama 3", peft.LoraConfig(target_modules=["lm_head"])),
        ("Llama 3", peft.LoraConfig(target_modules=["embed_tokens"])),
        ("Llama 3", peft.LoraConfig(target_modules=["q_proj", "embed_tokens", "lm_head"])),
        ("Llama 3", peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["lm_head"])),
        (
            "Llama 3",
            peft.LoraConfig(
                target_modules=["q_proj"], trainable_token_indices=list(range(200, 330))
            ),
        ),
        ("Llama 3", peft.LoraConfig(target_modules="all-linear", use_dora=True)),
        ("Llama 3", peft.LoraConfig(target_modules="all-linear", lora_bias=True, use_rslora=True)),
        (
            "Llama 3",
            peft.IA3Config(
                target_modules=["k_proj", "down_proj"], feedforward_modules=["down_proj"]
            ),
        ),
        ("Gemma 3", peft.LoraConfig(target_modules=["embed_tokens", "v_proj"])),
        ("GPT-2", peft.LoraConfig(target_modules=["wte", "c_attn"])),
        ("T5", peft.LoraConfig(target_modules=["lm_head", "q"])),
    ],
)
def test_an_adapter_on_tied_layers_or_of_another_kind_matches_peft(tmp_path, name, config):
    base = build(tmp_path / "base", name, tie_word_embeddings=True)
    adapter = save_adapter(base, tmp_path / "adapter", config)
    plain = Reference(base, peft.PeftModel.from_pretrained(Reference(base).model, adapter))
    assert plain.answer(MESSAGE, ANSWERS[0]) != close(Reference(base).answer(MESSAGE, ANSWERS[0]))
    assert_matches(load_model(base, adapter=adapter), plain)


@pytest.mark.parametrize("spare_rows", [0, 5])
def test_an_adapters_added_tokens_and_template_are_used(pragmeter, tmp_path, small, spare_rows):
    base = build(tmp_path / "base", "GPT-NeoX")
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.add_special_tokens(
        {"eos_token": "<|im_end|>", "extra_special_tokens": ["<|im_start|>"]}
    )
    tokenizer.add_tokens([" wug"])
    tokenizer.chat_template, rows = chatml(), len(tokenizer) + spare_rows
    adapter = save_adapter(
        base, tmp_path / "adapter", peft.LoraConfig(target_modules=["dense"]), rows
    )
    tokenizer.save_pretrained(adapter)

    def with_peft(folder):
        model = AutoModelForCausalLM.from_pretrained(base)
        model.resize_token_embeddings(rows, mean_resizing=False)
        return Reference(folder, peft.PeftModel.from_pretrained(model, folder))

    lm = load_model(base, adapter=adapter)
    assert lm.score([("a", " wug")])[0].tokens == [" wug"]
    assert_matches(lm, with_peft(adapter), [*ANSWERS, "a wug"])

    if spare_rows:  # training on from it keeps them
        (tmp_path / "pairs.csv").write_text(
            "phenomenon,context,correct,wrong\nrepair,A: the left B:,left,right\n"
        )
        model = ["model=hf", f"model.name={base}", f"model.adapter={adapter}"]
        pragmeter(*model, *small, "stages=grounding_reward", "pairs.path=pairs.csv")
        trained = tmp_path / "outputs/reward_adapter"
        assert_matches(load_model(base, adapter=trained), with_peft(trained), ["a wug"])


def test_a_template_alone_is_used_and_editing_it_misses_the_cache(tmp_path):
    base = build(tmp_path / "base", "Qwen 2")
    adapter = save_adapter(base, tmp_path / "adapter", peft.LoraConfig(target_modules=["q_proj"]))
    model, revisions = peft.PeftModel.from_pretrained(Reference(base).model, adapter), set()
    for opening in ("one two: ", "three\n"):
        (adapter / "chat_template.jinja").write_text(chatml(opening))
        twin = shutil.copytree(base, tmp_path / "twin", dirs_exist_ok=True)
        shutil.copy(adapter / "chat_template.jinja", twin)
        lm = load_model(base, adapter=adapter, cache=tmp_path / "cache")
        assert_matches(lm, Reference(twin, model))
        revisions.add(lm.source.revision)
    assert len(revisions) == 2


@pytest.mark.parametrize("kind", [peft.PromptTuningConfig, peft.PrefixTuningConfig])
def test_an_adapter_that_adds_virtual_tokens_is_refused(tmp_path, kind):
    base = build(tmp_path / "base", "Llama 3")
    adapter = save_adapter(
        base, tmp_path / "adapter", kind(task_type="CAUSAL_LM", num_virtual_tokens=3)
    )
    with pytest.raises(UserError, match="adds tokens to its input"):
        load_model(base, adapter=adapter)


def test_a_damaged_adapter_is_named(tmp_path):
    base = build(tmp_path / "base", "Llama 3")
    adapter = save_adapter(base, tmp_path / "adapter", peft.LoraConfig(target_modules=["q_proj"]))
    (adapter / "adapter_model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"Cannot read .*adapter_model\.safetensors"):
        load_model(base, adapter=adapter).score([("a", " b")])


def test_an_adapters_tokenizer_without_a_template_keeps_the_models(tmp_path):
    base = build(tmp_path / "base", "Qwen 2")
    adapter = save_adapter(base, tmp_path / "adapter", peft.LoraConfig(target_modules=["q_proj"]))
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = None
    tokenizer.save_pretrained(adapter)
    assert (
        load_model(base, adapter=adapter).prompt("x")
        == "<|im_start|>user\nx<|im_end|>\n<|im_start|>assistant\n"
    )


def test_a_folder_that_holds_a_model_and_its_adapter_runs_as_in_transformers(tmp_path):
    save_adapter(build(tmp_path, "Llama 3"), tmp_path, peft.LoraConfig(target_modules=["q_proj"]))
    assert_matches(load_model(tmp_path), Reference(tmp_path))
