"""A report stands without the manual, on a desktop and on a phone.

This covers its terms, its search, its files and its first screen.
"""

import re
import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest

from pipeline.grounding.report.chapter import listing_of_failures
from pipeline.reference.report.page import listing_of_games
from pipeline.report import figures, glossary
from pipeline.report.figures import Picture
from pipeline.report.layout import Section, build
from pipeline.report.tables import Table
from pipeline.stats import Estimate
from tests.helpers import ROOT, visit

ESTIMATE = Estimate(-0.512, -0.634, -0.401)
HUGE, TINY = Estimate(12345.6, 2345.6, 1234567.8), Estimate(1e-10, -1e-10, 2e-9)
FINDING = (
    "When the listener needs an attribute, the model mentions it more often, "
    "by 0.43 [0.29, 0.57] on the easiest rung of word-matched scenes. "
    "The people of Degen et al. (2020) change by 0.57 for colour. Coverage is 0.96."
)
WIDE = pd.DataFrame(
    {"phenomenon": ["request_repair_yes_no", "lapse"], "cases": 16}
    | dict.fromkeys(
        ["won", "twins_both_won", "won_by_logprob", "ppl_correct", "bits_per_byte_correct"],
        ESTIMATE,
    )
)


def game(target, *others):
    things = [SimpleNamespace(description=text) for text in (target, *others)]
    return {
        "scene": "s",
        "variant": "plain/0",
        "things": things,
        "target": things[0],
        "top": {"Model": [("a", 0.5)]},
    }


def failure(name, tied):
    texts = {
        "case": name,
        "phenomenon": "repair",
        "context": "A: no, south",
        "correct": "south",
        "wrong": "north",
    }
    return texts | {"ppl_correct": 9.0, "ppl_wrong": 9.0 if tied else 2.0, "tied": tied}


def lead():
    figure, [[axes]] = figures.panels(1, 1, 3)
    axes.barh(["model", "reranked", "word-counting speaker", "adapter"], [0.4, 0.6, 0, 1])
    axes.set_xlabel("sensitivity", fontsize=8)
    return Picture("overview", "The model beside its controls", figure)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    by_attribute = pd.DataFrame(
        {"model": ESTIMATE, "rsa": ESTIMATE}, pd.Index(["size", "epoch"], name="attribute")
    )
    speakers = pd.DataFrame({"speaker": ["ibr"], "run": ["seed"], "pcc": [0.5]})
    picture = Picture("by attribute", "By attribute", figures.intervals({"share": by_attribute}))
    wide, folded = Table("wide", "Wide", "", WIDE), Table("folded", "Folded", "", WIDE, folded=True)
    files = build(
        [
            Section(
                "One",
                "After Jian (2024).",
                [picture],
                [Table("narrow", "Narrow", "", speakers, ("run",))],
            ),
            Section("Two", "IBR again.", tables=[wide, folded]),
        ],
        title="How pragmatic is HuggingFaceTB/SmolLM2-360M-Instruct?",
        subtitle="Tested on data/logic.csv, with zephyr-7b-alpha. " * 6,
        statements={f"The model adapts to its listener ({n})": FINDING for n in range(3)},
        lead=lead(),
        cautions=["This is a very small model."],
        topics=["reference", "grounding"],
        listings=[
            listing_of_games(
                [
                    game("a small, grey sofa", "a large, red fan"),
                    game("a coloured desk", "a large, grey sofa"),
                    game("a large, grey sofa", "a blue desk"),
                    game("大、红色椅子", "die GROSSE Tür", "Большой, серый диван", "बड़ी, लाल कुर्सी"),
                ]
            ),
            listing_of_failures([failure("lost", False), failure("even", True)]),
        ],
    )
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "report.html"


@pytest.fixture(scope="module")
def open_report(report):
    with visit(report, loads=1) as page:  # one browser for all tests, and one return by Back
        page.get_by_placeholder("Search dialogues").fill("EVEN, south!")
        page.click("nav >> text=Papers")
        page.goto("data:text/html,elsewhere")
        page.go_back()
        yield page


@pytest.fixture
def page(open_report):
    open_report.set_viewport_size({"width": 1280, "height": 800})
    open_report.evaluate("scrollTo(0, 0)")
    return open_report


@pytest.mark.extra
def test_the_first_screen_holds_the_findings_and_the_lead(page):
    order = ["h1", "#findings", "#lead", ".cautions", "nav", ".terms"]
    boxes = [page.locator(part).first.bounding_box() for part in order]
    assert [box["y"] for box in boxes] == sorted(box["y"] for box in boxes)
    assert boxes[0]["y"] >= 0 and boxes[2]["y"] + boxes[2]["height"] <= 800


@pytest.mark.extra
def test_each_term_is_defined_once_where_it_is_first_used(page):
    top, first, second, *_ = (
        set(x.locator("dt:visible").all_inner_texts()) for x in page.locator(".terms").all()
    )
    assert top >= {
        "coverage",
        "rung",
        "word-matched",
        "word-counting speaker",
        "reranked",
        "adapter",
        "sensitivity",
    }
    assert first == {"IBR", "PCC", "RSA"}
    assert second >= {"twins", "perplexity", "request repair"} and "IBR" not in second
    link = page.locator(".terms").nth(2).get_by_role("link", name="IBR").get_attribute("href")
    assert "Iterated best response" in page.inner_text(link)


@pytest.mark.extra
def test_users_names_bring_no_definitions(page):
    assert not {"lapse", "epoch", "seed", "alpha", "logic utterances"} & set(
        page.locator("dt").all_inner_texts()
    )


@pytest.mark.extra
def test_papers_that_the_text_or_a_definition_names_are_cited_in_full(page):
    papers = page.locator("#papers li").all_inner_texts()
    assert [paper.split()[0] for paper in papers] == ["Judith", "Michael", "Noah", "Mingyue"]
    assert "When redundancy is useful" in papers[0]


def test_a_word_is_defined_as_its_own_study_means_it():
    [dialogue], [room] = (
        glossary.Reader([topic]).terms_in(["a twin"]).new for topic in ("grounding", "perspective")
    )
    assert "responses" in dialogue.means and "balls" in room.means


def test_the_manuals_glossary_is_current():
    written = (ROOT / "docs/glossary.md").read_text(encoding="utf-8")
    assert written == glossary.as_markdown() + "\n", (
        "Run: python -m pipeline.report.glossary > docs/glossary.md"
    )


@pytest.mark.parametrize(
    ("queries", "targets"),
    [
        (
            ["large grey sofa", "large, grey sofa", "SOFA;grey  lar"],
            ["a large, grey sofa", "a coloured desk", "a small, grey sofa"],
        ),
        (["red"], ["a small, grey sofa"]),
        (["大红", "椅子、红色", "große tür", "СЕРЫЙ большой", "लाल बड़ी"], ["大、红色椅子"]),
        (["green sofa"], []),
        (
            ["", "?"],
            ["a small, grey sofa", "a coloured desk", "a large, grey sofa", "大、红色椅子"],
        ),
    ],
)
@pytest.mark.extra
def test_search_matches_each_word_and_puts_targets_first(page, queries, targets):
    for query in queries:
        page.get_by_placeholder("Search targets").fill(query)
        assert page.locator("#games .target:visible").all_inner_texts() == targets
        assert page.inner_text("#games-count").startswith(f"{len(targets)} of 4")


@pytest.mark.extra
def test_the_search_is_kept_after_back(page):
    assert page.get_by_placeholder("Search dialogues").input_value() == "EVEN, south!"
    assert page.locator("#failures details:visible").count() == 1


@pytest.mark.extra
def test_a_failed_dialogue_marks_the_models_choice(page):
    shown = {}
    for case in page.locator("#failures details").all():
        marked = [row.split() for row in case.locator(".chosen").all_text_contents()]
        shown[case.locator("summary").text_content()] = [(row[0], row[-1]) for row in marked]
    assert shown == {
        "lost: the model wrongly chose “north” repair": [("Wrong", "chosen")],
        "even: a tie between the two responses repair": [("Correct", "tied"), ("Wrong", "tied")],
    }


@pytest.mark.extra
def test_every_exported_file_is_linked(page, report):
    links = page.eval_on_selector_all(
        ":is(figcaption, h3, summary) a", "links => links.map(link => link.href)"
    )
    assert sorted(links) == sorted(path.as_uri() for path in report.parent.glob("*/*"))
    assert (report.parent / "figures/overview.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.extra
def test_on_a_phone_labels_stay_legible_and_what_scrolls_says_so(page):
    def has_cue(selector):
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        return page.locator(f".cue:has(+ .scroll {selector})").first.is_visible()

    assert not has_cue("img") and not has_cue("#table-wide")
    page.set_viewport_size({"width": 375, "height": 667})
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    assert has_cue("img")
    assert has_cue("#table-wide")
    assert has_cue("#table-folded")
    assert not has_cue("#table-narrow")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    widths = [image.bounding_box()["width"] for image in page.locator("img").all()]
    assert [
        round(points * width / (7.5 * 72)) for points, width in zip((8, 9), widths, strict=True)
    ] == [11, 11]


def awkward_tables():
    players = dict.fromkeys(
        ["speaker", "listener", "run", "partner", "pair"], "HuggingFaceTB/SmolVLM-256M-Instruct"
    )
    measures = dict.fromkeys(
        ["0-60°", "→ egocentric", "pcc_sd", "misunderstanding", "a − b"], ESTIMATE
    )
    said = [
        "W" * 70,
        "[the] ball on the left of the table, " * 12,
        "\\input{x} 50% & $_^~#\n\nétagère",
        "",
    ]
    return [
        Table("wide", "Wide", "A tie is 50% of a win.", WIDE.assign(huge=HUGE, tiny=TINY)),
        Table("names", "Long names", "", pd.DataFrame([players | measures] * 3), tuple(players)),
        Table(
            "text",
            "Users'\ntext & more",
            "",
            pd.DataFrame({"speaker": "a", "a": said, "b": said}),
            ("a", "b"),
        ),
        Table("empty", "No rows", "", WIDE[:0]),
        Table(
            "long", "Long", "The last note.", pd.DataFrame({"case": range(150), "won": ESTIMATE})
        ),
    ]


@pytest.mark.parametrize("size", ["10pt", "12pt"])
@pytest.mark.extra
def test_latex_tables_fit_an_a4_page_alone_and_in_a_users_own_table(tmp_path, size):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = awkward_tables()
    for table in tables:
        (tmp_path / f"{table.name}.tex").write_text(
            table.files()[table.paths["LaTeX"]], encoding="utf-8"
        )
    body = [rf"\input{{{table.name}}}" for table in tables]
    body += [
        r"\begin{table}\centering\caption{Mine}\input{wide}\end{table}",
        r"\noindent\mbox{\input{wide}\unskip}",
    ]
    document = [
        rf"\documentclass[a4paper,{size}]{{article}}",
        r"\begin{document}",
        *body,
        r"\end{document}",
    ]
    (tmp_path / "paper.tex").write_text("\n".join(document))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)


def test_a_split_latex_table_keeps_its_title_note_names_and_every_cell():
    wide, *_, long = (table.files()[table.paths["LaTeX"]] for table in awkward_tables())
    assert r"\textbf{Wide}" in wide
    assert r"A tie is 50\% of a win. Brackets hold 95\% intervals." in wide
    assert wide.count("{lapse}") == wide.count(r"\begin{tabular}") > 1
    assert (wide.count("-0.512 [-0.634,~-0.401]"), long.count("-0.512 [-0.634,~-0.401]")) == (
        10,
        150,
    )
