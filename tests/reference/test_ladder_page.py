"""The report's first screen gives each verdict, with its figure, in a real browser."""

import subprocess

import pytest

from pipeline.io.files import write
from pipeline.reference.report import page
from pipeline.reference.report.findings import Findings
from pipeline.report import chapters
from tests.helpers import rsa_settings, visit
from tests.reference import ladders

VERDICTS = [
    (ladders.pragmatic, {}, "the model adapts to its listener", "(six objects)"),
    (
        ladders.word_counting,
        {"noise": 0.1},
        "does not adapt to its listener, to within 0.1",
        "counting words is enough",
    ),
    (
        ladders.literal,
        {"noise": 1, "pairs": 4, "seed": 1},
        "inconclusive: too few pairs",
        "pairs would settle it",
    ),
    (
        ladders.pragmatic,
        {"coverage": 0.2, "pairs": 4},
        "inconclusive: low coverage",
        "coverage 20%",
    ),
    (
        ladders.says_everything,
        {"pairs": 4},
        "inconclusive: at the ceiling",
        "even a redundant attribute 100%",
    ),
]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folders = []
    for speaker, options, _, _ in VERDICTS:
        models = {"model": {"name": "a-maker/A-Model-135M-Instruct"}}
        ladder = ladders.climb(speaker, **options)
        findings = Findings(models, {}, "", rsa_settings(), None, None, ladder)
        folders.append(tmp_path_factory.mktemp("verdict"))
        for name, content in chapters.render(
            page.chapter(findings), models["model"]["name"]
        ).items():
            write(folders[-1] / name, content)
    return folders


@pytest.mark.extra
def test_the_first_screen_holds_both_verdicts_and_the_figure(reports):
    with visit(reports[0] / "report.html", loads=len(reports)) as browser:
        browser.set_viewport_size({"width": 1280, "height": 800})
        first = (reports[0] / "report.html").read_bytes()
        for folder, (_, _, verdict, detail) in zip(reports, VERDICTS, strict=True):
            (reports[0] / "report.html").write_bytes(
                first if folder == reports[0] else (folder / "report.html").read_bytes()
            )
            browser.reload()
            default, taught = browser.locator(".finding").all_inner_texts()
            assert default.startswith("By default") and taught.startswith("After examples")
            assert verdict in default and detail in default and "people reach 0.76" in default
            assert "coverage" in default and "coverage" in taught
            figure = browser.locator("#lead").bounding_box()
            assert figure["y"] + figure["height"] <= 800
            assert {"word-matched", "coverage", "sensitivity"} <= {
                *browser.locator("dt").all_inner_texts()
            }
            assert "When redundancy is useful" in browser.locator("#papers").inner_text()


@pytest.mark.extra
def test_the_ladders_tables_fit_a_page(reports):
    tables = sorted((reports[1] / "tables").glob("*.tex"))
    assert [path.stem for path in tables] == [
        "ladder",
        "ladder_people",
        "ladder_speakers",
        "ladder_wordings",
    ]
    body = "\n\\clearpage\n".join(f"\\input{{tables/{path.name}}}" for path in tables)
    write(
        reports[1] / "all.tex",
        f"\\documentclass[a4paper]{{article}}\\begin{{document}}\n{body}\n\\end{{document}}\n",
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=reports[1], capture_output=True
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout
