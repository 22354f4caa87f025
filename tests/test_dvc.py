"""dvc.yaml against the code, and real DVC."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

from pipeline.stages.catalog import MAIN, STAGES
from tests.helpers import ROOT, read_yaml, write_trial

DECLARED = read_yaml("dvc.yaml")["stages"]
GROUPS = {"model": "model", "judge": "model", "domain": "domain", "prompt": "prompt"}


def code_of(stage):
    """The files that a stage's module imports, apart from the harness and modules that compute nothing."""
    graph = grimp.build_graph("pipeline", cache_dir=None)
    for module in ("stages.run", "errors", "record"):
        graph.remove_module(f"pipeline.{module}")
    modules = {f"pipeline.stages.{stage}"} | graph.find_upstream_modules(f"pipeline.stages.{stage}")
    paths = [Path(*module.split(".")) for module in modules]
    return {path / "__init__.py" if (ROOT / path).is_dir() else path.with_suffix(".py") for path in paths}


def test_the_default_stages_are_those_of_dvc_yaml():
    assert list(DECLARED) == [stage.name for stage in MAIN]


@pytest.mark.parametrize("name", DECLARED)
def test_a_stage_declares_just_what_it_uses(name):
    stage, declared = STAGES[name], DECLARED[name]
    outputs = [
        next(iter(out)) if isinstance(out, dict) else out for out in declared["outs"] + declared.get("metrics", [])
    ]
    code = [Path(dep) for dep in declared["deps"] if dep.startswith("pipeline/")]
    assert declared["cmd"] == f"python -m pipeline stages={name}"
    assert set(declared["params"]) == set(stage.settings)
    assert set(outputs) == {f"${{out}}/{file}" for file in stage.writes}
    assert {dep for dep in declared["deps"] if not dep.startswith("pipeline/")} == {
        *(f"${{out}}/{file}" for file in stage.reads),
        *(f"${{{key}}}" for key in stage.settings if key.endswith(".path")),
        *(f"conf/{GROUPS[key]}/${{{key}}}.yaml" for key in stage.settings if key in GROUPS),
    }
    files = code_of(name)
    assert not [file for file in files if not any(file.is_relative_to(dep) for dep in code)]
    assert not [dep for dep in code if not any(file.is_relative_to(dep) for file in files)]


def test_dvc_reruns_just_what_changed(tmp_path, tiny):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def sh(*command, ok=True):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done.stdout + ("" if ok else done.stderr)

    def repro():
        return re.findall(r"Running stage '(\w+)'", sh("dvc", "repro"))

    def stale():
        return set(json.loads(sh("dvc", "status", "--json")))

    def edit(file, old, new):
        text, count = re.subn(old, new, (tmp_path / file).read_text(), count=1)
        assert count
        (tmp_path / file).write_text(text)

    for name in ("pipeline", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("dvc.yaml", "params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    write_trial(tmp_path / "data/scenes/a.xml", "large red chair left", "small red chair left", "large red fan back")
    (tmp_path / "data/cases.csv").write_text("phenomenon,context,correct,wrong\nrepair,A: go south B:,south,north\n")
    (tmp_path / "conf/model/tiny.yaml").write_text(f"name: {tiny}\n")
    for old, new in [
        (r"model: \S+", "model: tiny"),
        (r"beams: .*", "beams: {a: 2, the: 2}"),
        (r"repeats: \d+", "repeats: 1"),
    ]:
        edit("params.yaml", old, new)
    (
        sh("git", "init"),
        sh("git", "config", "user.name", "test"),
        sh("git", "config", "user.email", "test@example.invalid"),
    )

    assert sorted(repro()) == sorted(stage.name for stage in MAIN)
    sh("git", "add", "."), sh("git", "commit", "-m", "first")
    assert repro() == []
    sh("dvc", "plots", "show")

    edit("params.yaml", r"alpha: \S+", "alpha: 4")
    assert repro() == ["score_rsa", "correlate"]
    assert "correlation.rule.logic.pcc.value" in sh("dvc", "metrics", "diff")
    sh("git", "commit", "-am", "second")

    # Queued, in a copy. A new setting makes `grounding` rerun, which shows that the cache of model calls is found.
    sh("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "rsa.alpha=0.5", "-S", "grounding.truncate=true")
    assert "model calls: 0 computed" in sh("dvc", "exp", "run", "--run-all") + sh("dvc", "queue", "logs", "queued")
    assert "correlation.rule.logic.pcc.value" in sh("dvc", "metrics", "diff", "HEAD", "queued")

    edit("conf/model/tiny.yaml", "\n", "\nchat: false\n")
    assert stale() == {"utterances", "score_llm", "sensitivity", "grounding"}
    sh("git", "checkout", "conf")
    edit("data/scenes/a.xml", "red", "mauve")
    assert stale() == {"parse"}
    assert "unknown colour 'mauve'" in sh("dvc", "repro", ok=False)
    sh("git", "checkout", "."), sh("dvc", "checkout")
    assert stale() == set()
