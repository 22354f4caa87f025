"""A study from a user's own tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.io.files import write
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.domain import Domain
from pipeline.reference.measures import design, people
from pipeline.reference.measures.choices import Choice
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.semantics.reading import Reader
from tests.helpers import FURNITURE, ROOT, close, read_yaml, rsa_settings, visit

ANIMALS = ROOT / "data/examples/animals.csv"


def read(folder, text, domain=FURNITURE):
    write(folder / "t.csv", text.replace("|", "\n"))
    return read_corpus(folder / "t.csv", domain)


def described(corpus):
    return [thing.description for scene in corpus.scenes for thing in scene.things]


def test_furniture_in_a_table_is_the_same_as_in_xml(tmp_path):
    xml = read_corpus(ROOT / "data/scenes", FURNITURE)
    rows = [
        {"scene": scene.id, **dict(thing.features)}
        for scene in xml.scenes
        for thing in scene.things
    ]
    text = (
        pd.DataFrame(rows)[["type", "orientation", "scene", "colour", "size"]][::-1]
        .to_csv(index=False)
        .title()
    )
    assert described(read(tmp_path, text)) == described(xml)
    assert described(read(tmp_path, text.lower(), Domain())) == described(xml)


@pytest.mark.parametrize(
    ("text", "domain", "expected"),
    [
        (
            "scene,type,fur,colour|1,owl,soft,Black|1,owl,,black",
            {},
            ["a black owl", "a black, soft owl"],
        ),
        (
            "scene,type,a_hat,notes|1,owl,TRUE,x|1,owl,no,",
            {},
            ["an owl with a hat", "an owl without a hat"],
        ),
        ("scene,legs|1,2|1,4", {}, ["a thing with 2 legs", "a thing with 4 legs"]),
        (
            "scene,colour,eyes|1,red,blue|1,blue,red",
            {},
            ["a blue thing with red eyes", "a red thing with blue eyes"],
        ),
        (
            "scene,type,couleur|1,chien,noir|1,chat,gris",
            {
                "article": "le",
                "default_noun": "truc",
                "attributes": {"couleur": {"place": "after"}},
            },
            ["le chat gris", "le chien noir"],
        ),
        (
            "scene,type,颜色|1,狗,红色|1,猫,黑色",
            {
                "article": "",
                "space": "",
                "default_noun": "动物",
                "attributes": {"颜色": {"template": "{value}的"}},
            },
            ["红色的狗", "黑色的猫"],
        ),
        ("scene,type,रंग|1,🐕,काला|1,🐈,काली", {"article": ""}, ["काला 🐕", "काली 🐈"]),
    ],
)
def test_wording_and_that_the_rule_reads_it_back(tmp_path, text, domain, expected):
    corpus = read(tmp_path, text, Domain(**domain) if domain else FURNITURE)
    assert described(corpus) == expected
    [scene], reader = corpus.scenes, Reader(corpus.domain, "wide")
    for words, said in logic_utterances(scene.things, corpus.domain).items():
        assert [reader.read(words).true_of(t.features) for t in scene.things] == list(
            scene.truth([said])[0]
        ), words


@pytest.mark.parametrize(
    ("text", "domain", "said"),
    [
        ("scene,type,hat|1,dog,yes|1,dog,no", FURNITURE, "the dog with a hat"),
        ("scene,type,hat|1,dog,|1,dog,yes", FURNITURE, "the dog with no hat"),
        (
            "scene,colour,eyes|1,black,brown|1,brown,brown",
            FURNITURE,
            "the black one with the brown eyes",
        ),
        ("scene,colour,collar|1,brown,red|1,brown,blue", FURNITURE, "the one with the red collar"),
        (
            "scene,type,size|1,Dog,Small|1,Dog,Large",
            Domain(**read_yaml("conf/domain/animals.yaml")),
            "a little puppy",
        ),
        (
            "scene,light|1,on|1,off",
            Domain(attributes={"Light": {"wording": {True: "lit", False: "dark"}}}),
            "a lit one",
        ),
    ],
)
def test_the_rule_reads_everyday_wording_of_a_tables_attributes(tmp_path, text, domain, said):
    corpus = read(tmp_path, text, domain)
    reading = Reader(corpus.domain, "wide").read(said)
    assert [thing.id for thing in corpus.scenes[0].things if reading.true_of(thing.features)] == [
        "1"
    ]
    assert corpus.domain.varying


def test_repeats_are_one_scene_and_matched_scenes_one_unit(tmp_path):
    rows = "b,cat,x,p|b,dog,,|a,dog,x,|a,cat,,|c,cat,x,P|c,owl,,|c,hen,,|d,hen,x,|d,owl,,"
    corpus = read(tmp_path, f"scene,type,target,pair|{rows}")
    assert [
        (s.id, s.unit, [t.description for t in s.things if t.is_target]) for s in corpus.scenes
    ] == [
        ("a", "a", ["a cat", "a dog"]),
        ("c", "a", ["a cat"]),
        ("d", "d", ["a hen"]),
    ]
    assert list(corpus.trials["scene"]) == ["a", "a", "c", "d"]


@given(st.permutations(ANIMALS.read_text().splitlines()[1:]))
@pytest.mark.slow
def test_the_order_of_rows_changes_no_scene(tmp_path_factory, rows):
    corpus = read(
        tmp_path_factory.mktemp("order"), "|".join([ANIMALS.read_text().splitlines()[0], *rows])
    )
    clean = read_corpus(ANIMALS, FURNITURE)
    assert [(s.id, s.unit, s.content) for s in corpus.scenes] == [
        (s.id, s.unit, s.content) for s in clean.scenes
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scene,type|1,cat|,dog|1,owl", "line 3: the cell under 'scene' is empty"),
        ("scene,type|1,cat|1,dog|l,owl", "line 4: scene 'l' has one object"),
        ("scene,type|a,cat|a,dog|A,owl|A,hen", "scene 'A' differs from 'a' only in case"),
        ("scene,type|1,cat|1,dog|Total,", "line 4: the object has no attributes"),
        ("scene,type,target|1,cat,maybe|1,dog,", "line 2: 'maybe' under 'target' is unclear"),
        ("scene,type,target|1,cat,x|1,dog,|2,cat,|2,owl,", "scene '2' has no target"),
        (
            "scene,type,target,description|1,cat,x,|1,dog,,that",
            "line 3: a description of what is no target",
        ),
        ("scene,type,condition|1,cat,a|1,dog,b", "more than one condition"),
        ("scene,type,condition|1,cat,a|1,dog,|2,cat,|2,owl,", "scene '2' has no condition"),
        ("scene,type,pair|1,cat,a|1,dog,", "only scene '1' is in pair 'a'"),
        ("scene,type,id|1,cat,a|1,dog,a", "repeated object_id"),
        ("scene,object|1,cat|1,dog", "`type` is the noun"),
        ("scene,target|1,x|1,", "no attribute columns"),
        ("scene,type|1,cat|1,thing", "'a thing' says both"),
    ],
)
def test_a_bad_design_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as caught:
        read(tmp_path, text)
    assert str(caught.value).startswith(str(tmp_path))  # it is the only problem


def test_peoples_descriptions_are_read_by_rule(tmp_path):
    rows = [
        f"{n},cat,red,x,{said}|{n},dog,red,,"
        for n, said in enumerate(["The RED cat!", "that one", "a dog"])
    ]
    corpus = read(tmp_path, "|".join(["scene,type,colour,target,description", *rows]))
    [said], counts = people.read_by_rule(corpus.trials, {"0": corpus.scenes[0]}, corpus.domain)
    assert said.features == {("type", "cat"), ("colour", "red")}
    assert counts == {"descriptions": 1, "unreadable": 1, "false": 1}


def test_a_speaker_who_ignores_the_distractors_shows_no_effect_of_the_design():
    corpus, choices = read_corpus(ANIMALS, FURNITURE), []
    for scene in corpus.scenes:
        logic = logic_utterances(scene.things, corpus.domain)
        target = [thing.is_target for thing in scene.things].index(True)
        weights = -np.log([*map(len, logic)])
        choices.append(
            Choice(
                scene,
                target,
                [*logic],
                [*logic.values()],
                scene.truth(logic.values()),
                weights,
                weights,
            )
        )
    found = design.analyse(corpus.trials, choices, corpus.domain, rsa_settings())
    total = found.sensitivity.iloc[0]
    assert (total["units"], total["model"].value) == close((4, 0)) and total["rsa"].low > 0
    mentions = found.differences[found.differences["measure"].str.startswith("mentions")]
    assert [x.value for x in mentions["model"]] == close([0] * 4)


@pytest.mark.full
def test_a_study_from_the_examples(pragmeter, tiny):
    files = {"corpus": "animals", "utterances": "utterances", "cases": "cases"}
    study = [f"{key}.path=data/examples/{name}.csv" for key, name in files.items()]
    study += [
        "domain=animals",
        "model=hf",
        f"model.name={tiny}",
        "utterances.sources=[logic]",
        "sensitivity.repeats=1",
    ]
    checked = pragmeter("stages=check", *study)
    assert "Loading the weights" not in checked and not Path("outputs").exists()
    assert "  | - a large, black cat with stripes" in checked
    pragmeter(*study)
    scores = pd.read_parquet("outputs/llm_scores.parquet")
    trials = pd.read_parquet("outputs/trials.parquet")
    assert f"8 games, with {len(scores)} utterances" in checked

    # The effect of the condition on mentions of size, worked out from the stored scores.
    def is_true(row):
        return all(
            word.strip(",") in row.target.replace(",", "").split()
            for word in row.utterance.split()[1:]
            if word != "animal"
        )

    are_true = np.array([is_true(row) for row in scores.itertuples()])
    true = scores[(scores["source"] == "logic") & are_true]
    prob = np.exp(true["logprob"])
    with_size = prob * true["utterance"].str.contains("small|large")
    rate = with_size.groupby(true["scene"]).sum() / prob.groupby(true["scene"]).sum()
    rates = trials.assign(rate=trials["scene"].map(rate)).pivot(
        index="pair", columns="condition", values="rate"
    )
    test = scipy.stats.ttest_rel(rates["rival"], rates["no rival"])
    row = (
        pd.read_csv("outputs/tables/condition_differences.csv")
        .set_index("measure")
        .loc["mentions_size"]
    )
    assert (row["model_low"], row["model_high"]) == close(tuple(test.confidence_interval()), 1e-4)
    metrics = json.loads(Path("outputs/metrics.json").read_text())
    assert metrics["conditions"]["rival"]["mentions_size"] == close(rates["rival"].mean(), 1e-4)
    assert set(metrics["grounding"]["by_condition"]) == {"adjacent", "delayed"}
    assert metrics["counts"]["sensitivity"]["attributes"] == "size, colour, type, pattern"

    own = pd.read_csv("outputs/tables/own_utterances.csv").set_index(["scene", "utterance"])
    assert len(own) == 8 * 2 + 4
    truth = pd.read_parquet("outputs/meanings.parquet").query(
        "scene == 'dogs-1' and utterance == 'the little dog'"
    )
    assert truth["truth"].sum() == 1
    with visit("outputs/report.html") as page:
        assert "no rival" in page.inner_text("#table-conditions")
        assert "sets of matched scenes (4)" in page.inner_text(".cautions")


@pytest.mark.slow
def test_a_table_too_small_for_pairs_and_with_own_utterances_alone(pragmeter, tiny, small):
    write(Path("s.csv"), "scene,type\n1,猫\n1,狗\n")
    write(Path("u.csv"), "utterance\n猫\n那个\n")
    pragmeter(
        *small,
        "corpus.path=s.csv",
        "utterances.path=u.csv",
        "utterances.sources=[]",
        f"model.name={tiny}",
    )
    scores = pd.read_parquet("outputs/rsa_scores.parquet").query("target == 'a 猫'")
    assert list(scores["prob"]) == close([0.8, 0.2])  # 1/1 against (1/2)/2
    counts = json.loads(Path("outputs/metrics.json").read_text())["counts"]
    assert "orientation" in counts["sensitivity"]["attributes"]


def test_check_lists_every_problem_at_once(pragmeter):
    write(Path("s.csv"), "scene,type,target\n1,cat,maybe\n1,dog,\n2,owl,x\n")
    write(Path("u.csv"), "scene,utterance\n1,\n")
    write(Path("c.csv"), "phenomenon,context,correct,wrong\nall,a,b,c\nrepair,a,b,\n")
    files = ["corpus.path=s.csv", "utterances.path=u.csv", "cases.path=c.csv"]
    message = pragmeter(
        "stages=check",
        *files,
        "rsa.alpha=-1",
        "utterances.wordings=[plian]",
        "model.name=./x",
        fails=True,
    )
    expected = [
        "rsa.alpha",
        "mean plain",
        "s.csv, line 2",
        "s.csv, line 4",
        "u.csv, line 2",
        "c.csv, line 2",
    ]
    assert "8 problems" in message
    assert all(text in message for text in [*expected, "c.csv, line 3", "no model at x"])


def test_check_finds_what_is_too_long_for_the_model(pragmeter):
    write(Path("c.csv"), f"phenomenon,context,correct,wrong\nrepair,{'word ' * 600},b,c\n")
    arguments = ["stages=check", "cases.path=c.csv", "model=flan-t5-small"]
    assert "Case case-1 is longer than the 511 tokens" in pragmeter(*arguments, fails=True)
    assert "No problems found" in pragmeter(*arguments, "grounding.truncate=true")
