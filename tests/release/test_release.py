"""The two promises to users of release 4ac0de5: their programs keep working, and what they stored still opens.

These tests use only the command line and the documented Python names. If one fails, mend the code.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file

from tests.release.released import COMMANDS, FIXTURES, REPORTS, TRAININGS, run_in, unpack

FACTS = json.loads((FIXTURES / "facts.json").read_text())
ROOT = Path(__file__).parents[2]
NATS = 1e-3
MAY_BE_IMPROVED = ("/domain/", "/prompt/")  # the text of these settings


def flat(value, key=""):
    if not isinstance(value, dict):
        return {key: value}
    return {path: leaf for name, item in value.items() for path, leaf in flat(item, f"{key}/{name}").items()}


def stamp(path):
    return json.loads(pq.read_schema(path).metadata[b"pragmeter"])


def assert_same_table(old, new):
    """Every released column is there, with the released values. A perplexity is held to 1e-3 nats a token."""
    expected, table = pd.read_parquet(old), pd.read_parquet(new)
    assert set(expected) <= set(table), new
    for column in expected.filter(like="ppl_"):
        expected[column], table[column] = np.log(expected[column]), np.log(table[column])
    ratios = ["v"]  # of small differences, which rounding moves
    expected = expected.drop(columns=ratios, errors="ignore")
    pd.testing.assert_frame_equal(table[list(expected)], expected, check_dtype=False, atol=NATS, rtol=0, obj=str(new))


def assert_same_metrics(old, new):
    """Every released key is there, and every point estimate is the same. Intervals may be corrected."""
    expected, metrics = (flat(json.loads(path.read_text())) for path in (old, new))
    assert not [key for key in expected if not any(f"{x}/".startswith(f"{key}/") for x in metrics)], new
    values = {key: x for key, x in expected.items() if key.endswith("/value") and x is not None}
    values = {key: x for key, x in values.items() if "/v_me" not in key}
    assert {key: metrics[key] for key in values} == pytest.approx(values, abs=2 * NATS, rel=NATS)


def with_adversary_begun(project):
    """The release's checkpoint is too large to keep. An empty one in its place has its training begin again, with
    the release's rewards. A new training has corrected ones."""
    (project / FACTS["checkpoints"]["perspective_adversary"]["file"]).touch()
    return project


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """The project after its commands have run again, from the release's cache; and all that they printed.

    The commands write into again/. The studies' reports are made in reread/, from the release's own tables.
    """
    project = with_adversary_begun(unpack(tmp_path_factory.mktemp("released")))
    shutil.copytree(project / "runs", project / "reread", ignore=shutil.ignore_patterns("*_report", "*_metrics.json"))
    commands = [x.format(runs="again") for x in COMMANDS] + [x.format(runs="reread") for x in REPORTS]
    return project, "".join(run_in(project, command) for command in commands)


def remade(project, name):
    """Where `repeated` has made one of the release's files again."""
    return project / name.replace("runs/", "reread/" if re.search("_report/|_metrics.json", name) else "again/", 1)


def pairs_of(project, suffix):
    pairs = [(project / name, remade(project, name)) for name in FACTS["files"] if name.endswith(suffix)]
    assert pairs
    return pairs


def test_the_commands_write_every_released_file(repeated):
    project, _ = repeated
    assert not [name for name in FACTS["files"] if not remade(project, name).is_file()]
    for name, shapes in FACTS["weights"].items():
        weights = load_file(remade(project, name))
        assert {key: list(tensor.shape) for key, tensor in weights.items()} == shapes


def test_the_tables_keep_their_columns_values_and_stamps(repeated):
    for old, new in pairs_of(repeated[0], ".parquet"):
        assert_same_table(old, new)
        assert {"format", "stage", "settings", "models", "hash", "notes", "legend"} <= set(stamp(new))
        assert stamp(new)["stage"] == stamp(old)["stage"] and set(stamp(old)["notes"]) <= set(stamp(new)["notes"])
    for old, new in pairs_of(repeated[0], ".csv"):
        assert set(pd.read_csv(old)) <= set(pd.read_csv(new)), new


def test_the_metrics_keep_their_keys_and_point_estimates(repeated):
    for old, new in pairs_of(repeated[0], ".json"):
        if old.name not in {"run.json", "adapter_config.json"}:
            assert_same_metrics(old, new)
    for old, new in pairs_of(repeated[0], "run.json"):
        expected, record = (json.loads(path.read_text()) for path in (old, new))
        assert set(expected) <= set(record) and set(expected["model"]) <= set(record["model"])
        assert set(expected["config"]) <= set(record["config"]) and record["packages"]["torch"]


def test_with_the_released_cache_no_model_call_is_computed(repeated):
    printed = repeated[1]
    calls = re.findall(r"(\w+): done in .*model calls: (\d+) computed", printed)
    assert len(calls) > 15  # a new adapter is a new model, so only the trainings compute
    assert not [stage for stage, computed in calls if computed != "0" and stage not in TRAININGS]


def test_the_small_released_checkpoints_are_resumed(repeated):
    """That they end where the release's unbroken trainings did is held by the tables above."""
    printed = repeated[1]
    resumed = re.findall(r"(?s)Resuming from a checkpoint, after step 1 of.*?(\w+): done in", printed)
    assert resumed == ["grounding_finetune", "grounding_reward", "grounding_acts", "perspective_learn"]


@pytest.mark.parametrize("stage", ["flowers_train", "perspective_adversary"])
def test_the_large_released_checkpoints_are_resumed(project, stage):
    """They are too large to keep, so each is rebuilt from the name and the shapes that the release gave it."""
    checkpoint = FACTS["checkpoints"][stage]
    save_file(
        {name: torch.full(shape, 0.01) for name, shape in checkpoint["shapes"].items()}, project / checkpoint["file"]
    )
    printed = run_in(project, f"{TRAININGS[stage]} out=runs/{stage.partition('_')[0]}")
    assert "Resuming from a checkpoint, after step 1 of 3" in printed


def test_the_released_scenes_and_placements_are_served_and_are_what_the_code_makes(project):
    def cached():
        return {path.name: path.read_bytes() for path in (project / ".cache/pragmeter").glob("*.sqlite")}

    before = cached()
    run_in(with_adversary_begun(project), "'stages=[perspective_scenes,perspective_adversary]' out=served")
    assert before and cached() == before
    run_in(project, "stages=perspective_scenes perspective.scenes=1 cache.dir=null out=made")
    old, new = (pd.read_parquet(project / x / "perspective_scenes.parquet") for x in ("runs/perspective", "made"))
    assert np.stack(new["balls"][0]) == pytest.approx(np.stack(old["balls"][0]), abs=1e-3)


def test_scores_have_not_moved(project):
    stages = "parse,utterances,score_llm,score_rsa,sensitivity,grounding,grounding_prompt,grounding_embedding"
    assert "0 from the cache" in run_in(project, f"'stages=[{stages}]' cache.dir=null out=fresh")
    for new in (project / "fresh").glob("*.parquet"):
        folder = "runs/grounding/base" if new.name.startswith("grounding_") else "outputs"
        assert_same_table(project / folder / new.name, new)


def test_later_stages_read_the_released_tables_and_pictures(project):
    run_in(project, "'stages=[score_llm,listener]' out=runs/main")
    assert_same_table(project / "outputs/llm_scores.parquet", project / "runs/main/llm_scores.parquet")
    games = project / "runs/perspective/perspective_games.parquet"
    released = games.rename(project / "released.parquet")
    run_in(project, "stages=perspective_play out=runs/perspective")
    assert_same_table(released, games)


def test_a_released_run_is_compared_with_a_new_one(repeated):
    project, _ = repeated
    run_in(project, "stages=compare 'compare.runs=[outputs,again/main]' out=compared")
    differences = pd.read_csv(project / "compared/compare/tables/compare.csv")["difference"].dropna()
    assert len(differences) > 4 and differences.abs().max() < NATS


def test_the_stages_options_and_defaults_are_kept(tmp_path):
    assert set(FACTS["stages"]) <= set(re.findall(r"\w+", run_in(tmp_path, "--help")))
    expected, defaults = flat(FACTS["defaults"]), flat(yaml.safe_load(run_in(tmp_path, "--cfg job")))
    assert set(expected) <= set(defaults)
    changed = {key for key in expected if defaults[key] != expected[key] and not key.startswith(MAY_BE_IMPROVED)}
    widths = {"/utterances/beams/a", "/utterances/beams/the"}  # `auto`, which is the released ones in its wording
    # Those of trainings and games that did not work, or gave no interval. A released project keeps its own.
    stronger = {"/training/epochs", "/training/max_tokens", "/tagger_training/max_tokens", "/reward/objective"}
    stronger |= {f"/agents/entropy/{payoff}_silent" for payoff in ("individual", "shared")}
    stronger |= {"/players/games", "/play/speakers"}
    assert changed - widths - stronger == {"/stages", "/utterances/wordings", "/sensitivity/wordings"}  # the next test restores these
    assert [stage for stage in defaults["/stages"] if stage != "ladder"] == expected["/stages"]
    run_in(tmp_path, "init new")
    assert not [name for name in FACTS["options"] if not (tmp_path / f"new/conf/{name}.yaml").is_file()]
    assert "pragmeter" in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]


def test_one_setting_restores_the_released_defaults(project):
    automatic = "utterances.wordings=auto sensitivity.wordings=auto"  # the project itself names its wordings
    assert not re.search(r"[1-9]\d* computed", run_in(project, f"{automatic} conversations=none out=restored"))
    assert_same_metrics(project / "outputs/metrics.json", project / "restored/metrics.json")
    for table in ("llm_scores.parquet", "sensitivity.parquet"):
        assert stamp(project / "restored" / table)["settings"] == stamp(project / "outputs" / table)["settings"]


def test_released_tables_are_reported_on_under_the_new_default_wording(project):
    shutil.copytree(project / "outputs", project / "stored")
    printed = run_in(
        project, "stages=[score_rsa,correlate] utterances.wordings=auto sensitivity.wordings=auto out=stored"
    )
    assert "goes on with conversations=none" in printed
    assert_same_metrics(project / "outputs/metrics.json", project / "stored/metrics.json")


def test_the_documented_overrides_are_accepted(project):
    for overrides in [
        "+experiment=grounding model=hf model.name=a/b model.adapter=x model.dtype=bfloat16 model.chat=false "
        "compute.gpu_layers=-1 'rsa.prior={large:2}' rsa.speaker=ibr rsa.depth=2",
        "+experiment=flowers model=api model.url=http://localhost:8000/v1 model.name=NAME model.key_env=KEY",
        "model=gguf model.path=a.gguf compute.workers=2 perspective.yaw=90 play.speakers=egocentric",
    ]:
        assert "parse: done" in run_in(project, f"stages=parse out=parsed {overrides}")


def test_the_python_names_give_the_released_values(project, monkeypatch):
    from pipeline import load_model, rsa
    from pipeline.flowers.agents import Team
    from pipeline.perspective.adversary import Policy

    monkeypatch.chdir(project)
    known = FACTS["python"]
    for cache in (None, ".cache/pragmeter"):
        for x in known["scores"]:
            lm = load_model(x["model"], cache=cache, device="cpu", dtype="float32", adapter=x["adapter"])
            [score] = lm.score([tuple(x["pair"])])
            assert (score.tokens, score.token_logprobs) == (x["tokens"], pytest.approx(x["each"], abs=NATS))
            assert score.logprob == pytest.approx(sum(x["each"]), abs=NATS)
    assert load_model("models/llama").prompt("Name it") == known["prompt"]
    for name in ("speaker", "listener"):
        values = getattr(rsa, name)(known["rsa"]["truth"], **known["rsa"]["options"])
        assert values == pytest.approx(np.array(known["rsa"][name]))
    shapes = FACTS["weights"]["runs/perspective/perspective_adversary.safetensors"]
    Policy().load_state_dict({name: torch.zeros(shape) for name, shape in shapes.items()})
    assert issubclass(Team, torch.nn.Module)


def test_dvc_goes_on_in_a_project_of_the_released_init(project):
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": search, "PYTHONPATH": str(ROOT)}

    def sh(command):
        done = subprocess.run(shlex.split(command), cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    sh("git init")
    sh("dvc commit --force dvc.yaml")  # the fixture leaves out DVC's cache
    sh("git add .")
    before = json.loads((project / "outputs/metrics.json").read_text())
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("alpha: 1.0", "alpha: 4"))
    assert re.findall(r"Running stage '(\w+)'", sh("dvc repro")) == ["score_rsa", "correlate"]
    after = json.loads((project / "outputs/metrics.json").read_text())
    assert after["correlation"] != before["correlation"]
    assert (after["model"], after["counts"]["corpus"]["trials"]) == (before["model"], 2)
    assert sh("git ls-files --others --exclude-standard") == ""
