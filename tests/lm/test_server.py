"""Chat servers: a real one, and a mock for the faults that a real one does not show on demand."""

import json
import socket
from pathlib import Path

import pandas as pd
import pytest

from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, Question, open_model
from tests.helpers import write_trial
from tests.lm.servers import real_server

pytestmark = pytest.mark.extra

KEY = "sk-test-0123456789abcdef"


def connect(url, cache=None, **compute):
    return open_model(ModelSpec(backend="api", url=url, name="smol"), Compute(**compute), cache)


@pytest.fixture(scope="module")
def server(gguf_f32):
    options = ["--api_key", KEY, "--interrupt_requests", "false", "--logits_all", "false"]
    with real_server("llama-cpp-python", gguf_f32, *options) as url:
        yield url


def test_a_real_server_answers_as_the_local_model_does(server, smol, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    questions = [Question("What is the capital of France?"), Question("Count to three.")]
    assert connect(server, tmp_path).generate(questions, 5) == smol.generate(questions, 5)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key-9876543210")
    # The cache needs no key.
    assert connect(server, tmp_path).generate(questions, 5) == smol.generate(questions, 5)
    with pytest.raises(UserError, match="401"):
        connect(server).generate(questions, 5)


@pytest.mark.full
def test_a_real_server_takes_both_roles_and_the_key_is_stored_nowhere(
    server, pragmeter, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write_trial(
        Path("scenes/a.xml"), "large red chair left", "large red fan left", "large blue chair left"
    )
    monkeypatch.setattr("pipeline.reference.measures.sensitivity.ANSWER_TOKENS", 10)
    monkeypatch.setattr("pipeline.lm.options.ANSWER_TOKENS", 2)
    printed = pragmeter(
        *(
            "model=api",
            f"model.url={server}",
            "model.name=smol",
            "corpus.path=scenes",
            "+domain.max_attributes=1",
        ),
        *(
            "stages=[parse,sensitivity,correlate,listener]",
            "sensitivity.repeats=1",
            "sensitivity.samples=1",
        ),
        "+domain.contrast=[size,colour,type]",
    )
    answers = pd.read_parquet("outputs/sensitivity.parquet")
    metrics = json.loads(Path("outputs/metrics.json").read_text())
    assert metrics["counts"]["sensitivity"]["answers"] == len(answers) == 36
    assert (
        metrics["counts"]["sensitivity"]["unreadable"] == (answers["status"] == "unreadable").sum()
    )
    assert metrics["profile"]["context_sensitivity"].keys() == {"value", "low", "high"}
    assert json.loads(Path("outputs/listener.json").read_text())["questions"] > 0
    assert KEY not in printed
    assert not [
        file for file in Path().rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_a_stage_that_needs_probabilities_says_so_before_any_work(pragmeter, mock):
    message = pragmeter("model=api", f"model.url={mock.url}", "model.name=x", fails=True)
    assert "Stage utterances needs probabilities" in message
    assert not mock.requests and not Path("outputs").exists()


def test_429_and_500_are_retried_and_an_empty_reply_is_kept(mock):
    mock.script = [(429, "slow down"), (500, "oops"), (200, None)]
    assert connect(mock.url, concurrency=1).generate([Question("a"), Question("b")], 5) == [
        "",
        "ok",
    ]
    assert len(mock.requests) == 4


def test_a_lasting_fault_keeps_earlier_replies_and_hides_the_key(mock, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    mock.script = [(200, "first"), (500, f"bad key {KEY}"), (500, f"bad key {KEY}")]
    with pytest.raises(UserError, match=r"bad key \[key\]"):
        connect(mock.url, tmp_path, concurrency=1, retries=1).generate(
            [Question("a"), Question("b")], 5
        )
    assert connect(mock.url, tmp_path).generate([Question("a"), Question("b")], 5) == [
        "first",
        "ok",
    ]


def test_concurrency_is_bounded_through_429s(mock):
    mock.script = [(429, "slow down")] * 3
    assert (
        connect(mock.url, concurrency=3).generate([Question("a", n) for n in range(12)], 5)
        == ["ok"] * 12
    )
    assert mock.most_active <= 3


def test_a_silent_server_times_out():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(UserError, match="timed out"),
    ):
        connect(f"http://127.0.0.1:{silent.getsockname()[1]}/v1", timeout=0.2, retries=0).generate(
            [Question("a")], 5
        )


def test_an_image_is_sent_inline_and_cached_by_content(mock, tmp_path):
    image, model = tmp_path / "view.png", connect(mock.url, tmp_path / "cache")
    for content in (b"one", b"one", b"two"):
        image.write_bytes(content)
        model.generate([Question("What is this?", images=(image,))], 5)
    sent = [request["messages"][0]["content"][0]["image_url"]["url"] for request in mock.requests]
    assert sent == ["data:image/png;base64,b25l", "data:image/png;base64,dHdv"]


@pytest.mark.usefixtures("no_drawing")
def test_a_real_server_takes_the_prompt_test_and_plays_flowers(server, pragmeter, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("pipeline.grounding.choice.TURN_TOKENS", 4)
    monkeypatch.setattr("pipeline.lm.options.ANSWER_TOKENS", 4)
    Path("cases.csv").write_text(
        "phenomenon,context,correct,wrong\nrepair,A: go south B:,going south,going north\n"
    )
    pragmeter(
        *("model=api", f"model.url={server}", "model.name=smol", "cases.path=cases.csv"),
        *(
            "stages=[grounding_prompt,grounding_report,flowers_llm]",
            "players.trials=1",
            "players.games=1",
            "flowers.language=false",
        ),
    )
    [row] = pd.read_parquet("outputs/grounding_prompt.parquet").to_dict("records")
    assert row["next_turn"] and row["answer_correct_first"] and row["answer_correct_second"]
    metrics = json.loads(Path("outputs/grounding_metrics.json").read_text())
    unreadable = metrics["prompt"]["outputs"]["unreadable"]
    assert unreadable == pd.isna([row["prob_correct_first"], row["prob_correct_second"]]).sum()
    assert (
        pd.read_parquet("outputs/flowers_llm.parquet")["answer"].str.len().gt(0).tolist()
        == [True] * 3
    )
