"""Replies of chat servers that think, refuse, fail or list tokens, and local models that think."""

import math
import time
from pathlib import Path

import pandas as pd
import pytest

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, ModelSpec, Question, open_model
from pipeline.lm.endpoint import Endpoint
from pipeline.lm.options import pick
from pipeline.lm.thinking import ThinkingModel
from tests.helpers import close, plain_logprobs
from tests.lm.families import build, chatml
from tests.lm.servers import answering

pytestmark = pytest.mark.extra

QUESTIONS = [Question(f"Question {n}") for n in range(40)]


def connect(server, cache=None, **keys):
    spec = ModelSpec(backend="api", url=server.url, name="any", **keys)
    return open_model(spec, Compute(concurrency=1), cache)


def reply(content, finish_reason="stop", listed=None, **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": finish_reason}
    if listed:
        top = [{"token": token, "logprob": math.log(prob)} for token, prob in listed.items()]
        choice["logprobs"] = {"content": [{"top_logprobs": top}]}
    return {"choices": [choice]}


def refusal(message):
    return 400, {"error": {"message": message}}


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content", None])
def test_reasoning_is_kept_apart_and_has_its_own_budget(field):
    def thinker(request):
        """Needs 1,000 tokens to think."""
        thought, has_room = "Is it 1? No.", request["max_tokens"] > 1000
        answer, reason = ("2", "stop") if has_room else ("", "length")
        if field:
            return reply(answer, reason, **{field: thought})
        return reply(f"<think>{thought}" + has_room * f"</think>\n{answer}", reason)

    with answering(thinker) as server:
        assert connect(server).answer(QUESTIONS[:3], 16) == ["2"] * 3
    assert [request["max_tokens"] for request in server.requests] == [256] + [256 + 2048] * 3


def test_a_reply_that_is_cut_off_or_refused_is_no_answer(tmp_path):
    def respond(request):
        number = request["messages"][0]["content"][-1]
        if number == "1" and request["max_tokens"] < 500:
            return reply("the large, bl", "length")
        return reply(None, refusal="I won't.") if number == "2" else reply("the fan")

    with answering(respond) as server:
        model = connect(server, tmp_path)
        assert model.answer(QUESTIONS[:3], 16) == ["the fan", "", ""]
        assert "1 of 3 replies of any were cut off. Raise model.answer_tokens" in model.cautions[0]
        assert "were refusals" in model.cautions[1]
        # More room asks only that one again, and a text that is meant to be cut is kept.
        assert (
            connect(server, tmp_path, answer_tokens=500).answer(QUESTIONS[:3], 16)[1] == "the fan"
        )
        assert len(server.requests) == 5  # the first cut-off reply is tried as reasoning, too
        assert connect(server).generate(QUESTIONS[1:2], 3) == ["the large, bl"]


@pytest.mark.parametrize(
    ("content", "setting"), [("", "thinking_tokens"), ("the", "answer_tokens")]
)
def test_if_most_replies_are_cut_off_the_run_stops_early(tmp_path, content, setting):
    with answering(lambda _: reply(content, "length")) as server:
        for _ in range(2):  # running it again does not walk past the cached replies
            with pytest.raises(UserError, match=f"8 of 8 replies .*\nRaise model.{setting}"):
                connect(server, tmp_path).answer(QUESTIONS, 16)
    # Eight replies are read. One more may be under way, and the first is also tried as reasoning.
    assert len(server.requests) <= 10


@pytest.mark.parametrize("concurrency", [1, 3])
def test_requests_wait_for_a_slow_reader(concurrency):
    spec = ModelSpec(backend="api", url="http://127.0.0.1:1", name="any")
    asked, read = [], []
    for number, _ in Endpoint(spec, Compute(concurrency=concurrency)).each(asked.append, range(30)):
        time.sleep(0.005)
        assert len(asked) <= len(read) + 2 * concurrency
        read.append(number)
    assert sorted(read) == sorted(asked) == list(range(30))


@pytest.mark.parametrize(
    "failure",
    [{"error": {"message": "overloaded"}}, {"choices": []}, reply("th", "error"), "a page"],
)
def test_an_error_inside_a_200_is_retried_and_never_cached(tmp_path, failure):
    script = [failure] * 7 + [reply("ok")]
    with answering(lambda _: script.pop(0)) as server:
        with pytest.raises(UserError, match="did not answer"):
            connect(server, tmp_path).generate(QUESTIONS[:1], 5)
        assert connect(server, tmp_path).generate(QUESTIONS[:1], 5) == ["ok"]


def test_bytes_that_are_no_text_are_no_answer_and_are_not_asked_for_again():
    with answering(lambda _: (500, {"error": {"message": "Failed to parse input at pos 4"}})) as x:
        model = connect(x)
        assert model.answer(QUESTIONS[:1], 5) == [""] and "no text" in model.cautions[0]
    assert len(x.requests) == 1


def test_only_the_empty_replies_of_the_release_are_asked_again(tmp_path):
    with answering(lambda _: reply("")) as server:
        old = connect(server, tmp_path).calls
        requests = [[question.text, 0, [], 5, 1.0] for question in QUESTIONS[:2]]
        old.answer("generate", requests, lambda _: [[(0, "kept"), (1, "")]])
        for _ in range(2):  # a reply that really is empty is then kept
            model = connect(server, tmp_path)
            assert model.answer(QUESTIONS[:2], 5, 1.0) == ["kept", ""]
    assert len(server.requests) == 1 and "an earlier release" in model.cautions[0]


def test_a_strict_server_runs_and_the_report_says_how(pragmeter, no_drawing):
    def strict(request):
        for field in ("top_k", "max_tokens", "temperature", "min_p"):
            if field in request:
                instead = " Use 'max_completion_tokens'." * (field == "max_tokens")
                return refusal(f"Unsupported parameter: '{field}'.{instead}")
        return reply("the large chair")

    with answering(strict) as server:
        model = ["model=api", f"model.url={server.url}", "model.name=any"]
        few = [
            "sensitivity.repeats=1",
            "sensitivity.samples=1",
            "+domain.contrast=[size,colour,type]",
        ]
        effort = "+model.request.reasoning_effort=low"
        pragmeter("stages=sensitivity", *model, *few, effort)
        pragmeter("stages=correlate", *model, *few, effort)
    assert server.requests[-1].items() >= {"reasoning_effort": "low", "top_p": 1}.items()
    page = Path("outputs/report.html").read_text()
    assert "does not allow a temperature of 1" in page and "refuses to set min_p, top_k" in page


def test_reasoning_that_shows_only_by_its_closing_tag_gets_its_budget():
    def thinker(request):
        has_room = request["max_tokens"] > 1000
        return reply("Is it 1? No.</think>2") if has_room else reply("Is it 1?", "length")

    with answering(thinker) as server:
        assert connect(server).answer(QUESTIONS[:3], 16) == ["2"] * 3


def test_an_error_for_running_out_of_tokens_is_reasoning_that_was_cut_off():
    def thinker(request):
        problem = "Could not finish: max_tokens or model output limit was reached."
        return reply("2") if request["max_tokens"] > 1000 else refusal(problem)

    with answering(thinker) as server:
        model = connect(server)
        assert model.answer(QUESTIONS[:2], 16) == ["2"] * 2 and not model.cautions


def test_a_message_after_reasoning_keeps_to_its_limit():
    with answering(lambda _: reply("the red one " * 50, reasoning="Hm.")) as server:
        model = connect(server, thinking=True)
        assert model.generate(QUESTIONS[:1], 4) == ["the red one the"]
    assert "long messages were cut here" in model.cautions[0]


def test_one_hard_prompts_samples_do_not_stop_the_run():
    def respond(request):
        is_hard = request["messages"][0]["content"] == "Hard"
        return reply("the", "length") if is_hard else reply("the fan")

    with answering(respond) as server:
        answers = connect(server).answer([Question("Hard", n) for n in range(20)] + QUESTIONS, 16)
    assert answers == [""] * 20 + ["the fan"] * len(QUESTIONS)


@pytest.mark.parametrize("problem", ["Logprobs are not enabled.", "This model cannot do that."])
def test_a_server_that_refuses_to_list_tokens_still_answers(problem):
    with answering(lambda x: refusal(problem) if "logprobs" in x else reply("2")) as server:
        model = connect(server)
        assert model.choose(QUESTIONS[:1], 16) == [("2", None)] and not model.lists_first_tokens


def test_a_field_that_the_user_set_is_never_dropped():
    with answering(lambda _: refusal("Bad value of reasoning_effort.")) as server:
        model = connect(server, request={"reasoning_effort": "huge"})
        with pytest.raises(UserError, match=r"reasoning_effort.*\n.*model\.request") as stopped:
            model.answer(QUESTIONS[:1], 5)
    assert "model.url" not in str(stopped.value)


def test_an_option_outside_the_list_is_bounded_and_not_zero(pragmeter, no_drawing):
    listed = {"1": 0.5, " 1": 0.1, "2": 0.2, "The": 0.05}
    Path("items.csv").write_text("item,context,option\n1,Pick.,a\n1,,b\n1,,c\n")
    with answering(lambda _: reply("1", listed=listed)) as server:
        [picked] = pick(connect(server), [("Which?", 3)])
        model = ["model=api", f"model.url={server.url}", "model.name=any"]
        assert "lists the likeliest first tokens" in pragmeter("stages=check", *model)
        printed = pragmeter("stages=choices", "choices.path=items.csv", *model)
    assert picked.probs == close([0.6 / 0.85, 0.2 / 0.85, 0.05 / 0.85])
    asked = pd.read_parquet("outputs/choices_asked.parquet").query("method == 'label'")
    assert asked["is_bound"].tolist() == (asked["position"] == 3).tolist()
    assert "allows only label and written" in printed and "33.3% of the labels" in printed


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    template = chatml("<think>\n\n</think>\n\n")  # which leaves the model to open its reasoning
    return build(tmp_path_factory.mktemp("qwen"), "Qwen 3", {"template": template})


def thinking(folder, writes):
    """A model that thinks, and whose reasoning is `writes`, since a random model never ends one."""

    class Scripted(ThinkingModel):
        def _continued(self, kind, prompts, *rest):
            return (
                [writes] * len(prompts)
                if kind == "think"
                else super()._continued(kind, prompts, *rest)
            )

    model = open_model(
        ModelSpec(name=str(folder), thinking=True, thinking_tokens=9), Compute(), None
    )
    model.__class__ = Scripted if writes else type(model)
    return model


def test_a_local_model_is_scored_after_its_own_reasoning(qwen):
    lm = thinking(qwen, "<think>\nthe red one</think>\n\nand more")
    prompt = lm.prompt("Name it.", prefill="a")
    opening = load_model(qwen).prompt("Name it.").partition("<think>")[0]
    reasoned = f"{opening}<think>\nthe red one</think>\n\na"
    [score] = lm.score([(prompt, " red chair")])
    assert score.token_logprobs == close(plain_logprobs(qwen, reasoned, " red chair"))
    assert lm.generate([Question("Name it.")], 3) != [""] and not lm.cautions


def test_local_reasoning_that_is_cut_off_is_no_answer(qwen):
    lm = thinking(qwen, "<think>\nthe red")
    assert lm.answer(QUESTIONS[:2], 3) == ["", ""] and "2 of 2 replies" in lm.cautions[0]
    with pytest.raises(UserError, match=r"Raise model\.thinking_tokens from 9"):
        lm.score([(lm.prompt(question.text), "a") for question in QUESTIONS])


def test_a_model_that_does_not_reason_answers_at_once_or_is_refused(qwen, tiny):
    lm = thinking(qwen, None)
    assert lm.thought_out([lm.prompt("Name it.")])[0].endswith("assistant\n")
    assert lm.calls.computed == 1 and "did not reason" in lm.cautions[0]
    with pytest.raises(UserError, match="no chat template with a place for reasoning"):
        thinking(tiny, None).prompt("Name it.")
