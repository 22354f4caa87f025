"""A cached run gets its prompts without loading the tokenizer."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pipeline import load_model
from tests.helpers import ROOT
from tests.lm.families import build


@pytest.mark.slow
def test_a_run_whose_calls_are_cached_imports_no_model_library(pragmeter, tiny, small, no_drawing):
    arguments = [x for x in small if x != "conversations=none"]
    arguments += ["model=hf", f"model.name={tiny}", "ladder.pairs=2", "ladder.samples=1"]
    arguments += ["conversations.wordings.pictures.examples=1", "rsa.meanings=[rule,prompt]"]
    arguments += ["judge=hf", f"judge.name={tiny}", "choices.items=2"]
    arguments += [f"choices.path={ROOT}/data/examples/choices.csv"]
    stages = "parse,utterances,score_llm,score_rsa,sensitivity,ladder,grounding,listener,choices"
    pragmeter(*arguments, f"stages=[{stages}]")
    script = (
        "import sys; from pipeline.__main__ import main; main(); "
        "assert not {'torch', 'transformers', 'tokenizers'} & {*sys.modules}"
    )
    command = [sys.executable, "-c", script, *arguments, f"stages=[{stages}]", "out=again"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and not re.search(r"[1-9]\d* computed", done.stderr), done.stderr
    for file in Path("outputs").glob("*.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(file), pd.read_parquet(f"again/{file.name}"))


def test_a_template_refuses_the_same_conversations_from_the_cache(tmp_path, monkeypatch):
    folder, cache = build(tmp_path / "model", "Gemma 2"), tmp_path / "cache"  # no system message

    def asked(lm):
        prompt = lm.prompt("Name it.", system="Be brief.")
        answers = (
            prompt,
            lm.fits(prompt, "a chair"),
            lm.text.split(prompt, "a <eos>"),
            lm.text.stops,
        )
        lm.close()
        return answers

    expected = asked(load_model(folder))
    assert asked(load_model(folder, cache=cache)) == expected
    monkeypatch.setattr("pipeline.lm.source._vocabulary", pytest.fail)
    assert asked(load_model(folder, cache=cache)) == expected
    monkeypatch.undo()
    build(folder, "Qwen 2")
    assert asked(load_model(folder, cache=cache)) == asked(load_model(folder)) != expected
