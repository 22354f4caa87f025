"""The wheel, `pragmeter init` and the help."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import pipeline
from pipeline.errors import UserError, require_extra
from pipeline.harness import catalog, usage
from pipeline.io.files import write
from tests.helpers import ROOT


@pytest.mark.full
def test_a_project_runs_on_the_wheel(tmp_path, tiny):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    for page in ("collect/static/jspsych/jspsych.js", "flowers/live/page/game.js"):
        assert (tmp_path / "installed/pipeline" / page).is_file()
    project = tmp_path / "étude [1]"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(tmp_path / "installed")}

    def sh(*command, cwd=project):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "installed" in sh(
        "python", "-c", "import pipeline; print(pipeline.__file__)", cwd=tmp_path
    )
    sh("python", "-m", "pipeline", "init", project.name, cwd=tmp_path)
    params = (project / "params.yaml").read_text()
    for old, new in [
        ("model: smollm2-135m", "model: tiny"),
        ("data/scenes", "data/examples/animals.csv"),
        ("data/cases.csv", "data/examples/cases.csv"),
        ("[logic, topk]", "[logic]"),
        ("repeats: 2", "repeats: 1"),
    ]:
        params = params.replace(old, new)
    write(project / "params.yaml", params)
    write(project / "conf/model/tiny.yaml", f"name: {tiny}\n")
    sh("dvc", "repro")
    assert set(json.loads((project / "outputs/metrics.json").read_text())["conditions"]) == {
        "rival",
        "no rival",
    }
    sh("git", "add", ".")
    tracked = sh("git", "ls-files").split()
    assert {
        "dvc.lock",
        "outputs/metrics.json",
        "outputs/plots/scatter.csv",
        "data/examples/cases.csv",
    } <= set(tracked)
    assert not [
        name
        for name in tracked
        if name.endswith((".parquet", ".html")) or name.startswith(".cache")
    ]
    assert "false" in sh("dvc", "config", "core.analytics")


def test_init_joins_a_repository_and_replaces_nothing(pragmeter):
    subprocess.run(["git", "init"], check=True)
    write(Path("study/.gitignore"), "mine\n")
    pragmeter("init", "study")
    assert Path("study/.dvc").is_dir() and not Path("study/.git").exists()
    assert Path("study/.gitignore").read_text().startswith("mine\n/.cache/")
    write(Path("study/params.yaml"), "seed: 1\n")
    assert "replaces nothing" in pragmeter("init", "study", fails=True)
    assert Path("study/params.yaml").read_text() == "seed: 1\n"
    assert "pragmeter init DIR" in pragmeter("init", fails=True)


def test_the_help_lists_everything_and_imports_nothing_slow(tmp_path):
    code = (
        "import sys; from pipeline.__main__ import main; main(); "
        "assert not {'numpy', 'hydra'} & {*sys.modules}"
    )
    text = subprocess.run(
        [sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True
    ).stdout
    assert all(
        name in text
        for name in [
            *catalog.stages(),
            *catalog.tasks(),
            *(path.stem for path in ROOT.glob("conf/**/*.yaml")),
        ]
    )
    from_source = {name: x for home in usage.declared_stages().values() for name, x in home.items()}
    assert from_source == {name: stage.summary for name, stage in catalog.stages().items()}


def test_a_missing_extra_gives_its_command():
    with pytest.raises(UserError, match=r'-m pip install "pragmeter\[llama\]"'):
        require_extra("no_such_module", "llama")


def test_the_public_interface():
    assert pipeline.__all__ == ["load_model", "rsa"]
    assert pipeline.rsa.__all__ == [
        "listener",
        "speaker",
    ]
