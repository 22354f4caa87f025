"""`rsa.prior` counts wherever a listener is imagined, and no scene's scores depend on the others.

The scenes are model-written.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pipeline import load_model
from pipeline.lm.options import pick
from pipeline.reference.measures import fitting, listening, profile
from pipeline.reference.measures.choices import Choice
from pipeline.reference.report import findings
from pipeline.reference.scenes import GAME, logic_utterances
from pipeline.reference.speaking.pairs import generate_pairs
from tests.helpers import FURNITURE, PROMPTS, close, features, rsa_settings, scene_of

WEIGHTS = {"large": 6.0, "red": 0.2}
SETTINGS = rsa_settings(prior=WEIGHTS)
SCENES = [pair.scenes["needed"] for pair in generate_pairs(FURNITURE, 1, seed=1)[::4]]
THREE = scene_of(
    "large red chair left", "small red chair left", "large blue fan left", name="three"
)


def games_of(speak):
    """The games of a speaker whose weights, by [utterance, object], follow from L0 and a prior."""
    games = []
    for scene in SCENES:
        logic = logic_utterances(scene.things, FURNITURE)
        truth = scene.truth(logic.values())
        prior = [
            np.prod([WEIGHTS.get(value, 1) for _, value in thing.features])
            for thing in scene.things
        ]
        literal = truth * prior / (truth @ prior)[:, None]
        weights = speak(literal, np.array([[len(text)] for text in logic]))
        with np.errstate(divide="ignore"):
            logprobs = np.log(weights / weights.sum(axis=0)).T
        games += [
            Choice(scene, n, [*logic], [*logic.values()], truth, x, x)
            for n, x in enumerate(logprobs)
        ]
    return games


def test_an_rsa_speaker_with_a_prior_gets_its_alpha_and_its_own_likelihood_back():
    games = games_of(lambda literal, length: (literal / length) ** 2)
    assert fitting.estimate_alpha(games, SETTINGS.prior_of).value == close(2)
    assert abs(fitting.estimate_alpha(games).value - 2) > 0.05
    fit = (
        fitting.compare_speakers(games, "characters", SETTINGS.prior_of)
        .set_index("speaker")
        .loc["rsa_1"]
    )
    own = [game.logprob[game.true] for game in games]
    assert (fit["alpha"], fit["log_likelihood"].value) == close(
        (2, np.mean([np.exp(x) @ x for x in own]))
    )


def test_a_best_responder_with_a_prior_is_predicted_without_lapses():
    games = games_of(lambda literal, _: 1.0 * np.isclose(literal, literal.max(axis=0)))
    fit = (
        fitting.compare_speakers(games, "characters", SETTINGS.prior_of)
        .set_index("speaker")
        .loc["ibr"]
    )
    entropies = [np.log(np.isfinite(game.logprob).sum()) for game in games]
    assert fit["log_likelihood"].value == close(-np.mean(entropies))


def test_the_literal_listeners_success_follows_the_prior():
    logic = logic_utterances(THREE.things, FURNITURE)
    says_chair = np.array([0 if said == features("chair") else -1000.0 for said in logic.values()])
    game = Choice(
        THREE, 0, [*logic], [*logic.values()], THREE.truth(logic.values()), says_chair, says_chair
    )
    for target, success in enumerate([6 / 7, 1 / 7]):
        measures = profile.expectations(replace(game, target=target), FURNITURE, SETTINGS)["model"]
        assert measures["listener_success"] == close(success, 1e-9)


def test_a_runs_findings_are_fitted_under_its_prior():
    games = games_of(lambda literal, length: (literal / length) ** 2)[::3]
    scores = pd.concat(
        pd.DataFrame(
            {
                "scene": game.scene.id,
                "target_id": game.scene.things[game.target].id,
                "utterance": game.texts,
            }
        ).assign(logprob=game.logprob, variant="plain/0", source="logic", own=False)
        for game in games
    )
    scores = scores.assign(
        **dict.fromkeys(["logprob_other", "logprob_open", "logprob_open_other"], scores["logprob"])
    )
    rsa_scores = scores[[*GAME, "utterance", "source", "own"]].assign(
        meaning="rule", prob=1.0, prob_literal=1.0
    )
    trials = pd.DataFrame(columns=["description", "annotation", "condition", "pair"])
    scenes = {scene.id: scene for scene in SCENES}
    fitted = findings.of_reference(
        scenes, trials, scores, rsa_scores, domain=FURNITURE, rsa=SETTINGS
    ).profile
    assert (fitted.alpha.value, fitted.speakers.set_index("speaker")["alpha"]["rsa_1"]) == close(
        (2, 2)
    )


@pytest.fixture(scope="module")
def model(tiny):
    return load_model(tiny)


def test_a_scene_of_ten_objects_does_not_change_how_a_listener_hears_the_others(model):
    ten = scene_of(*["chair"] * 9, "blue chair", name="ten")

    def heard(*scenes):
        return listening.listen(model, scenes, FURNITURE, PROMPTS, rsa_settings(), 0)

    alone = pd.concat([heard(THREE), heard(ten)], ignore_index=True)
    assert set(alone["scene"]) == {"three", "ten"}
    pd.testing.assert_frame_equal(heard(THREE, ten), alone, atol=1e-5)


def test_only_a_question_with_ten_options_needs_a_stop_after_its_number(model):
    counts = [2, 12, 9, 10]
    for count, picked in zip(
        counts, pick(model, [("Which?", count) for count in counts]), strict=True
    ):
        scores = model.score(
            [(model.prompt("Which?"), str(n + 1)) for n in range(count)], stop=True
        )
        weights = np.exp(
            [score.logprob_ended if count >= 10 else score.logprob for score in scores]
        )
        assert picked.probs == close(weights / weights.sum(), 1e-5)
