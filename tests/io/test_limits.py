"""Input past a limit is refused, and no data runs code.

benchmarks/limits.py times the same inputs.
"""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from benchmarks.limits import INPUTS, prepare
from pipeline.io.files import write

NAMES = [
    pytest.param(name, marks=[pytest.mark.extra] if name.startswith("rooms/") else [])
    for name in INPUTS
]


@pytest.mark.parametrize("name", NAMES)
def test_input_past_a_limit_is_refused(pragmeter, name):
    assert INPUTS[name][1] in pragmeter(*prepare(".", name), fails=True)
    Path(name).unlink()


def test_data_runs_no_code(pragmeter):
    class Payload:
        def __reduce__(self):
            return Path("ran").touch, ()

    write(Path("scenes.pkl"), pickle.dumps(Payload()))
    pragmeter("stages=parse", "corpus.path=scenes.pkl", fails=True)
    write(Path("params.yaml"), "seed: !!python/object/apply:builtins.open [ran, w]")
    assert "params.yaml, line 1" in pragmeter("stages=parse", fails=True)
    assert not Path("ran").exists()


def test_a_models_own_code_runs_only_when_asked_for(pragmeter, tiny, small):
    folder = Path(shutil.copytree(tiny, "own"))
    write(
        folder / "own.py",
        "from transformers import LlamaConfig, LlamaForCausalLM\nopen('ran', 'w').close()\n"
        "class Config(LlamaConfig):\n    model_type = 'own'\n"
        "class Model(LlamaForCausalLM):\n    config_class = Config\n",
    )
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    write(
        folder / "config.json", json.dumps(json.loads((folder / "config.json").read_text()) | own)
    )
    arguments = [*small, "stages=grounding", "model=hf", "model.name=own"]
    assert "set model.remote_code=true" in pragmeter(*arguments, fails=True)
    assert not Path("ran").exists()
    assert "grounding: done" in pragmeter(*arguments, "model.remote_code=true")
    assert Path("ran").exists()
