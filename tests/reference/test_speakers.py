"""Utterances, meaning functions and the RSA speaker."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pipeline.lm import Beams
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.measures import correlation
from pipeline.reference.measures.people import descriptions_of
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.semantics import meaning
from pipeline.reference.semantics.meaning_eval import evaluate, labelled_questions
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speakers import score_games
from pipeline.reference.speaking.games import games_of
from pipeline.reference.speaking.utterances import UtteranceSettings, build_utterances
from pipeline.stats import Estimate
from tests.helpers import (
    FURNITURE,
    PEOPLE,
    PROMPTS,
    SMOL,
    close,
    features,
    plain_logprobs,
    real,
    rsa_settings,
    scene_of,
)

BOTH = UtteranceSettings(
    sources=["logic", "topk"],
    path="-",
    beams={"a": 6, "the": 2},
    max_tokens=9,
    wordings=["plain"],
    orders=1,
)
SCENE = scene_of("large red chair left", "small red chair left")


def rsa_scores(scene, topk=(), **settings):
    games = games_of([scene], ["plain"], 1, 0)
    utterances, _ = build_utterances(
        games, FURNITURE, BOTH, [Beams(list(topk), 0)] * len(games), {}
    )
    asked, questions = meaning.questions_of(utterances, {scene.id: scene})
    meanings = asked.assign(
        meaning="rule", truth=meaning.by_rule(Reader(FURNITURE, "thesis"), questions)
    )
    return score_games(utterances, meanings, {scene.id: scene}, rsa_settings(**settings))


def test_the_ratios_of_table_4_1():
    corpus = read_corpus(real("tuna"), FURNITURE)
    scene = {s.id: s for s in corpus.scenes}[corpus.trials.set_index("trial")["scene"]["s177t1"]]
    prob = (
        rsa_scores(scene)
        .query("target == 'a large, grey desk facing forwards'")
        .set_index("utterance")["prob"]
    )
    texts = ["a grey thing facing forwards", "a large desk", "a thing facing to the left"]
    assert list(prob[texts] / prob["a grey thing"] * 0.033276) == close(
        [0.014261, 0.011092, 0], 1e-6
    )


def test_beams_are_merged_and_fragments_dropped():
    texts = [
        "a red chair",
        "a red  chair,",
        "the big one",
        "a large",
        "a large, red",
        "a chair facing",
        "a",
        "apple pie",
    ]
    table, dropped = build_utterances(
        games_of([SCENE], ["plain"], 1, 0)[:1], FURNITURE, BOTH, [Beams(texts, 3)], {}
    )
    assert dict(table.query("source != 'logic'")[["utterance", "source"]].to_numpy()) == {
        "a red chair": "both",
        "the big one": "topk",
    }
    assert (len(table), dropped) == (16 + 8 + 1, {"unfinished": 3, "fragments": 5})


def test_an_utterance_found_both_ways_counts_once_and_one_true_of_nothing_gets_zero():
    alone, with_topk = rsa_scores(SCENE), rsa_scores(SCENE, ["a red chair", "a green sofa"])
    assert list(with_topk.query("source != 'topk'")["prob"]) == close(list(alone["prob"]), 1e-12)
    assert list(with_topk.query("source == 'topk'")["prob"]) == [0, 0]


def test_above_depth_1_there_is_no_topk_analysis():
    assert set(rsa_scores(SCENE, ["a red chair", "the big one"], depth=2)["source"]) == {"logic"}


def test_the_speakers_settings():
    def ratio(**settings):
        prob = (
            rsa_scores(SCENE, ["the big one"], **settings)
            .query("target_id == '0'")
            .set_index("utterance")["prob"]
        )
        return prob["a chair"] / prob["a large chair"], "the big one" in prob

    assert ratio() == (close(13 / 7 / 2), True)
    assert ratio(cost="words", alpha=2) == (close((3 / 2 / 2) ** 2), True)
    assert ratio(cost="none", prior={"large": 3}) == (close(3 / 4), True)
    assert ratio(speaker="ibr") == (0, True)
    assert ratio(cost="none", depth=2) == (close(1 / 2), False)


def test_the_listing_is_seeded_and_does_not_lead_with_the_target():
    scene = scene_of(
        *(
            f"{size} {colour} fan left"
            for size in ("large", "small")
            for colour in ("red", "blue", "grey")
        )
    )
    assert scene.listing(3, 0) == scene.listing(3, 0) != scene.listing(3, 1)
    assert {scene.listing(seed, 0).index(scene.things[0]) for seed in range(60)} == set(range(6))


@pytest.mark.slow
def test_the_judge_is_equation_3_7(smol):
    prompt = smol.prompt(PROMPTS.for_judge(3, SCENE.things[0], "a blue sofa"))
    yes, no = (sum(plain_logprobs(SMOL, prompt, answer)) for answer in ("Yes", "No"))
    assert prompt.count("Object:") == 4
    assert list(meaning.by_prompt(smol, PROMPTS, 3, [("a blue sofa", SCENE.things[0])])) == close(
        [expit(yes - no)]
    )


@pytest.mark.parametrize("domain", [FURNITURE, PEOPLE], ids=["furniture", "people"])
@pytest.mark.parametrize("rule", ["wide", "thesis"])
@given(data=st.data())
def test_a_logic_utterance_is_read_back_exactly(domain, rule, data):
    values = {
        name: st.sampled_from(list(domain.attributes[name].wording)) for name in domain.varying
    }
    said = data.draw(st.fixed_dictionaries({}, optional=values))
    claims = Reader(domain, rule).read(domain.describe(said.items())).claims
    assert {(c.attribute, *c.values, c.denied) for c in claims if c.attribute in values} == {
        (*x, False) for x in said.items()
    }


@pytest.mark.parametrize(
    ("text", "true_of", "false_of"),
    [
        ("the larger couch", "large red sofa left", "small red sofa left"),
        ("desk, face-on", "large red desk front", "large red desk back"),
        ("the chair that isn't red", "large blue chair left", "large red chair left"),
        ("a fan not facing to the left", "large red fan back", "large red fan left"),
        ("not large, blue", "small blue fan left", "small red fan left"),
        ("not large or red", "small blue fan left", "small red fan left"),
        ("the red chair, not the blue sofa", "large red chair left", "large blue chair left"),
        ("the back of a large chair", "large red chair back", "large red chair front"),
        (
            "on the left of the screen is a blue chair",
            "large blue chair right",
            "large red chair left",
        ),
        ("the chair on the left", "large red chair right", "large red fan left"),
        ("top right fan, facing left", "large red fan left", "large red fan right"),
        ("facing the right of the screen", "large red fan right", "large red fan left"),
        ("the fan next to the blue sofa", "large red fan left", "large blue sofa left"),
        ("the desk in front of the fan", "large red desk back", "large red fan front"),
        ("grey desk with a red border", "large grey desk left", "large red desk left"),
        ("a red or blue chair, sideways", "large blue chair right", "large blue chair front"),
        ("one of the chairs facing foward", "large red chair front", "large red chair back"),
    ],
)
def test_the_wide_rule(text, true_of, false_of):
    reading = Reader(FURNITURE, "wide").read(text)
    assert (reading.true_of(features(true_of)), reading.true_of(features(false_of))) == (
        True,
        False,
    )


def test_both_rules_on_peoples_descriptions():
    corpus = read_corpus(real("tuna"), FURNITURE)
    descriptions, counts = descriptions_of(corpus.trials, FURNITURE)
    table, questions = labelled_questions({s.id: s for s in corpus.scenes}, descriptions, FURNITURE)
    people = (table["set"] == "people").to_numpy()
    thesis, wide = (
        evaluate(
            meaning.by_rule(Reader(FURNITURE, rule), questions)[people],
            table["label"][people].to_numpy(),
            0.5,
        )
        for rule in ("thesis", "wide")
    )
    assert counts["descriptions"] == 221
    assert [thesis["precision"], thesis["recall"], thesis["f1"]] == close(
        [0.73, 0.97, 0.836], 0.005
    )
    assert wide["f1"] >= 0.92


def test_the_best_threshold():
    result = evaluate(
        np.array([0.1, 0.6, 0.7, 0.8, 0.9]), np.array([False, False, False, True, True]), 0.5
    )
    assert (result["accuracy"], result["precision"], result["recall"]) == (0.6, 0.5, 1)
    assert (result["best"]["threshold"], result["best"]["f1"]) == (0.8, 1)


def correlations(rsa, logprob):
    llm = rsa.assign(logprob_open=logprob, logprob_open_other=logprob)
    scores = correlation.join_scores(llm, rsa)
    return (
        correlation.summarise(scores, correlation.per_game(scores), {x: x for x in rsa["scene"]})
        .query("speaker == 'model'")
        .iloc[0]
    )


def test_log_probabilities_near_minus_800_do_not_underflow():
    rsa = rsa_scores(SCENE)
    row = correlations(rsa, np.log(rsa["prob"] + 0.01) - 800)
    assert [row[kind].value for kind in ("pcc", "srcc", "pooled_pcc", "pooled_srcc")] == close(
        [1] * 4
    )


def test_a_constant_column_is_left_out_and_counted():
    rsa = rsa_scores(SCENE)
    logprob = np.log(rsa["prob"] + 0.01)
    one = correlations(rsa.assign(prob=rsa["prob"].where(rsa["target_id"] == "0", 0)), logprob)
    both = correlations(rsa.assign(prob=0.0), logprob)
    assert (one["pcc"].value, one["undefined"]) == (close(1), 1)
    assert (both["pcc"], both["pooled_srcc"], both["undefined"]) == (Estimate(), Estimate(), 2)


def test_the_unit_is_the_scene():
    rsa = pd.concat(
        [
            rsa_scores(SCENE),
            rsa_scores(scene_of("large red fan left", "large blue fan back", name="b")),
        ]
    )
    row = correlations(rsa, -rsa["utterance"].str.len() / 9)
    assert (row["games"], row["pcc"].n, row["pooled_pcc"].n) == (4, 2, 2)
    assert len(logic_utterances(SCENE.things, FURNITURE)) == 24
