"""`import pragmeter`, as a notebook uses it."""

import doctest
import inspect
import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import hydra
import matplotlib
import numpy as np
import pandas as pd
import pytest
from hydra.core.config_store import ConfigStore

import pipeline
import pragmeter
from pipeline import registry
from pipeline.io.files import write
from tests.helpers import SMOL
from tests.release.released import unpack, without_drawing

CHEAP = ["parse", "utterances", "score_rsa"]
PUBLIC = {name: getattr(pragmeter, name) for name in pragmeter.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
FUNCTIONS |= {f"rsa.{name}": getattr(pragmeter.rsa, name) for name in pragmeter.rsa.__all__}
FUNCTIONS["Result.table"] = pragmeter.Result.table


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def state_of_the_process():
    loggers = [logging.getLogger(name) for name in (None, "pipeline", "matplotlib.font_manager")]
    return {
        "folder": Path.cwd(),
        "arguments": list(sys.argv),
        "path": list(sys.path),
        "environment": dict(os.environ),
        "logging": [(x.level, x.propagate, x.disabled, list(x.handlers)) for x in loggers],
        "figures": matplotlib.rcParams["font.size"],
        "configs": ConfigStore.instance().list(""),
        "registry": registry.entries(),
    }


@pytest.mark.slow
def test_a_run_gives_the_commands_results_and_leaves_the_process_alone(tmp_path, capsys):
    unpack(tmp_path)
    pragmeter.run("parse", out="first")  # libraries set variables as they are first imported
    with matplotlib.rc_context({"font.size": 23}), hydra.initialize(None, version_base="1.3"):
        before = state_of_the_process()
        with without_drawing():
            result = pragmeter.run(out="new")
        assert state_of_the_process() == before
        assert hydra.compose(overrides=["+mine=1"]) == {"mine": 1}  # the notebook's own Hydra
    assert capsys.readouterr().out == ""

    released = pragmeter.read("outputs")
    pcc = [x.metrics["correlation"]["rule"]["logic"]["pcc"]["value"] for x in (result, released)]
    assert pcc[0] == pytest.approx(pcc[1], abs=1e-3)
    assert result.metrics == json.loads(Path("new/metrics.json").read_text())
    assert result.table("trials").equals(pd.read_parquet("new/trials.parquet"))
    for shown in (repr(result), result._repr_html_(), repr(pragmeter.read("new")), repr(released)):
        assert "Correlation with RSA" in shown and "Note: " in shown


@pytest.mark.slow
def test_runs_in_one_process_share_no_settings_or_options(tmp_path, monkeypatch):
    def probs(**settings):
        settings = {"utterances.sources": ["logic"], "rsa": settings}
        return pragmeter.run(CHEAP, settings).table("rsa_scores")["prob"]

    assert not probs(alpha=np.float32(4)).equals(first := probs()) and probs().equals(first)
    write(Path("a/conf/domain/mine.yaml"), "attributes: {}\n")
    monkeypatch.chdir("a")
    pragmeter.run("parse", {"domain": "mine", "corpus.path": "data/examples/animals.csv"})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="no domain named 'mine'"):
        pragmeter.run("parse", {"domain": "mine"})


@pytest.mark.parametrize("name", ["données (1), [a]", "a=b 'c' ${d}", "1.5", "null"])
def test_a_path_is_taken_as_it_is(name):
    write(Path(name, "scenes.csv"), "scene,type,colour\n1,cup,red\n1,cup,blue\n")
    result = pragmeter.run(("parse",), {"corpus.path": Path(name, "scenes.csv")}, out=name)
    assert result.folder == Path(name).absolute() and len(result.table("objects")) == 2


def test_a_model_may_be_a_folder_and_an_experiment_is_a_setting(tiny):
    settings = {"model": tiny, "model.chat": False, "experiment": "thesis", "judge": tiny}
    shown = repr(pragmeter.run("check", settings))
    assert f"Model: {tiny.name}" in shown and "questions to the judge" in shown
    assert "<|im_start|>" not in shown and not Path("outputs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"settings": {"rsa.alpah": 2}},
            "rsa.alpah: there is no such setting. Did you mean alpha?",
        ),
        ({"settings": {"sed": 2}}, "Did you mean seed?"),
        ({"settings": {"rsa.alpha": -1}}, "rsa.alpha: Input should be greater"),
        ({"settings": {"rsa.alpha": float("nan")}}, "rsa.alpha: Input should be"),
        ({"settings": {"rsa.alpha": object()}}, "Setting rsa.alpha is <object"),
        ({"settings": {"model": "smollm2-135"}}, "Did you mean smollm2-135m?"),
        ({"settings": {"corpus.path": "absent.csv"}}, "absent.csv, which does not exist"),
        ({"settings": ["rsa.alpha=2"]}, "Give a dict"),
        ({"stages": ["pars"]}, "Did you mean parse?"),
        ({"stages": []}, "Setting stages"),
    ],
)
def test_bad_input_raises_an_ordinary_exception(arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        pragmeter.run(**{"stages": "parse"} | arguments)


def test_every_released_folder_can_be_read(tmp_path):
    unpack(tmp_path)
    main, study = pragmeter.read(Path("outputs")), pragmeter.read("runs/grounding")
    assert "ppl_correct" in main.table("grounding") and "won" in main.table("tables/grounding")
    assert "measure" in main.table("profile") and "Profile" in main.findings
    assert "base" in study.metrics["perplexity"]
    assert len(study.table("base/grounding")) == len(main.table("grounding"))
    assert set(pragmeter.read("runs/extra").metrics) == {"listener", "meaning_eval"}
    for result in (main, study, *map(pragmeter.read, ["runs/flowers", "runs/sweep"])):
        assert all(len(result.table(name).columns) for name in result.tables) and repr(result)

    with pytest.raises(ValueError, match="Did you mean trials"):
        main.table("trails")
    with pytest.raises(ValueError, match="absent holds no results"):
        pragmeter.read("absent")
    write(Path("outputs/UNFINISHED-correlate.txt"), "")
    with pytest.raises(ValueError, match="outputs is unfinished"):
        pragmeter.read("outputs")


def test_users_text_stays_text_in_a_notebook():
    assert "<b>" not in pragmeter.Result(Path(), "<b>a scene's name</b>")._repr_html_()


def test_load_model_takes_a_preset_and_a_folder_wins_over_it(tiny):
    assert pipeline.load_model is pragmeter.load_model and pipeline.rsa is pragmeter.rsa
    assert pragmeter.load_model("smollm2-135m").spec.name == SMOL
    write(Path("conf/model/mine.yaml"), f"name: {tiny}\ndtype: bfloat16\n")
    assert pragmeter.load_model("mine").spec.dtype == "bfloat16"
    assert pragmeter.load_model("mine", dtype="float32").spec.dtype == "float32"
    Path("distilgpt2").symlink_to(tiny)
    assert pragmeter.load_model("distilgpt2").spec.name == "distilgpt2"
    with pytest.raises(pragmeter.UserError, match="because of dtype"):
        pragmeter.load_model("mine", dtype="int3")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_arguments_with_an_example_that_works(name):
    function = FUNCTIONS[name]
    text = inspect.getdoc(function)
    for argument in set(inspect.signature(function).parameters) - {"self"}:
        assert re.search(rf"(?m)^    \**{argument}: ", text), argument
    names = {"pragmeter": pragmeter, "np": np, "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    with registry.temporarily({"__main__"}):
        failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
        assert attempted and not failed
        if name not in {"run", "read", "load_model", "Result.table"} and "." not in name:
            pragmeter.run("parse")  # what the example has registered fits with the rest


@pytest.mark.slow
def test_the_import_loads_no_model_library_and_touches_no_logging():
    code = (
        "import logging, sys, pragmeter\n"
        "assert not {'torch', 'transformers'} & {*sys.modules}\n"
        "assert not logging.getLogger().handlers and not logging.getLogger('pipeline').handlers"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
