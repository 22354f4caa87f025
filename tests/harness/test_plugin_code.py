"""What counts as a plugin's code."""

import importlib
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import pragmeter
from pipeline import registry
from pipeline.harness import dvc_files, plugins
from pipeline.io import code
from pipeline.io.files import write

STAGE = """
import pandas as pd
import pragmeter
from words import more

@pragmeter.stage(writes="word.parquet")
def word(run):
    run.write("word.parquet", pd.DataFrame({"word": [more.WORD]}))

@pragmeter.stage(reads="word.parquet")
def reader(run):
    run.show(run.read("word.parquet")["word"][0])
"""


def test_the_files_that_a_plugin_imports_from_its_folder_are_its_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("lab/mine.py"), STAGE)
    write(Path("lab/words/__init__.py"), "")
    write(Path("lab/words/more.py"), "from spelling import WORD")
    write(Path("lab/spelling.py"), "WORD = 'colour'")
    path_before = list(sys.path)
    pragmeter.run("word", plugins="lab/mine.py")
    write(Path("lab/unrelated.py"), "")
    assert pragmeter.run("reader", plugins="lab/mine.py").shown == "colour"

    write(Path("lab/spelling.py"), "WORD = 'color'")
    with pytest.raises(ValueError, match="different code of the stage word"):
        pragmeter.run("reader", plugins="lab/mine.py")
    assert pragmeter.run(["reader", "word"], plugins="lab/mine.py").shown == "color"
    assert sys.path == path_before and "spelling" not in sys.modules
    with plugins.loaded(["lab/mine.py"]):
        text = dvc_files.render(["lab/mine.py"], with_code=False)["dvc.yaml"]
    assert "- lab/spelling.py" in text and "unrelated" not in text


def test_a_neighbour_is_loaded_anew_even_if_the_user_has_imported_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    write(Path("mine.py"), STAGE)
    write(Path("words/more.py"), "WORD = 'old'")  # a folder with no __init__.py
    with patch.dict(sys.modules):
        imported = importlib.import_module("words.more")
        write(Path("words/more.py"), "WORD = 'new'")
        with plugins.loaded(["mine.py"]):
            assert registry.get("stage", "word").function.__globals__["more"].WORD == "new"
        assert sys.modules["words.more"] is imported

    write(Path("other/mine.py"), STAGE)
    write(Path("other/words/more.py"), "WORD = 'other'")
    with pytest.raises(ValueError, match="different modules named words"):
        pragmeter.run("word", plugins=["mine.py", "other/mine.py"])


def test_a_table_of_a_renamed_stage_is_stale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("words/more.py"), "WORD = 'old'")
    write(Path("mine.py"), STAGE)
    pragmeter.run("word", plugins="mine.py")
    write(Path("mine.py"), STAGE.replace("def word", "def renamed"))
    with pytest.raises(ValueError, match=r"is stale: .* that of the stage word"):
        pragmeter.run("reader", plugins="mine.py")


CELL = """
import pragmeter
BONUS, ITEMS = 2, [{"weight": 3}]
class Options(pragmeter.Record):
    memory: int = 4
def scaled(by):
    return lambda: [BONUS * by for _ in ITEMS]
helper = scaled(5)
class Base:
    @property
    def limit(self): return 6
class Model(Base):
    sizes, options = [7], Options()
    def logits(self, ids, scale=8): return helper() * scale
"""


@pytest.mark.parametrize("number", "2345678")
def test_in_a_notebook_the_constants_and_functions_that_it_names_are_its_code(number):
    def hash_of(cell):
        names = {"__name__": "a notebook"}
        exec(cell, names)
        return code.hash_of(names["Model"])

    assert hash_of(CELL) == hash_of("\n\nunrelated = 1" + CELL)
    assert hash_of(CELL) != hash_of(CELL.replace(number, "9"))


def test_two_files_cannot_take_one_name(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.py", "import pragmeter\n@pragmeter.measure\ndef n(said): pass")
    before = registry.entries()
    with pytest.raises(ValueError, match=r"b\.py, line 2: Another plugin already has a measure"):
        pragmeter.run("parse", plugins=sorted(tmp_path.glob("*.py")))
    assert registry.entries() == before
