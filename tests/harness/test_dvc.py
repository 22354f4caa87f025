"""dvc.yaml against the code, and real DVC."""

import json
import operator
import os
import re
import shutil
import subprocess
import sys
from functools import cache, reduce
from pathlib import Path

import grimp
import pytest
import yaml

from pipeline.harness import catalog, dvc_files
from pipeline.io import artifacts
from pipeline.io.files import write
from tests.helpers import ROOT, commands, dvc_stages, write_trial
from tests.release.released import unpack

STUDIES = ["grounding", "flowers", "perspective"]
RELEASED = ["dvc.yaml", *(f"studies/{x}/dvc.yaml" for x in STUDIES)]
FILES = [*RELEASED, "studies/choices/dvc.yaml"]
MAIN = "parse utterances score_llm score_rsa sensitivity ladder grounding correlate".split()
NO_RESULT_DEPENDS_ON = {"pipeline", *(f"pipeline/{x}.py" for x in ("errors", "record", "registry"))}


@cache
def imports():
    return grimp.build_graph("pipeline", cache_dir=None)


def code_of(stage):
    """The folders and top files that a stage and its parts import."""
    own = {piece.function.__module__ for piece in (stage, *stage.parts)}
    modules = own.union(*map(imports().find_upstream_modules, own))
    tops = {"/".join(module.split(".")[:2]) for module in modules}
    return {top if (ROOT / top).is_dir() else f"{top}.py" for top in tops} - NO_RESULT_DEPENDS_ON


def test_the_committed_dvc_files_are_current():
    committed = {name: (ROOT / name).read_text() for name in FILES}
    assert dvc_files.render() == committed, "Run: pragmeter dvc"
    assert sorted(ROOT.glob("studies/*/dvc.yaml")) == sorted(ROOT / name for name in FILES[1:])
    assert commands("dvc.yaml") == [[f"stages={name}"] for name in MAIN]


@pytest.mark.parametrize("file", FILES)
def test_a_stage_depends_on_all_the_code_that_it_imports(file):
    for declared, [first, *_] in zip(dvc_stages(file), commands(file), strict=True):
        stage = catalog.stages()[first.removeprefix("stages=")]
        assert code_of(stage) <= set(declared["deps"]), stage.name


def test_no_released_stage_has_lost_its_name_or_a_dependency(tmp_path):
    def stages(path):
        entries = yaml.safe_load(path.read_text())["stages"]
        return {name: entry.get("do", entry) for name, entry in entries.items()}

    project = unpack(tmp_path)
    for file in RELEASED:
        current = stages(ROOT / file)
        for name, released in stages(project / file).items():
            assert current[name]["cmd"].split() == released["cmd"].split()
            for part in ("params", "deps", "outs", "metrics"):
                assert not [x for x in released.get(part, []) if x not in current[name][part]], name


def test_updating_a_released_project_keeps_its_files_and_adds_what_dvc_needs(pragmeter, tmp_path):
    project = unpack(tmp_path)
    write(Path("params.yaml"), "# my comment\n" + Path("params.yaml").read_text())
    old_dvc = Path("dvc.yaml").read_text()
    old_params = yaml.safe_load(Path("params.yaml").read_text())
    assert "kept as dvc.yaml.old-1" in pragmeter("dvc")
    assert Path("dvc.yaml.old-1").read_text() == old_dvc
    assert Path("params.yaml").read_text().startswith("# my comment\n")
    params = yaml.safe_load(Path("params.yaml").read_text())
    assert params["rsa"] == old_params["rsa"] and params["model"] == old_params["model"]
    for file in FILES:
        for stage in dvc_stages(project / file):
            for key in stage.get("params", []):
                reduce(operator.getitem, key.split("."), params)
            assert not [dep for dep in stage.get("deps", []) if dep.startswith("pipeline/")]
    assert Path("conf/conversations/default.yaml").is_file()
    assert "up to date" in pragmeter("dvc")

    write(Path("dvc.yaml"), Path("dvc.yaml").read_text() + "# an edit\n")
    assert "kept as dvc.yaml.old-2" in pragmeter("dvc")


@pytest.mark.slow
def test_dvc_reruns_just_what_changed(tmp_path, tiny, relayed):
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    in_new_processes = os.environ | {"PATH": search}

    def sh(*command, ok=True, environment=relayed):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done.stdout + ("" if ok else done.stderr)

    def repro():
        return re.findall(r"Running stage '(\w+)'", sh("dvc", "repro"))

    def stale():
        return set(json.loads(sh("dvc", "status", "--json", "dvc.yaml")))

    def edit(file, old, new):
        text, count = re.subn(old, new, (tmp_path / file).read_text(), count=1)
        assert count
        (tmp_path / file).write_text(text)

    for name in ("pipeline", "conf", "data/empty"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        *FILES,
        "pragmeter.py",
        "params.yaml",
        "data/utterances.csv",
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    write_trial(
        tmp_path / "data/scenes/a.xml",
        "large red chair left",
        "small red chair left",
        "large red fan back",
    )
    (tmp_path / "data/cases.csv").write_text(
        "phenomenon,context,correct,wrong\nrepair,A: go south B:,south,north\n"
    )
    (tmp_path / "conf/model/tiny.yaml").write_text(f"name: {tiny}\n")
    for old, new in [
        (r"model: \S+", "model: tiny"),
        (r"beams: .*", "beams: {a: 2, the: 2}"),
        (r"repeats: \d+", "repeats: 1"),
        (r"pairs: \d+", "pairs: 3"),
        (r"samples: 4", "samples: 1"),
        (r"examples: 6", "examples: 2"),
    ]:
        edit("params.yaml", old, new)
    sh("git", "init")
    sh("git", "config", "user.name", "test")
    sh("git", "config", "user.email", "test@example.invalid")

    assert sorted(repro()) == sorted(MAIN)
    stamp = artifacts.stamp_of(tmp_path / "outputs/grounding.parquet")
    assert stamp.models["model"]["backend"] == "transformers"
    sh("git", "add", ".")
    sh("git", "commit", "-m", "first")
    assert stale() == set() and ".pragmeter" not in sh("git", "ls-files")
    listed = sh("dvc", "stage", "list", "--all", "--name-only").split()
    assert len(listed) == sum(len(commands(file)) for file in FILES)

    edit("params.yaml", r"alpha: \S+", "alpha: 4")
    assert repro() == ["score_rsa", "correlate"]
    assert "correlation.rule.logic.pcc.value" in sh("dvc", "metrics", "diff")
    sh("git", "commit", "-am", "second")

    # Queued, in a copy. A new setting makes `grounding` rerun, which shows that the cache of model
    # calls is found.
    changes = ["-S", "rsa.alpha=0.5", "-S", "grounding.truncate=true"]
    sh("dvc", "exp", "run", "--queue", "--name", "queued", *changes)
    printed = sh("dvc", "exp", "run", "--run-all") + sh("dvc", "queue", "logs", "queued")
    assert "model calls: 0 computed" in printed
    assert "correlation.rule.logic.pcc.value" in sh("dvc", "metrics", "diff", "HEAD", "queued")

    # This is a setting of the tagger, whose table grounding may read.
    edit("params.yaml", r"(batch: 16\n  max_tokens:) auto", r"\1 900")
    assert stale() == {"grounding"}
    edit("params.yaml", r"out: outputs", "out: elsewhere")
    (tmp_path / "outputs").rename(tmp_path / "elsewhere")
    plots = json.loads(sh("dvc", "plots", "show", "--json"))["data"].values()
    assert [bool(plot["content"]["data"]["values"]) for [plot] in plots] == [True] * 5
    (tmp_path / "elsewhere").rename(tmp_path / "outputs")
    sh("git", "checkout", "params.yaml")

    edit("conf/model/tiny.yaml", "\n", "\nchat: false\n")
    assert stale() == {"utterances", "score_llm", "sensitivity", "ladder", "grounding"}
    sh("git", "checkout", "conf")
    edit("data/scenes/a.xml", "red", "mauve")
    assert stale() == {"parse", "sensitivity", "ladder"}
    assert "unknown colour 'mauve'" in sh("dvc", "repro", ok=False, environment=in_new_processes)
    assert (tmp_path / "pipeline/io/__pycache__").is_dir()  # which must make nothing stale
    sh("git", "checkout", ".")
    sh("dvc", "checkout", "dvc.yaml")
    assert stale() == set()
