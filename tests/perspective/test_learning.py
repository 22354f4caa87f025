"""Vision-language models, and each objective on paper and on a tiny real model."""

from functools import cache
from math import exp, log

import pytest
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from pipeline import load_model
from pipeline.errors import UserError
from pipeline.lm import Compute, Question
from pipeline.lm.vision import Viewer
from pipeline.perspective.playing.players import Players
from pipeline.perspective.settings import LearningSettings, PlaySettings
from pipeline.perspective.training import objectives
from pipeline.train.plan import Job
from tests.helpers import PROMPTS, close, read_yaml
from tests.perspective.scenes_3d import SMOLVLM, facing_scene, save_tiny_vlm

PARAMS = read_yaml("params.yaml")


@pytest.fixture(scope="module")
def models(tmp_path_factory, tiny_vlm):
    return {"idefics3": tiny_vlm, "llava": save_tiny_vlm(tmp_path_factory.mktemp("llava"), "llava")}


@pytest.fixture
def views(tmp_path):
    for colour in ("red", "green", "blue"):
        Image.new("RGB", (64, 64), colour).save(tmp_path / f"{colour}.png")
    return tuple(tmp_path / f"{colour}.png" for colour in ("red", "green", "blue"))


@cache
def plain(name):
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    return AutoProcessor.from_pretrained(name), model


def plain_inputs(name, question, answer=""):
    text = f"<|im_start|>User:<image>{question.text}<end_of_utterance>\nAssistant:{answer}"
    return plain(name)[0](text=text, images=[Image.open(question.images[0])], return_tensors="pt")


@pytest.mark.parametrize("kind", ["idefics3", "llava"])
def test_scores_and_greedy_answers_are_those_of_plain_transformers(models, views, tmp_path, kind):
    name, viewer = models[kind], Viewer(load_model(models[kind], cache=tmp_path))
    texts, (processor, model) = ["Where?", "Where is the blue ball now?", "Where?"], plain(name)
    questions = [Question(text, 0, (view,)) for text, view in zip(texts, views, strict=True)]
    scores = viewer.score(questions, ["1", "2", "on the left"])
    answers = viewer.generate(questions, 5)
    for question, answer_scores, written in zip(questions, scores, answers, strict=True):
        start = plain_inputs(name, question)["input_ids"].shape[1]
        for answer, score in zip([" 1", " 2", " on the left"], answer_scores, strict=True):
            inputs = plain_inputs(name, question, answer)
            rows = model(**inputs).logits[0, start - 1 : -1].log_softmax(-1)
            ids = inputs["input_ids"][0, start:]
            assert score == close(rows[range(len(ids)), ids].sum().item())
        alone = model.generate(**plain_inputs(name, question), max_new_tokens=5, do_sample=False)
        assert written == processor.decode(alone[0, start:]).strip()
    assert scores[0] != close(scores[2])

    sampled = viewer.generate(questions, 5, temperature=1)
    assert sampled != answers
    assert Viewer(load_model(name)).generate(questions[:1], 5, temperature=1) == sampled[:1]
    later = load_model(name, cache=tmp_path)
    assert Viewer(later).generate(questions, 5) == answers and "sight" not in vars(later._runner)
    assert viewer.score([Question("Is <image> a mark?", 0, views[:1])], ["1"])[0][0] < 0


@pytest.mark.full
def test_smolvlm_sees(views):
    questions = [
        Question("What colour is this image? Answer in one word.", 0, (view,))
        for view in views[::2]
    ]
    viewer = Viewer(load_model(SMOLVLM))
    assert [answer.lower().strip(".") for answer in viewer.generate(questions, 4)] == [
        "red",
        "blue",
    ]
    assert viewer.lm.text.decode(viewer.tokens("Red.", 4)) == " Red.<end_of_utterance>"
    assert viewer.lm.text.decode(viewer.tokens("Red.", 2)) == " Red."


def test_a_text_model_is_refused(tiny):
    with pytest.raises(UserError, match="it is a llama model"):
        Viewer(load_model(tiny)).check()


# Per token, with the choice blue and with the target blue. The first example is a success of two
# tokens, and the second a failure of four.
THEN = [[0.5, 0.5], [0.2, 0.4]]
INSIDE = [[0.55, 0.55], [0.22, 0.36]]
OUTSIDE = [[0.8, 0.8], [0.3, 0.1]]
BACKWARDS = [[0.25, 0.25], [0.1, 0.8]]


@pytest.mark.parametrize(
    ("objective", "now", "total"),
    [
        ("imitation", INSIDE, -log(0.55) - log(0.22)),
        ("contrastive", INSIDE, -log(0.22 / (0.22 + 0.36))),
        ("successes", INSIDE, -1.1),
        ("successes", OUTSIDE, -1.2),  # 1.6 is clipped
        ("successes", BACKWARDS, -0.5),  # a step the wrong way never is
        ("positives", INSIDE, -1.1 - 1.1),
        ("positives", OUTSIDE, -1.2 - 1.2),
        ("preference", THEN, -1 - (0.2 - 0.4)),  # the paper's reward
        ("preference", INSIDE, -1.1 - (0.22 - 0.36)),
        ("preference", OUTSIDE, -1.2 - (0.2 * 1.2 - 0.4 * 0.8)),
        ("preference", BACKWARDS, -0.5 - (0.1 - 0.8)),
    ],
)
def test_each_loss_on_paper(objective, now, total):
    tokens = torch.tensor([2.0, 4.0])
    logprobs, before = (torch.tensor(x).log() * tokens[:, None] for x in (now, THEN))
    found = objectives.loss(
        objective, logprobs, before, tokens, torch.tensor([True, False]), clip=0.2
    )
    assert found.item() == close(total / 2, 1e-6)


@pytest.mark.parametrize(
    ("kind", "objective", "choice"),
    [
        *(
            ("idefics3", objective, 1)
            for objective in ("contrastive", "positives", "preference", "imitation")
        ),
        *(("idefics3", objective, 0) for objective in ("successes", "preference")),
        ("llava", "preference", 1),
    ],
)
@pytest.mark.extra
def test_each_objective_moves_the_probabilities_its_way(
    models, views, tmp_path, kind, objective, choice
):
    from pipeline.perspective.training.learning import Example, train

    scene, text = facing_scene(0, speaker_images=[view.name for view in views]), "by the table"
    players = Players(
        PlaySettings(**PARAMS["play"] | {"max_tokens": 3}), PROMPTS.perspective, None, tmp_path, 0
    )
    settings = LearningSettings(
        **PARAMS["learning"] | {"objective": objective, "epochs": 5, "learning_rate": 1e-3}
    )
    lm, job = load_model(models[kind]), Job(0, Compute(), tmp_path)
    examples = [Example(scene, text, choice)]
    losses = train(lm, players, examples, settings, job, tmp_path / "adapter")["losses"]

    questions = [players.question(scene, ball) for ball in (choice, 0)]
    trained = load_model(models[kind], adapter=tmp_path / "adapter")
    (chosen, target), (chosen_after, target_after) = (
        [x / 3 for [x] in Viewer(m).score(questions, [text])] for m in (lm, trained)
    )
    first = {
        "imitation": -chosen,
        "contrastive": log(1 + exp(target - chosen)),
        "preference": exp(target) - exp(chosen),
    }
    assert losses[0] == pytest.approx(first.get(objective, -1) if choice else -1, rel=1e-2)
    if choice and objective == "contrastive":
        assert chosen_after - target_after > chosen - target
    elif choice and objective == "preference":
        assert exp(chosen_after) - exp(target_after) > exp(chosen) - exp(target)
    else:
        assert chosen_after > chosen


def test_examples_that_teach_nothing_have_no_gradient():
    for objective in ("contrastive", "successes", "positives", "preference", "imitation"):
        for success in (True, False):
            logprobs = torch.tensor([[-3.0, -2.0]], requires_grad=True)
            objectives.loss(
                objective, logprobs, logprobs.detach(), torch.ones(1), torch.tensor([success]), 0.2
            ).backward()
            chosen, target = logprobs.grad[0].tolist()
            assert (chosen < 0, target > 0) == (
                objectives.teaches(objective, success),
                objectives.needs_target(objective, success),
            )
