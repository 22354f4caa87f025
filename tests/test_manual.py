"""The manual matches the project: its settings, links, paths and first examples."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

import pragmeter
from pipeline.io.files import write
from pipeline.lm import ModelSpec
from tests.helpers import ROOT
from tests.release.released import without_drawing

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
PROJECT_FOLDERS = "pipeline|examples|tests|benchmarks|studies|conf|docs|data/examples"
# The files that the manual tells its reader to write.
READERS_FILES = {
    "wordy.py",
    "sizes.py",
    *(f"conf/{x}/mine.yaml" for x in ("model", "prompt", "domain")),
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return CODE_BLOCK.sub("", text_of(page))


def anchors_of(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    without_targets = [re.sub(r"\]\(.*?\)", "", heading) for heading in headings]
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in without_targets}


def code_block(page_name, containing):
    """The one block of code on a page that holds some text."""
    blocks = CODE_BLOCK.findall(text_of(ROOT / "docs" / page_name))
    [block] = [code for _, code in blocks if containing in code]
    return block


def test_the_settings_page_has_every_key_with_its_default():
    defaults = {f"model.{key}": value for key, value in ModelSpec().model_dump().items()}
    for name, section in yaml.safe_load(text_of(ROOT / "params.yaml")).items():
        if isinstance(section, dict):
            defaults |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            defaults[name] = section

    rows = re.findall(r"(?m)^\| `([\w.]+)` \| `(.*?)` \| \S", text_of(ROOT / "docs/settings.md"))
    assert sorted(key for key, _ in rows) == sorted(defaults)
    assert {key: yaml.safe_load(default) for key, default in rows} == defaults


@each_page
def test_every_relative_link_resolves(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@each_page
def test_every_source_file_that_is_named_exists(page):
    text = re.sub(r"\]\([^)]+\)", "]", text_of(page))  # links have their own test
    paths = re.findall(rf"(?<![\w/.-])(?:{PROJECT_FOLDERS})/[\w./-]*", text)
    paths += re.findall(r"(?<![\w/.-])\w[\w/]*\.py\b", text)
    for path in {path.rstrip(".") for path in paths} - READERS_FILES:
        is_a_pattern = "NAME" in path or "STUDY" in path
        assert is_a_pattern or (ROOT / path).exists(), path

    # A module must be named by its present path, and not by one that pipeline/aliases.py keeps.
    for module in re.findall(r"(?<![\w/])(?:pipeline|benchmarks)(?:\.[a-z_]+)+", text):
        path = ROOT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__init__.py").exists(), module


@each_page
def test_every_line_but_a_table_row_fits_in_100_characters(page):
    if page.name != "glossary.md":  # which is generated
        lines = text_of(page).splitlines()
        assert [line for line in lines if len(line) > 100 and not line.startswith("|")] == []


def test_the_spreadsheet_and_the_speaker_run_as_shown(tmp_path, monkeypatch):
    """The model is `copycat`, which has no weights, so its numbers are not the manual's."""
    monkeypatch.chdir(tmp_path)
    write(Path("data/things.csv"), code_block("own-experiment.md", "scene,type"))
    write(Path("wordy.py"), code_block("extending.md", "def wordy"))
    session = code_block("own-experiment.md", "out=runs/things")
    command = session.replace("\\\n", "").splitlines()[0].removeprefix("$ pragmeter ")
    arguments = [argument.split("=") for argument in shlex.split(command)]
    settings = {key: yaml.safe_load(value) for key, value in arguments} | {"model": "copycat"}
    plugins = ["wordy.py", ROOT / "examples/add_a_backend.py"]
    with without_drawing():
        result = pragmeter.run(settings=settings, plugins=plugins)

    # The RSA speaker does not depend on the model, so its numbers must be the ones shown.
    rsa_change = re.search(r"the RSA speaker's by [+-]\d\.\d+", session)[0]
    assert rsa_change in result.findings["Your pairs"]
    shown = code_block("own-experiment.md", "mentions_size")
    sizes = result.table("conditions").query("measure == 'mentions_size'")
    assert len(sizes) == 2
    for row in sizes.itertuples():
        assert re.search(rf"{row.condition} +\S+ +{row.rsa:.4f}", shown)

    speakers = result.table("speakers").set_index("speaker")
    listed = re.findall(r"(?m)^\d +(\w+)", code_block("extending.md", "log_likelihood"))
    assert list(speakers.index) == listed
    assert speakers.loc["wordy", ["log_likelihood", "alpha"]].notna().all()


def test_the_stage_runs_as_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("sizes.py"), code_block("extending.md", "def sizes"))
    result = pragmeter.run(["parse", "sizes"], plugins="sizes.py")
    assert code_block("extending.md", 'out="runs/sizes"').splitlines()[-1] == repr(result)
