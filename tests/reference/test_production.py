"""People's answers: reading them, setting them beside the model, and the tidy table."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

import pragmeter as api
from pipeline.errors import UserError
from pipeline.io.files import digest_path, write
from pipeline.io.versions import ADDED_SETTINGS
from pipeline.reference.production.comparison import Comparison
from tests.helpers import ROOT, close, pictures_loaded, real, visit
from tests.reference.participants import experiment_of, probabilities
from tests.test_manual import code_block

COPYCAT = {"model": "copycat", "plugins": [ROOT / "examples/add_a_backend.py"]}
SCENES = """scene,type,colour,size,target,rival
a,cup,red,small,yes,same colour
a,cup,red,large,,same colour
b,hat,blue,large,yes,other colour
b,hat,green,large,,other colour
b,hat,green,large,,other colour
"""
LEVELS = """scene,subtype,type,supertype,target
dogs,dalmatian,dog,animal,yes
dogs,poodle,dog,animal,
pets,dalmatian,dog,animal,yes
pets,,cat,animal,
home,dalmatian,dog,animal,yes
home,,table,furniture,
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs stages on the text of two tables."""
    monkeypatch.chdir(tmp_path)

    def run(answers, scenes=SCENES, stages="parse", **settings):
        write(Path("scenes.csv"), scenes)
        write(Path("answers.csv"), answers)
        paths = {"corpus.path": "scenes.csv", "responses.path": "answers.csv"}
        return api.run(stages, paths | settings, "out")

    return run


def mentions_in(result):
    table = result.table("responses")
    said = [" ".join(json.loads(cell)) for cell in table["mentions"]]
    return list(zip(table["status"], said, strict=True))


def test_free_descriptions_are_read_and_the_rest_is_listed(run, caplog):
    texts = [
        "little",
        "the small red cup",
        "that one",
        "the wee one",
        "small ruby",
        "big",
        "",
        "pink",
        "?",
        "the cup on the left",
        "the one that's small on the left",
    ]
    rows = "".join(f"p{n},a,{text}\n" for n, text in enumerate(texts))
    assert mentions_in(run(f"participant,scene,description\n{rows}")) == [
        ("read", "size"),
        ("read", "colour size type"),
        ("read", ""),
        ("unreadable", ""),
        ("read", "size"),
        ("false", ""),
        ("blank", ""),
        ("loose", "colour"),
        ("blank", ""),
        ("position", ""),
        ("read", "size"),
    ]
    assert (
        "passed over: 'wee', 'ruby'" in caplog.text and "answers.csv, line 7: 'big'" in caplog.text
    )

    write(
        Path("conf/domain/mine.yaml"),
        "attributes: {size: {synonyms: {small: [wee]}}, colour: {synonyms: {red: [ruby]}}}",
    )
    again = mentions_in(run(f"participant,scene,description\n{rows}", domain="mine"))
    assert again[3:5] == [("read", "size"), ("read", "colour size")]


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("description,mentioned", 'wee,"size, color"', "colour size"),
        ("description,mentioned", "small,none", ""),
        ("mentioned", "size and type", "size type"),
        ("mentioned", "size + noun", "size type"),
        ("description,mentioned", "the wee cup,size", "size type"),
        ("size_mentioned,noun_mentioned", "1,1", "size type"),
        ("description,sizeMentioned", "wee red cup,TRUE", "colour size type"),
        ("description,mentions size,colour", "red,1,0", "size"),
    ],
)
def test_the_users_own_coding_wins(run, columns, cells, expected):
    assert mentions_in(run(f"participant,scene,{columns}\np,a,{cells}\n")) == [("coded", expected)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("p2,c,red,", "line 3: there is no scene 'c'"),
        ("p1,A,small,", "line 3: participant 'p1' has already answered scene 'A', at line 2"),
        (",a,red,", "line 3: the participant is missing"),
        ("NA,a,red,", "line 3: the participant is missing"),
        ("p2,,red,", "line 3: the cell under 'scene' is empty"),
        ("p2,a,red,shade", "line 3: 'shade' under 'mentioned' is no attribute"),
    ],
)
@pytest.mark.parametrize("stage", ["parse", "check"])
def test_a_bad_answer_is_named_by_its_row(run, row, message, stage):
    with pytest.raises(UserError, match=f"answers.csv, {message}"):
        run(
            f"participant,scene,description,mentioned\np1,a,small,\n{row}\n",
            stages=stage,
            **COPYCAT,
        )
    assert not list(Path().glob("out/*.parquet"))


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        ("description,rt\np,a,red,1\np,a,red,2", "line 3: participant 'p' has already answered"),
        ("description\np,a,red\np,a,small", "line 3: participant 'p' has already answered"),
        ("description,target\np,a,small,1\nq,a,small,2", "line 3: '2' under 'target' is not"),
        ("size_mentioned\np,a,1\nq,a,0", "neither words nor a coding for 'colour', 'type'"),
        ("description,shape_mentioned\np,a,small,1\nq,a,red,0", "'shape_mentioned' looks like"),
    ],
)
def test_doubtful_answers_count_with_a_warning(run, caplog, table, warning):
    assert {x for x, _ in mentions_in(run(f"participant,scene,{table}\n"))} <= {"read", "coded"}
    assert warning in caplog.text


def test_a_skipped_trial_that_is_coded_as_zeros_is_blank(run):
    table = "participant,scene,description,size_mentioned\np,a,wee,1\nq,a,,0\nr,a,,1\n"
    assert mentions_in(run(table)) == [("coded", "size"), ("blank", ""), ("coded", "size")]


def test_a_colour_that_all_objects_share_is_still_a_choice(run, no_drawing):
    scenes = "scene,type,colour,size,target\na,cup,red,small,yes\na,cup,red,large,\n"
    answers = "participant,scene,description\np,a,small red cup\nq,a,small\nr,a,small\ns,a,small\n"
    result = run(answers, scenes, ["parse", "correlate"])
    rates = result.table("mentions").set_index("attribute")["people"]
    assert rates.to_dict() == {"size": 1, "colour": 0.25}


def test_an_answer_names_one_of_several_targets(run):
    scenes = "scene,object_id,colour\ns,left,red\ns,right,blue\n"
    result = run("participant,scene,target,description\np,s,right,blue\np,s,left,blue\n", scenes)
    assert mentions_in(result) == [("read", "colour"), ("false", "")]
    with pytest.raises(UserError, match=r"line 2: scene 's' has 2 targets.*\n.*'left'"):
        run("participant,scene,description\np,s,blue\n", scenes)


def test_a_column_that_people_say_is_spoken_though_it_is_the_same_in_a_scene(run):
    scenes = SCENES.replace("type", "noun")
    result = run("participant,scene,description\np,a,small cup\n", scenes)
    assert {"noun"} == {"noun", "rival"} & set(result.table("objects"))
    assert result.table("trials")["factor_rival"].tolist() == ["same colour", "other colour"]


def test_a_stamp_without_answers_stands_for_the_empty_table():
    assert ADDED_SETTINGS["responses.path"] == digest_path(ROOT / "data/empty/responses.csv")


def test_the_tidy_table(run, no_drawing):
    answers = "participant,scene,description,age,speaker,block\n"
    answers += "07,a,small,31,=1+1,x\n07,b,the blue hat,31,=1+1,y\n08,a,small red,44,no,x\n"
    stages = ["parse", "utterances", "score_llm", "score_rsa", "fit", "correlate"]
    settings = {"utterances.sources": ["logic"], "fit.speakers": ["rsa"], **COPYCAT}
    result = run(answers, stages=stages, **settings)
    tidy = result.table("tidy")
    columns = ["participant", "scene", "rival", "age", "attribute", "needed", "mentioned"]
    assert tidy[tidy["speaker"] == "people"][columns].to_numpy().tolist()[:6] == [
        ["07", "a", "same colour", 31, "size", True, 1],
        ["07", "a", "same colour", 31, "colour", False, 0],
        ["07", "a", "same colour", 31, "type", False, 0],
        ["07", "b", "other colour", 31, "size", False, 0],
        ["07", "b", "other colour", 31, "colour", True, 1],
        ["07", "b", "other colour", 31, "type", False, 1],
    ]
    assert tidy["speaker"].value_counts().to_dict() == {"people": 9, "model": 6, "rsa": 4}
    assert "'=1+1" in Path("out/tidy.csv").read_text() and "your_speaker" in tidy

    # The model's rows have the factors of the scene, and its chance among true descriptions.
    [row] = tidy.query("speaker == 'model' and scene == 'a' and attribute == 'size'").itertuples()
    assert (row.rival, row.block) == ("same colour", "x") and pd.isna(
        [row.age, row.participant]
    ).all()
    scores = result.table("llm_scores").query("scene == 'a' and ~utterance.str.contains('large')")
    probs = scipy.special.softmax(scores["logprob_summed"])
    assert row.mentioned == close(probs[scores["utterance"].str.contains("small")].sum(), 1e-9)
    assert result.table("fits")[["of", "n"]].to_numpy().tolist() == [["people", 3], ["model", 2]]


def test_an_attribute_may_be_a_level_of_naming(run, no_drawing):
    answers = "participant,scene,description\np,dogs,dalmatian dog\np,pets,dog\np,home,the dog\n"
    stages = ["parse", "utterances", "score_llm", "score_rsa", "fit", "correlate"]
    settings = {"utterances.sources": ["logic"], "fit.speakers": ["rsa"], **COPYCAT}
    result = run(answers, LEVELS, stages, **settings)
    assert set(result.table("utterances").query("scene == 'dogs'")["utterance"]) == {
        *("a thing", "a dalmatian", "a poodle", "a dog", "an animal")
    }
    people = result.table("tidy").query("speaker == 'people'")
    assert people[people["needed"]]["attribute"].tolist() == ["subtype", "type", "supertype"]
    assert people[people["mentioned"] == 1]["attribute"].tolist() == ["subtype", "type", "type"]


@pytest.mark.extra
def test_a_chat_server_is_sampled(run, mock, no_drawing):
    mock.script = [(200, text) for text in ["small", "small red", "the large one", "hmm"]]
    settings = {"model": "api", "model.url": mock.url, "model.name": "m", "describe.samples": 4}
    answers = "participant,scene,description\np,a,small\n"
    result = run(answers, stages=["parse", "describe", "correlate"], **settings)
    assert result.table("tidy").query("speaker == 'model'")["mentioned"].tolist() == [1, 0.5, 0]


def test_the_model_is_fitted_alone_where_there_are_no_people(run):
    empty, settings = "participant,scene,description\n", {"fit.speakers": ["literal"], **COPYCAT}
    result = run(empty, stages=["parse", "describe", "fit"], **settings)
    assert result.table("fits")["of"].tolist() == ["model"]


def test_a_parse_without_answers_leaves_none_behind(run):
    assert "responses" in run("participant,scene,description\np,a,small\n").tables
    assert "responses" not in run("participant,scene,description\n").tables


def comparison_of(seed, participants=30):
    """People who differ in their liking for colour, and a speaker with their average rates."""
    rng = np.random.default_rng(seed)
    target = {"size": "size0", "colour": "colour0"}
    rivals = [target | {"size": "size1"}, target | {"colour": "colour1"}]
    scenes = [[target, rivals[n % 2]] for n in range(20)]
    answers, rates = [], np.zeros((20, 2))
    for who, cost in enumerate(rng.choice([0.0, 2.0], participants)):
        for n, objects in enumerate(scenes):
            probs = probabilities("rsa", objects, {"alpha": 3, "cost_size": 1, "cost_colour": cost})
            answers.append((f"p{who}", n, list(probs)[rng.choice(3, p=list(probs.values()))]))
    for cost in (0, 2):
        for n, objects in enumerate(scenes):
            probs = probabilities("rsa", objects, {"alpha": 3, "cost_size": 1, "cost_colour": cost})
            rates[n] += [sum(p / 2 for said, p in probs.items() if x in said) for x in target]
    index = pd.MultiIndex.from_tuples([(f"s{n}", "0") for n in range(20)])
    true = pd.DataFrame(rates, index, list(target))
    return Comparison(
        experiment_of(scenes, answers), {"true": true, "off": true * [1, 0.5]}
    ), rates[:2]


def test_agreement_has_the_right_values_intervals_and_ceiling():
    covered, errors, ceilings = [], [], []
    for seed in range(30):
        comparison, true = comparison_of(seed)
        rates = comparison.rates().map(lambda cell: getattr(cell, "value", cell))
        off = comparison.agreement("off", "all")
        assert off.correlation.value == close(np.corrcoef(rates["people"], rates["off"])[0, 1])
        assert off.error.value == close(np.sqrt(np.mean((rates["people"] - rates["off"]) ** 2)))
        r = np.corrcoef(true.ravel(), (true * [1, 0.5]).ravel())[0, 1]
        covered.append(off.error.low <= np.sqrt(np.mean((true * [0, 0.5]) ** 2)) <= off.error.high)
        covered.append(off.correlation.low <= r <= off.correlation.high)
        if seed < 12:
            errors.append(comparison.agreement("true", "all").error.value)
            ceilings.append(comparison.ceiling("all", 0).error.value)
    assert np.mean(covered) >= 0.9
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(np.mean(ceilings), rel=0.3)


@pytest.mark.extra
def test_the_manuals_page_runs_as_shown(pragmeter):
    """The model is `copycat`, which has no weights, so only people's numbers are the manual's."""
    session = code_block("people.md", "$ pragmeter +experiment=people").replace("\\\n", "")
    arguments = shlex.split(session.splitlines()[0])[2:]
    printed = pragmeter(*arguments, "model=copycat", f"plugins={COPYCAT['plugins'][0]}")
    shown = re.search(r"(?s)\* The speaker that best explains people.*?behind\.", session)[0]
    assert shown in printed and "passed over: 'wee'" in printed

    for name, table in [("colour_size", "scene,type"), ("colour_size_answers", "participant,")]:
        text = (ROOT / f"data/examples/{name}.csv").read_text()
        assert text.startswith(code_block("people.md", table))
    result = api.read("runs/people")
    for row in result.table("fits").query("of == 'people'").itertuples():
        line = rf"{row.speaker} +{row.loglik:.1f} +{row.loglik_held_out:.1f} +{row.standing}"
        assert re.search(line, code_block("people.md", "loglik_held_out"))
    formula = re.search(r"glmer\((.*?),", code_block("people.md", "glmer"))[1]
    assert set(re.findall("[a-z]+", formula)) <= set(pd.read_csv("runs/people/tidy.csv"))
    assert Path("runs/people/figures/mentions.pdf").exists()
    with visit("runs/people/report.html") as page:
        assert pictures_loaded(page) == [True] and "wee" in page.content()

    # The synonym brings the lost answers in, and leaves the model's words as they were.
    objects = result.table("objects")["object"].tolist()
    write(Path("conf/domain/mine.yaml"), code_block("people.md", "synonyms"))
    printed = pragmeter(*arguments, "domain=mine", "stages=parse")
    assert "16 participants. Left out: none" in printed
    assert api.read("runs/people").table("objects")["object"].tolist() == objects


@pytest.mark.full
def test_degens_three_experiments(tiny, tmp_path):
    settings = {"experiment": "degen", "corpus.path": real("degen"), "describe.scenes": 2}
    result = api.run(None, settings | {"model": tiny}, tmp_path)
    fits = result.table("fits").query("of == 'people' and speaker == 'rsa'")
    assert fits["n"].tolist() == [2076, 1827, 1871]

    # Where colour is not needed, people mention it more the less typical it is.
    tidy = result.table("tidy").query("experiment == 2 and attribute == 'colour' and ~needed")
    for speaker in ("people", "typicality"):
        rows = tidy[tidy["speaker"] == speaker]
        assert rows["mentioned"].corr(rows["typicality"]) < -0.1


def test_tunas_annotations_are_answers(tmp_path):
    result = api.run("parse", {"corpus.path": real("tuna-original")}, tmp_path)
    answers = result.table("responses")
    assert len(answers) == 336 and answers["participant"].nunique() == 48
    assert (answers["status"] != "position").sum() == 221
