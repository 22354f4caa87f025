"""A stage can reach only the settings and files that it declares."""

import operator
import re
import sys
from collections import defaultdict
from dataclasses import replace
from functools import reduce, wraps
from pathlib import Path

import pandas as pd
import pytest

import pragmeter
from pipeline.harness import catalog, configs
from pipeline.harness.settings import schema
from pipeline.io.files import write
from pipeline.lm import Compute
from tests.helpers import ROOT
from tests.jobs import job
from tests.release.released import unpack

# After every stage has run with the project's settings, these take the other branches.
OTHER_BRANCHES = [
    "stages=[score_rsa,meaning_eval] rsa.meanings=[prompt]",
    "stages=sensitivity sensitivity.mode=sample sensitivity.samples=1",
    "stages=grounding grounding.acts=true",
    "stages=perspective_play play.labels=model play.speakers=rsa play.listeners=random",
]
watchers = []  # an audit hook cannot be removed, so the one hook serves whoever is listed here
sys.addaudithook(lambda event, details: event == "open" and watchers and watchers[-1](details[0]))


@pytest.mark.extra
def test_our_stages_open_no_file_and_read_no_setting_that_they_do_not_declare(
    tmp_path, monkeypatch
):
    """An undeclared setting raises by itself. A file can be opened behind the harness's back."""
    opened = defaultdict(set)

    def watched(stage):
        def note(path):
            if isinstance(path, str | Path) and not called_by_the_workspace():
                opened[stage.name].add(Path(path).absolute())

        @wraps(stage.function)
        def function(run):
            watchers.append(note)
            try:
                stage.function(run)
            finally:
                watchers.pop()

        return replace(stage, function=function)

    stages = [stage for stage in catalog.stages().values() if stage.writes]
    for stage in stages:
        monkeypatch.setitem(catalog.stages(), stage.name, watched(stage))
    monkeypatch.chdir(unpack(tmp_path))
    Path("data/empty").mkdir(exist_ok=True)
    names = ",".join(stage.name for stage in stages)
    job("stages=[parse,grounding]", "out=all")
    case = pd.read_parquet("all/grounding.parquet").iloc[0]
    trial = pd.read_parquet("all/trials.parquet").iloc[0]
    things = pd.read_parquet("all/objects.parquet").query("scene == @trial.scene")
    turn = {"participant": 1, "case": case["case"], "option": case["correct"]}
    pick = {"participant": 1, "scene": trial["item"], "speaker": "people", "description": "it"}
    pd.DataFrame([turn]).to_csv("data/empty/turns.csv")
    pd.DataFrame([pick | {"picked": things["object"].iloc[0]}]).to_csv("data/empty/picks.csv")
    few = ["fresh.layouts=2", "small_speaker.layouts=2", "small_speaker.games=30"]
    job(f"stages=[{names}]", "compare.runs=runs/sweep", *few, "out=all")
    for command in OTHER_BRANCHES:
        job(*command.split(), "out=all")

    assert tmp_path / "all/llm_scores.parquet" in opened["correlate"]
    assert tmp_path / "data/mine/cases.csv" in opened["grounding"]
    params = configs.params()
    for stage in stages:
        files = stage.reads + stage.may_read + stage.gathers + stage.writes
        allowed = [f"all/{name}" for name in (*files, ".pragmeter")]
        allowed += [reduce(operator.getitem, key.split("."), params) for key in stage.data]
        allowed += [".cache", "models", *(["runs/sweep"] if stage.name == "compare" else [])]
        inside = [x.relative_to(tmp_path) for x in opened[stage.name] if tmp_path in x.parents]
        assert not [x for x in inside if not any(map(x.is_relative_to, allowed))], stage.name


def called_by_the_workspace():
    """To see that a table is fresh, the harness hashes the data of earlier stages."""
    frame = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "pipeline.harness.workspace":
        frame = frame.f_back
    return frame is not None


@pytest.mark.parametrize(
    ("declaration", "body", "message"),
    [
        ("", "run.settings.seed", "reads the setting seed, which it has not declared"),
        ('settings="rsa.alpha"', "run.settings.rsa.depth", "reads the setting rsa.depth"),
        ('settings="rsa.alpha"', "run.settings.rsa.prior_of(None)", "reads the setting rsa.prior"),
        ('settings="model.name"', "run.settings.model.dtype", "reads the setting model.dtype"),
        ("", "getattr(run.settings, 'out', None)", "reads the setting out"),
        ("", "run.model()", "reads the setting model"),
        ('settings="corpus"', "run.data('corpus.path')", 'Add "corpus.path" to data='),
        ("", "run.read('objects.parquet')", 'Add "objects.parquet" to reads='),
        ("", "run.has('objects.parquet')", "reads objects.parquet, which it has not declared"),
        ("", "run.gather('objects.parquet')", "gathers objects.parquet"),
        ("", "run.write('other.parquet', None)", 'Add "other.parquet" to writes='),
        ('writes="a.txt"', "(run.out / 'b.txt').touch()", "writes b.txt, which it has not"),
        ("", "(run.out / 'b.txt').touch()", "declares no file to write"),
        ('settings="rsa.alpah"', "pass", "rsa.alpah, which is no setting.\nDid you mean alpha?"),
        ('reads="object.parquet"', "pass", "no stage writes.\nDid you mean objects.parquet?"),
        ('writes="objects.parquet"', "pass", "parse and mine both write objects.parquet"),
    ],
)
def test_reaching_past_a_declaration_is_refused(tmp_path, monkeypatch, declaration, body, message):
    monkeypatch.chdir(tmp_path)
    code = f"import pragmeter\n@pragmeter.stage({declaration})\ndef mine(run):\n    {body}\n"
    write(Path("mine.py"), code)
    with pytest.raises(pragmeter.UserError, match=re.escape(message)):
        pragmeter.run("mine", plugins="mine.py")
    assert not Path("outputs").exists()


def test_the_harness_the_server_and_the_shared_report_name_no_study():
    """import-linter holds their imports. This holds their text."""
    # Two names are also everyday words, as in a plot's reference line and Hydra's choices.
    words = {
        "reference": "reference[ _](game|study|speaker)",
        "choices": r"choices([._]\w\w+\b(?!\()| study)",
    }
    studies = "|".join(words.get(study.name, study.name) for study in catalog.studies())
    for folder in ("harness", "collect", "report"):
        for path in (ROOT / "pipeline" / folder).rglob("*"):
            if path.suffix in {".py", ".html", ".js"} and path.parent.name != "jspsych":
                assert not re.findall(studies, path.read_text(), re.IGNORECASE), path


def test_our_defaults_stand_in_params_yaml():
    """Two kinds of setting have a default in their class too, which must agree.

    `Compute()` is used without a configuration. And a newer key of a section that is stamped whole
    needs a default, which stamps leave out.
    """
    newer = {"agents": {"design"}, "reward": {"margin_weight"}}
    defaults = configs.defaults()
    assert Compute().model_dump() == defaults["compute"]
    for key, field in schema().model_fields.items():
        assert field.is_required(), key
        if key not in {"compute", *configs.groups()}:
            inner = getattr(field.annotation, "model_fields", {})
            in_class = {name: x.default for name, x in inner.items() if not x.is_required()}
            assert in_class == {name: defaults[key][name] for name in newer.get(key, ())}, key


def test_a_prompt_file_holds_only_what_it_changes_and_makes_only_its_study_stale(
    pragmeter, tmp_path
):
    unpack(tmp_path)
    write(Path("conf/prompt/flowers.yaml"), "flowers:\n  speak: Say something.\n")
    write(
        Path("conf/prompt/speaker.yaml"), "speaker:\n  plain: 'Among {objects}, name {target}.'\n"
    )
    pragmeter("stages=[parse,utterances,grounding]", "out=new")
    assert "score_llm: done" in pragmeter("stages=score_llm", "out=new", "prompt=flowers")
    stale = pragmeter("stages=score_llm", "out=new", "prompt=speaker", fails=True)
    assert "utterances.parquet is stale: it was made with different prompt" in stale
