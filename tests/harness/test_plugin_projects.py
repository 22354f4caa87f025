"""Plugins as their authors get them wrong, and projects that add and remove them."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import pragmeter as api
from pipeline import registry
from pipeline.harness.plugins import loaded
from pipeline.io import artifacts
from pipeline.io.files import write
from tests.helpers import ROOT

HEAD = "import numpy as np, pandas as pd, pragmeter\n"
STUDY = """
class Items(pragmeter.Record):
    count: int = 3
@pragmeter.study("irony", main_run=[], own_run={steps})
class Irony(pragmeter.Settings):
    items: Items = Items()
@pragmeter.stage(settings="items", reads="objects.parquet", writes="irony.parquet")
def irony(run): pass
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plugin(code):
    write(Path("mine.py"), HEAD + code)
    return "mine.py"


def stages_of(file):
    return yaml.safe_load(Path(file).read_text())["stages"]


def test_a_project_keeps_dvc_to_the_stages_that_its_params_list(pragmeter):
    write(Path("params.yaml"), "stages: [correlate, parse, utterances, score_llm, score_rsa]\n")
    pragmeter("dvc")
    stages = stages_of("dvc.yaml")
    assert list(stages) == ["parse", "utterances", "score_llm", "score_rsa", "correlate"]
    made = {path for stage in stages.values() for path in stage["outs"] if isinstance(path, str)}
    assert {path for path in stages["correlate"]["deps"] if path.startswith("${out}")} <= made
    write(Path("params.yaml"), "stages: [score_llm]\n")
    assert "Add parse before it in stages" in pragmeter("dvc", fails=True)


def test_a_study_with_its_own_dvc_file_comes_and_goes(pragmeter):
    write(Path("params.yaml"), f"plugins: [{plugin(STUDY.format(steps=['irony']))}]\n")
    assert "Add parse before it in the study irony" in pragmeter("dvc", fails=True)
    plugin(STUDY.format(steps=["parse", "irony"]))
    pragmeter("dvc")
    assert "${out}/irony/objects.parquet" in stages_of("studies/irony/dvc.yaml")["irony"]["deps"]
    assert "irony" not in stages_of("dvc.yaml")

    write(Path("params.yaml"), Path("params.yaml").read_text().replace("mine.py", ""))
    assert "has the setting items" in pragmeter("dvc")
    assert not Path("studies/irony/dvc.yaml").exists()
    assert "list that plugin in `plugins`" in pragmeter("stages=parse", fails=True)


def test_the_default_run_takes_in_the_stages_that_a_plugin_needs(pragmeter):
    code = "@pragmeter.stage(reads='listener.parquet', writes='a.parquet')\ndef mine(run): pass"
    config = yaml.safe_load(pragmeter(f"plugins={plugin(code)}", "--cfg", "job"))
    assert config["stages"][-3:] == ["listener", "mine", "correlate"]


def test_a_variant_of_a_speaker_can_be_chosen_and_cannot_change_the_game():
    code = """
@pragmeter.speaker(variants={"mild": {"bias": 2}, "strong": {"bias": 8}})
def first(game, bias):
    game.truth[0] *= bias
    return game.truth
"""
    game = api.Situation(np.ones((2, 1)), ["a", "b"], [{}], np.zeros(2), np.ones(1))
    with loaded([plugin(code)]):
        assert list(registry.values("speaker")) == ["rsa", "ibr", "mild", "strong"]
        for name, expected in [("mild", 2 / 3), ("strong", 8 / 9), ("mild", 2 / 3)]:
            assert registry.get("speaker", name).speak(game, alpha=1)[0, 0] == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("@pragmeter.speaker(variants={'k': [1]})\ndef a(game, k): pass", "Name each version"),
        ("@pragmeter.speaker(variants={'b': {'k': 1}})\ndef a(game): pass", "does not take"),
        ("@pragmeter.stage(needs='logprobs')\ndef a(run): pass", "Choose from: text, prob"),
        ("@pragmeter.stage(writes='x/a.parquet')\ndef a(run): pass", "not a plain name"),
        ("@pragmeter.backend('hf')\nclass A(pragmeter.TextBackend): pass", "conf/model/hf.yaml"),
        (
            "@pragmeter.stage(writes='a.parquet')\n"
            "def a(run): run.write('a.parquet', pd.DataFrame({'x': [1, 'one']}))",
            "Give each column one type",
        ),
        (
            "@pragmeter.stage(writes='a.csv')\ndef a(run): run.write('a.csv', pd.DataFrame())",
            "ends in .parquet",
        ),
        (
            "@pragmeter.stage\ndef a(run): pass\n"
            "@pragmeter.chapter(reads=[])\ndef mine(run): run.settings.domain",
            "Stage mine reads the setting domain",
        ),
    ],
)
def test_a_mistake_gets_a_message(code, message):
    with pytest.raises(api.UserError, match=re.escape(message)):
        api.run(["a", "correlate"], plugins=plugin(code))


def test_a_study_may_have_a_model_and_prompts_of_its_own():
    code = """
class Prompts(pragmeter.Record):
    greeting: str = "Hello"
@pragmeter.study("pair")
class Pair(pragmeter.Settings):
    partner: pragmeter.ModelSpec = "copycat"
    prompt: Prompts
@pragmeter.stage(settings=["partner", "prompt"], writes="a.parquet")
def greet(run):
    text = run.settings.prompt.greeting + run.settings.prompt.judge
    [score] = run.lm("partner").score([(text, "a")])
    run.write("a.parquet", pd.DataFrame({"x": [score.logprob]}), {"count": np.int64(1)})
@pragmeter.stage(reads="a.parquet")
def reader(run): run.read("a.parquet")
"""
    files = [plugin(code), ROOT / "examples/add_a_backend.py"]
    torch.manual_seed(5)
    threads, random_state = torch.get_num_threads(), torch.get_rng_state()
    api.run(["greet", "reader"], {"compute.threads": threads + 1}, plugins=files)
    assert torch.get_num_threads() == threads and torch.get_rng_state().equal(random_state)
    stamp = artifacts.stamp_of(Path("outputs/a.parquet"))
    assert (stamp.notes, stamp.models["partner"]["name"]) == ({"count": 1}, "copycat")
    for key in ("prompt.greeting", "prompt.judge"):
        with pytest.raises(ValueError, match="different prompt"):
            api.run("reader", {key: "Other"}, plugins=files)


def test_an_earlier_result_never_shows_a_later_runs_values():
    first = api.run("parse")
    api.run("parse")
    assert len(first.table("trials")) == 7
    api.run("parse", {"corpus.path": "data/examples/animals.csv"})
    with pytest.raises(ValueError, match="A later run has replaced"):
        first.table("trials")
