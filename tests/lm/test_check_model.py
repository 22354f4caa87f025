"""`pragmeter stages=check_model`."""

import re
from pathlib import Path

import pytest

from pipeline.lm.hf import causal
from tests.helpers import close
from tests.lm.adapters import save_adapter
from tests.lm.families import WINDOW, Reference, build
from tests.lm.test_gguf import convert


@pytest.fixture
def check_model(pragmeter):
    Path("scenes.csv").write_text(
        "scene,type,colour,target\n1,chair,red,yes\n1,chair,blue,\n1,fan,red,\n"
    )
    return lambda *model, **options: pragmeter(
        "stages=check_model", "corpus.path=scenes.csv", *model, **options
    )


def hub(folder):
    return "model=hf", f"model.name={folder}"


def test_it_shows_the_tokens_of_a_whole_turn_and_why_it_chose_them(check_model, tmp_path):
    plain = Reference(build(tmp_path / "model", "Gemma 3"))
    printed = check_model(*hub(tmp_path / "model"), "conversations=none")
    headings = "The prompt, which is not scored:|The answer, with|Start of a prompt"
    prompt, answer = re.split(headings, printed)[1:3]
    head, tail = (
        [int(token) for token in re.findall(r"(?m)^ +(\d+) ['\"]", part)]
        for part in (prompt, answer)
    )
    assert re.fullmatch(
        r"(?s)<bos><start_of_turn>user\n.*<start_of_turn>model\n", plain.tokenizer.decode(head)
    )
    assert plain.tokenizer.decode(tail) == "a red chair"
    assert sum(map(float, re.findall(r"' +(-\d+\.\d+)", answer))) == close(
        plain.logprob(head, tail), 2e-3
    )
    assert re.search("'<end_of_turn>' +ends a turn in the chat template", printed)
    assert re.search("'<eos>' +eos_token_id in the tokenizer", printed)
    assert f"beyond the window of {WINDOW} tokens" in printed and printed.count("agrees") == 4
    assert "It takes the token tree" in printed and not Path("outputs").exists()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("BART", "'<s>' +begins the tokenizer's labels"),
        ("Mamba", "cannot take the token tree"),
        ("Llama 2", "It also ends at ' </s>'"),
    ],
)
def test_other_kinds_of_model_pass(check_model, tmp_path, name, expected):
    printed = check_model(*hub(build(tmp_path / "model", name)))
    assert re.search(expected, printed) and "The model passes" in printed


@pytest.mark.extra
def test_a_gguf_file_and_an_adapter_pass(check_model, tmp_path):
    import peft

    path = convert(tmp_path, "Gemma 3", sliding_window=512, max_position_embeddings=8192)
    printed = check_model("model=gguf", f"model.path={path}")
    assert "beyond the window of 512 tokens" in printed and "The model passes" in printed
    adapter = save_adapter(
        tmp_path / "model", tmp_path / "adapter", peft.LoraConfig(target_modules=["v_proj"])
    )
    assert "The model passes" in check_model(*hub(tmp_path / "model"), f"model.adapter={adapter}")


def test_it_catches_a_scorer_that_ignores_the_window(check_model, tmp_path, monkeypatch):
    monkeypatch.setattr(causal, "window_of", lambda _: None)
    model = hub(build(tmp_path / "model", "Mistral", sliding_window=400))
    # A conversation is longer than the window.
    assert "differ from a plain pass" in check_model(*model, fails=True)
    printed = check_model(*model, "conversations=none", fails=True)
    assert re.search(r"in company +\d+ tokens +0\.0+\d+ +agrees", printed)
    assert "differ from a plain pass: beyond the window of 400 tokens" in printed


def test_it_refuses_what_cannot_be_scored(check_model, tmp_path):
    assert "sees later tokens" in check_model(*hub(build(tmp_path / "model", "BERT")), fails=True)
    assert "needs probabilities" in check_model(
        "model=api", "model.url=http://127.0.0.1:9/v1", "model.name=a", fails=True
    )
