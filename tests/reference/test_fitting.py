"""The fitted speakers, against plain loops, closed forms and the figures of Degen et al."""

import math
import random

import numpy as np
import pandas as pd
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

import pragmeter
from benchmarks.recovery import recover
from pipeline.errors import UserError
from pipeline.io.files import write
from pipeline.reference.fitting import fits, speakers
from pipeline.reference.fitting.likelihood import Likelihood
from pipeline.reference.fitting.norms import Norms, read_norms
from tests.helpers import ROOT, close, real
from tests.reference import participants
from tests.reference.participants import SPEAKERS, SPOKEN, experiment_of, simulate

SCENES = ROOT / "data/examples/colour_size.csv"
ANSWERS = ROOT / "data/examples/colour_size_answers.csv"


def fitted(experiment, *names, norms=None):
    games, choices = fits.of_people(experiment, norms or Norms())
    return fits.fit_speakers(games, choices, names or None, folds=5, seed=0), games, choices


@pytest.mark.parametrize("speaker", SPEAKERS)
@given(seed=st.integers(0, 10**6), attributes=st.sampled_from([2, 3]))
@settings(max_examples=6)
def test_a_speaker_gives_the_probabilities_of_its_definition(speaker, seed, attributes):
    rng, names = random.Random(seed), SPOKEN[:attributes]
    values = participants.draw_values(speaker, names, rng)
    scenes = participants.draw_scenes(names, 9, rng)
    experiment = experiment_of(scenes, [("p", n, names) for n in range(len(scenes))])
    games, _ = fits.of_people(experiment, Norms())
    versions = speakers.theories(games, np.ones(attributes))[speaker]
    [theory] = [x for x in versions if x.order == tuple(values.get("order", ()))]
    probs = scipy.special.softmax(np.where(games.offered, theory.score(games, values), -np.inf), 1)
    for objects, row in zip(scenes, probs, strict=True):
        for said, expected in participants.probabilities(speaker, objects, values).items():
            assert row[games.utterances.index(frozenset(said))] == close(expected, 1e-9)


@pytest.mark.parametrize("speaker", SPEAKERS)
def test_the_maximum_is_that_of_a_general_optimiser(speaker):
    experiment, _ = simulate(speaker, 0, participants=10, scenes=20)
    fit = fitted(experiment, "continuous")[0]["continuous"]
    starts = np.random.default_rng(0).uniform(0.1, 0.9, (2, len(fit.point)))
    for start in starts:
        loss = lambda point: -fit.likelihood.of_each(point).sum()  # noqa: E731
        result = scipy.optimize.minimize(loss, start, bounds=[(0, 1)] * len(start))
        assert fit.loglik > -result.fun - 0.01


def one_cost(said_by):
    """Scenes where `size` or nothing is said, so that the literal speaker is one logit."""
    scenes = [[{"size": "size0"}, {"size": "size1"}]] * 50
    answers = [
        (f"p{who}", n, ["size"] if said_by(who, n) else []) for who in range(50) for n in range(50)
    ]
    games, choices = fits.of_people(experiment_of(scenes, answers), Norms())
    likelihood = Likelihood(speakers.theories(games, np.ones(1))["literal"][0], games, choices)
    return likelihood.intervals(likelihood.best()[0])[0]["cost_size"]


def test_an_interval_is_the_logits_and_widens_when_participants_differ():
    independent = one_cost(lambda who, n: (who + n) % 5 == 0)
    margin = scipy.stats.t.isf(0.025, 49) / math.sqrt(2500 * 0.2 * 0.8)
    assert independent.value == close(math.log(4))
    assert (independent.high - independent.low) / 2 == close(margin, 0.002)

    # If each participant always does the same, there are 50 answers and not 2,500.
    by_person = one_cost(lambda who, n: who % 5 == 0)
    assert (by_person.high - by_person.low) / 2 == close(margin * math.sqrt(50), 0.03)


def test_held_out_answers_do_not_shape_their_own_fit():
    scenes = [[{"size": "size0"}, {"size": "size1"}]] * 2
    hits = [1, 3]  # of 10, in each of the two scenes
    answers = [(f"p{x}", n, ["size"] if x < hits[n] else []) for n in (0, 1) for x in range(10)]
    fit = fitted(experiment_of(scenes, answers), "literal")[0]["literal"]
    expected = math.log(0.3) + 9 * math.log(0.7) + 3 * math.log(0.1) + 7 * math.log(0.9)
    assert fit.held_out.sum() == close(expected, 0.02)
    assert fit.loglik == close(4 * math.log(0.2) + 16 * math.log(0.8))


@pytest.mark.parametrize("speaker", SPEAKERS)
def test_a_speakers_own_data_picks_it(speaker):
    counts = recover(speaker, 0, attributes=2)
    assert counts["picked"] and counts["inside"] >= counts["parameters"] - 1


@pytest.mark.full
@pytest.mark.parametrize("speaker", SPEAKERS)
def test_recovery_over_many_simulations(speaker):
    counts = [recover(speaker, seed, attributes=2) for seed in range(50)]
    assert np.mean([x["picked"] for x in counts]) >= 0.9
    assert sum(x["inside"] for x in counts) >= 0.9 * sum(x["parameters"] for x in counts)


def test_parameters_and_speakers_that_the_data_cannot_separate_are_named():
    """In one kind of scene, only alpha's sum with a cost matters, and two speakers are equal."""
    target, other = {"size": "size0", "colour": "colour0"}, {"size": "size1", "colour": "colour0"}
    scenes = [[target, other, {"size": "size1", "colour": "colour1"}]] * 9
    said = [["size"]] * 14 + [["colour"]] * 2 + [["size", "colour"]] * 4
    answers = [(f"p{x}", n, said[(x + n) % 20]) for n in range(9) for x in range(20)]
    found, games, choices = fitted(experiment_of(scenes, answers))
    rows = {row["speaker"]: row for row in fits.tables("people", games, choices, found)[0]}
    assert "alpha and cost_size" in rows["rsa"]["trade_offs"]
    assert rows["literal"]["trade_offs"] == "" and rows["rsa"]["standing"] in {"best", "tied"}
    assert sorted(row["standing"] for row in rows.values()).count("tied") >= 2


def test_saying_nothing_is_a_candidate_only_if_it_is_not_rare(caplog):
    scenes = [[{"size": f"size{n}", "colour": "colour0"} for n in (0, 1)]]
    for silent, candidates, counted in [(0, 3, 40), (1, 3, 39), (4, 4, 40)]:
        answers = [(f"p{n}", 0, [] if n < silent else ["size"]) for n in range(40)]
        games, choices = fits.of_people(experiment_of(scenes, answers), Norms())
        assert (games.offered.sum(), len(choices.game)) == (candidates, counted)
    assert caplog.text.count("are rare") == 1 and "(1 of 40)" in caplog.text


def test_norms_may_name_the_noun_that_a_scene_shares():
    scenes = pd.DataFrame({"scene": "s", "type": "pear", "colour": ["blue", "green"]})
    scenes["target"] = ["yes", ""]
    scenes["size"] = "small"
    said = ["blue pear"] * 3 + ["small blue pear"] * 2 + ["small pear"]
    answers = pd.DataFrame({"participant": list("abcdef"), "scene": "s", "description": said})

    def loglik(utterance):
        rows = [(utterance, "blue pear", 0.3), (utterance, "green pear", 0.7)]
        norms = pd.DataFrame(rows, columns=["utterance", "object", "typicality"])
        return pragmeter.fit(scenes, answers, speakers="typicality", typicality=norms)["loglik"][0]

    # No candidate is `green pear`, so its ratings change nothing.
    assert loglik("small blue pear") == close(loglik("small blue"), 1e-6)
    assert abs(loglik("small blue pear") - loglik("green pear")) > 0.01


def test_a_users_copy_of_rsa_is_fitted_as_ours_is(tmp_path):
    write(
        tmp_path / "mine.py",
        """import numpy as np, pragmeter

@pragmeter.speaker
def twin(game, alpha):
    return pragmeter.rsa.speaker(game.truth, alpha=alpha) * np.exp(-game.cost)[:, None]

@pragmeter.speaker(fitted={"liking": (0, 2)})
def wordy(game, liking=1.0):
    return game.truth * np.array([[liking if "," in text else 1] for text in game.utterances])
""",
    )
    names = ["rsa", "twin", "wordy"]
    table = pragmeter.fit(SCENES, ANSWERS, speakers=names, plugins=tmp_path / "mine.py")
    rsa, twin, wordy = table.to_dict("records")
    for column in ("loglik", "loglik_held_out", "cost_size", "cost_size_high", "parameters"):
        assert twin[column] == close(rsa[column], 0.05)

    # Two attributes are said with the chance liking / (liking + 2).
    answers = pragmeter.run("parse", {"corpus.path": SCENES, "responses.path": ANSWERS}, tmp_path)
    mentions = answers.table("responses").query("status == 'read'")["mentions"]
    both = (mentions.str.contains("size") & mentions.str.contains("colour")).mean()
    assert wordy["parameters"] == 1 and wordy["liking"] == close(2 * both / (1 - both))


def norms_of(folder, ratings="", costs="", header="utterance,length"):
    write(folder / "t.csv", f"utterance,object,typicality\n{ratings}")
    write(folder / "c.csv", f"{header}\n{costs}")
    return read_norms(folder / "t.csv", folder / "c.csv", participants.domain_of(SPOKEN[:2]))


def test_meanings_and_costs_come_from_tables(tmp_path):
    ratings = "size0,size0,0.9\nsize0,size1,0.4\nsize0,size1 colour1,0.2\ncolour0,colour1,0.5\n"
    norms = norms_of(tmp_path, ratings, "size0,3\ncolour0,7\n")
    objects = [
        dict(zip(SPOKEN, (f"size{s}", f"colour{c}"), strict=False)) for s, c in ["00", "10", "11"]
    ]
    games, _ = fits.of_people(experiment_of([objects], [("p", 0, ["size"])]), norms)
    values = {"alpha": 2, "sharpness": 3, "weight_length": 0.5}
    scores = speakers.typicality(games, values)[0]

    # Unrated pairs are true or false, or a product of words. The lengths' deviation is 2.
    expected = {
        ("size",): ([0.9, 0.4, 0.2], 3),
        ("colour",): ([1, 1, 0.5], 7),
        ("size", "colour"): ([0.9, 0.4, 0.1], 10),
    }
    for said, (worths, length) in expected.items():
        listener = scipy.special.softmax(3 * np.array(worths))[0]
        score = scores[games.utterances.index(frozenset(said))]
        assert score == close(2 * math.log(listener) - 0.5 * length / 2, 1e-9)


@pytest.mark.parametrize(
    ("ratings", "costs", "message"),
    [
        ("size0,size0,5\n", "", r"t.csv, line 2: the typicality 5 is not between"),
        ("size0,size0,1\nsize0,size0,0\n", "", r"t.csv, line 3: an earlier row"),
        ("mauve,size0,1\n", "", r"No row of .*t.csv is about the scenes"),
        ("", "size0,long\n", r"c.csv, line 2: 'long' under 'length' is no number"),
        ("", "size0,1\n", r"c.csv has no cost for the colour 'colour0'"),
    ],
)
def test_bad_norms_are_refused(ratings, costs, message, tmp_path):
    with pytest.raises(UserError, match=message):
        fits.of_people(simulate("rsa", 0, participants=1)[0], norms_of(tmp_path, ratings, costs))


def test_degens_first_experiment_has_the_known_counts_and_likelihoods(tmp_path):
    settings = {"corpus.path": real("degen") / "data/data_exp1.csv"}
    result = pragmeter.run(["parse", "fit"], settings, tmp_path)
    table = result.table("fits").set_index("speaker")
    assert (table["n"] == 2076).all() and table.loc["continuous", "standing"] == "best"
    assert table.loc[["continuous", "rsa"], "loglik"].tolist() == close([-812.6, -941.5], 0.06)
    assert table["loglik_ceiling"].iloc[0] == close(-780.5, 0.06)
    assert "alpha and x_size" in table.loc["continuous", "trade_offs"]

    answers = result.table("responses").merge(result.table("trials"), on="trial")
    answers["both"] = answers["mentions"].str.contains('"colour", "size"')
    cells = answers.groupby(["factor_sufficient", "factor_distractors", "factor_same"])["both"]
    assert answers["participant"].nunique() == 64
    assert " ".join(f"{x.sum()}/{len(x)}" for _, x in cells) == (
        "13/116 2/118 9/114 7/120 1/113 15/114 8/116 5/114 1/112 "
        "65/113 9/117 77/117 53/112 12/115 84/115 73/119 59/114 13/117"
    )
