"""LoRA training: the losses, what carries them, resuming, and the adapter as a model."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

pytest.importorskip("peft")

from peft import PeftModel

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.grounding.settings import RewardSettings
from pipeline.grounding.training.reward import dpo_loss, reward_loss, validation_loss
from pipeline.io import artifacts
from pipeline.lm import Compute
from pipeline.train import loop
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, TrainingSettings
from tests.helpers import ROOT, close, read_yaml, save_tiny
from tests.release.released import without_drawing

pytestmark = pytest.mark.extra

BOUNDED = RewardSettings(**read_yaml("params.yaml")["reward"])
REWARD = BOUNDED.model_copy(update={"objective": "reward"})
TRAINING = TrainingSettings(**read_yaml("params.yaml")["training"])
PAIRS = [
    ("A: go north\nA: sorry, south\nB:", " going south now"),
    ("B:", " no"),
    ("A: is it red?\nB:", " yes it is"),
]


def arguments(model, *more):
    return [
        "stages=grounding_reward",
        "model=hf",
        f"model.name={model}",
        "training.max_tokens=2500",
        *more,
    ]


def test_the_losses_are_those_worked_out_on_paper():
    logprobs, tokens = torch.tensor([[-2.0, -6.0], [-9.0, -4.0]]), torch.tensor([[2, 3], [3, 1]])
    # Cross-entropies: correct 1 and 3, wrong 2 and 4. So 4 × 2 − 0.5 × 3.
    assert reward_loss(logprobs, tokens, REWARD).item() == close(6.5, 1e-6)
    # The correct response gains 10 ln 3 on the wrong one in the first pair, and 0 in the other.
    reference = logprobs - torch.tensor([[10 * math.log(3) + 1, 1], [5, 5]])
    assert dpo_loss(logprobs, reference, REWARD).item() == close(
        -(math.log(3 / 4) + math.log(1 / 2)) / 2, 1e-6
    )


def test_the_bounded_loss_stops_pushing_a_wrong_response_that_is_far_enough_behind():
    # Cross-entropies: correct 1 and 3, wrong 1.5 and 9. The first falls 0.5 short; 9 counts as 4.
    logprobs = torch.tensor([[-2.0, -3.0], [-3.0, -9.0]], requires_grad=True)
    loss = reward_loss(logprobs, torch.tensor([[2, 2], [1, 1]]), BOUNDED)
    assert loss.item() == close(4 * 2 - 0.5 * (1.5 + 4) / 2 + 60 * 0.5 / 2, 1e-5)
    loss.backward()
    assert logprobs.grad[0, 1] > 0 and logprobs.grad[1, 1] == 0


def test_a_check_does_not_count_if_correct_responses_have_become_unlikely():
    logprobs, tokens = torch.tensor([[-2.0, -2 - math.log(3)]]), torch.tensor([[2, 2]])
    assert validation_loss(logprobs, logprobs + 0.4, tokens) == close(1 / 4, 1e-6)  # × 1.22
    assert validation_loss(logprobs, logprobs + 0.5, tokens) == math.inf  # × 1.28


def test_training_on_the_token_tree_has_the_gradient_of_plain_rows(tiny, tmp_path, monkeypatch):
    lm = load_model(tiny)
    examples = [lm.text.split(*pair) for pair in [*PAIRS, (PAIRS[0][0], " going north"), PAIRS[1]]]
    gradients = []
    for most_nodes in (1000, 0):
        monkeypatch.setattr("pipeline.train.tree.MOST_NODES", most_nodes)
        learner = Learner(lm, TRAINING, Job(0, Compute(), tmp_path))
        (learner.logprobs(examples) * torch.arange(5)).sum().backward()
        trained = [x for x in learner.model.parameters() if x.requires_grad]
        gradients.append(torch.cat([x.grad.flatten() for x in trained]))
    assert gradients[0].any() and torch.allclose(*gradients, atol=1e-4)


def test_training_stops_on_held_out_twins_and_never_trains_on_them(pragmeter, tiny):
    pairs = pd.read_csv(ROOT / "data/pairs.csv")[:20].drop(columns="split")
    pairs.to_csv("pairs.csv", index=False)
    settings = ["pairs.path=pairs.csv", "training.max_tokens=auto"]
    pragmeter(*arguments(tiny, *settings))
    table, stamp = artifacts.load(Path("outputs/grounding_reward.parquet"))
    assert sorted(table.groupby("pair")["validation"].mean()) == [0] * 8 + [1] * 2
    notes = stamp.notes["training"]
    assert (notes["examples"], notes["steps"]) == (8, 8)  # twins count once
    assert notes["step_kept"] <= notes["stopped_after"] == len(notes["losses"])

    pairs.assign(split="Validation").to_csv("pairs.csv", index=False)
    assert "none is left to train on" in pragmeter(*arguments(tiny, *settings), fails=True)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "t5"])
def test_only_response_tokens_carry_loss(kind, tiny, tiny_t5, tmp_path):
    folder = {"llama": tiny, "t5": tiny_t5}.get(kind) or save_tiny(tmp_path, kind)
    lm = load_model(folder)
    examples = [lm.text.split(*pair) for pair in PAIRS]
    ours = Learner(lm, TRAINING, Job(0, Compute(), tmp_path)).logprobs(examples)

    plain = (
        (AutoModelForSeq2SeqLM if kind == "t5" else AutoModelForCausalLM)
        .from_pretrained(folder)
        .eval()
    )
    for logprob, (text, _), (prompt, response) in zip(ours, PAIRS, examples, strict=True):
        ids, labels = [*prompt, *response], [-100] * len(prompt) + [*response]
        if kind == "t5":
            ids, labels = AutoTokenizer.from_pretrained(folder).encode(text), response
        masked = plain(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss
        assert logprob.item() == close(-masked.item() * len(response))
    assert ours.tolist() == close([score.logprob for score in lm.score(PAIRS)])


@pytest.mark.parametrize(
    ("kind", "objective"), [("llama", "reward"), ("llama", "dpo"), ("t5", "reward")]
)
def test_training_widens_the_margin_on_its_own_pairs(pragmeter, tiny, tiny_t5, kind, objective):
    Path("pairs.csv").write_text(
        "phenomenon,context,correct,wrong\nrepair,A: no the left B:,left then,right then\n"
        "repair,A: make it blue B:,blue it is,red it is\n"
    )
    settings = [f"reward.objective={objective}", "training.epochs=8", "training.learning_rate=0.01"]
    pragmeter(*arguments({"llama": tiny, "t5": tiny_t5}[kind], "pairs.path=pairs.csv", *settings))
    table = pd.read_parquet("outputs/grounding_reward.parquet")
    before, after = (
        table[f"ppl_wrong{when}"] / table[f"ppl_correct{when}"] for when in ("", "_after")
    )
    assert (after > 1.2 * before).all()


def test_a_resumed_run_matches_an_unbroken_one(pragmeter, tiny, monkeypatch):
    pragmeter(*arguments(tiny, "out=unbroken", "cache.dir=other"))
    saves, save = [], loop._save

    def die_after_three(*state):
        if len(saves) == 3:
            raise KeyboardInterrupt
        saves.append(save(*state))

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(loop, "SAVE_EVERY", 0)
        patch.setattr(loop, "_save", die_after_three)
        pragmeter(*arguments(tiny))
    assert not Path("outputs/reward_adapter").exists()
    assert "after step 3 of" in pragmeter(*arguments(tiny))
    weights = "reward_adapter/adapter_model.safetensors"
    assert Path("outputs", weights).read_bytes() == Path("unbroken", weights).read_bytes()

    [checkpoint] = Path(".cache/pragmeter/checkpoints").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    assert "is damaged" in pragmeter(*arguments(tiny))
    assert Path("outputs", weights).read_bytes() == Path("unbroken", weights).read_bytes()


def test_an_adapter_is_a_model_like_any_other(pragmeter, tiny, small, tmp_path):
    pragmeter(*arguments(tiny, "training.learning_rate=0.01"), *small)
    adapter = tmp_path / "outputs/reward_adapter"
    config = json.loads((adapter / "adapter_config.json").read_text())
    assert (config["r"], config["lora_alpha"]) == (8, 16)

    plain = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny), adapter).eval()
    lm = load_model(tiny, adapter=adapter, cache="cache")
    prompt, response = lm.text.split(*PAIRS[0])
    labels = torch.tensor([[-100] * len(prompt) + [*response]])
    expected = -plain(input_ids=torch.tensor([prompt + response]), labels=labels).loss.item() * len(
        response
    )
    [untrained], [trained] = load_model(tiny, cache="cache").score(PAIRS[:1]), lm.score(PAIRS[:1])
    assert trained.logprob == close(expected) and untrained.logprob != close(expected)

    half = load_model(tiny, adapter=adapter, dtype="bfloat16").source.backend(Compute()).model
    # The adapter stays in float32, so that it is not rounded away.
    assert half.model.layers[0].mlp.up_proj.lora_B["default"].weight.dtype == torch.float32

    adapted = ["model=hf", f"model.name={tiny}", f"model.adapter={adapter}"]
    stages = "stages=[parse,utterances,score_llm]"
    swept = pragmeter(
        "-m", *adapted[:2], f"model.adapter=null,{adapter}", *small, "stages=grounding", "out=sweep"
    )
    assert swept.count("grounding: done") == 2
    with without_drawing():
        pragmeter(*adapted, *small, "stages=[grounding,grounding_report]")
    assert "score_llm: done" in pragmeter(*adapted, *small, stages)
    assert "would overwrite" in pragmeter(*adapted, "stages=grounding_reward", fails=True)
    pragmeter(*arguments(tiny), *small)  # replaces the adapter in place
    assert "different model weights" in pragmeter(*adapted, *small, "stages=score_llm", fails=True)
    assert "another adapter" in pragmeter(*small, "stages=grounding_report", fails=True)

    for other in (
        save_tiny(tmp_path / "wide", hidden_size=64),
        save_tiny(tmp_path / "thin", num_hidden_layers=1),
    ):
        with pytest.raises(UserError, match="does not fit"):
            load_model(other, adapter=adapter).score(PAIRS)
    with pytest.raises(UserError, match="no adapter at"):
        load_model(tiny, adapter=tmp_path)


def test_a_diverging_loss_stops_with_a_message(pragmeter, tmp_path):
    Path("pairs.csv").write_text(
        "phenomenon,context,correct,wrong\nrepair,A: no the left B:,left,right\n"
    )
    model = save_tiny(tmp_path / "sharp", initializer_range=1.0)
    settings = [
        "pairs.path=pairs.csv",
        "training.epochs=60",
        "training.learning_rate=0.3",
        "reward.wrong_weight=40",
        "reward.objective=reward",
    ]
    message = pragmeter(*arguments(model, *settings), fails=True)
    assert "diverged" in message and "reward.objective=bounded" in message
    assert not Path("outputs/reward_adapter").exists()


def test_training_on_a_test_case_is_refused(pragmeter, tiny):
    cases = pd.read_csv(ROOT / "data/cases.csv")[5:]
    cases.assign(context=cases["context"].str.partition("\n\n")[2].str.upper()).to_csv(
        "pairs.csv", index=False
    )
    assert "repeats the test case repair-3b" in pragmeter(
        *arguments(tiny, "pairs.path=pairs.csv"), fails=True
    )
