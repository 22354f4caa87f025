"""Tables and YAML, as people save them."""

import csv
import datetime
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from pipeline.errors import UserError
from pipeline.grounding.cases import read_cases
from pipeline.harness import yaml_files
from pipeline.io.files import write
from pipeline.io.tables import read_table
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.own_utterances import read_utterances
from tests.helpers import FURNITURE


def delimited(rows, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().replace("\n", end)


def json_lines(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def xlsx(rows, edit=lambda sheet: None):
    book, content = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(content)
    return content.getvalue()


def untidy(rows):
    """A title, blank rows, and a header in capitals with stray spaces."""
    blank = [""] * len(rows[0])
    return [
        ["Scene"],
        blank,
        [f" {name.upper()} " for name in rows[0]],
        *([f"{x} " for x in row] for row in rows[1:]),
        blank,
    ]


FORMS = {
    "bom.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "windows.csv": lambda rows: delimited(rows, ";", "\r\n").encode("cp1252"),
    "unicode.txt": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "no bom.tsv": lambda rows: delimited(rows, "\t").encode("utf-16-le"),
    "mac.csv": lambda rows: normalize("NFD", delimited(rows, end="\r")),
    "sep.csv": lambda rows: "sep=;\n" + delimited(rows, ";"),
    "untidy.CSV": lambda rows: delimited(untidy(rows)),
    "pandas.csv": lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_csv(),
    "données [1] (copy).xlsx": xlsx,
    "untidy.xlsx": lambda rows: xlsx(untidy(rows)),
    "readme first.xlsx": lambda rows: xlsx(
        rows, lambda sheet: sheet.parent.create_sheet("About", 0).append(["hi"])
    ),
    "formatted.xlsx": lambda rows: xlsx(
        rows, lambda sheet: setattr(sheet["AMJ1"], "number_format", "@")
    ),
    "plain.jsonl": json_lines,
    "windows.jsonl": lambda rows: ("\n" + json_lines(rows)).replace("\n", "\r\n").encode("utf-16"),
}
SCENES = [
    ["scene", "type", "colour", "target", "description"],
    ["007", "café", "NA", "yes", "the one,\nthere"],
    ["007", "None", "red", "", ""],
    ["7", "café", "red", "x", ""],
    ["7", "null", "", "no", ""],
]
CASES = [
    ["phenomenon", "context", "correct", "wrong", "pair"],
    ["None", 'A: "café"; no,\nB:', "NA", "007", "007"],
]
UTTERANCES = [["scene", "utterance"], ["007", "the café; NA, 007"], ["", "None"]]


def scenes_at(path):
    corpus = read_corpus(path, FURNITURE)
    return corpus.scenes, corpus.trials.fillna("").to_dict("records")


def utterances_at(path):
    return read_utterances(path, pd.DataFrame({"scene": ["007", "7"], "item": ["007", "7"]}))


READERS = [(SCENES, scenes_at), (CASES, read_cases), (UTTERANCES, utterances_at)]


def saved(folder, name, content):
    write(folder / name, content)
    return folder / name


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("rows", "read"), READERS)
def test_every_form_gives_the_clean_files_result(tmp_path, rows, read, form):
    assert read(saved(tmp_path, form, FORMS[form](rows))) == read(
        saved(tmp_path, "clean.csv", delimited(rows))
    )


def test_what_looks_like_a_number_or_a_gap_stays_text(tmp_path):
    scenes, _ = scenes_at(saved(tmp_path, "t.csv", delimited(SCENES)))
    assert {scene.id: [thing.description for thing in scene.things] for scene in scenes} == {
        "007": ["a NA café", "a red None"],
        "7": ["a null", "a red café"],
    }
    assert utterances_at(saved(tmp_path, "u.csv", "utterance\na large, red one.\n"))["7"] == [
        "a large, red one"
    ]


def test_a_workbooks_cells_read_as_they_are_shown(tmp_path):
    def edit(sheet):
        sheet["B2"].number_format = "000"
        sheet["C2"].number_format = "0.00"
        sheet["D2"].number_format = "0%"
        sheet.merge_cells("A2:A3")

    rows = [list("abcdef"), [1, 7, 0.5, 0.25, True, 0.1 + 0.2], [None, "x"]]
    first, second = read_table(saved(tmp_path, "t.xlsx", xlsx(rows, edit)), ["a"])
    assert [first[name] for name in "abcdef"] == ["1", "007", "0.50", "25%", "TRUE", "0.3"]
    assert (second["a"], second.place) == ("1", f"{tmp_path / 't.xlsx'}, sheet 'Sheet', row 3")


def test_json_numbers_stay_as_written_and_unused_keys_may_nest(tmp_path):
    [row] = read_table(
        saved(tmp_path, "t.jsonl", '{"a": 1.50, "b": null, "c": true, "d": NaN, "e": {"f": 1}}'),
        ["a"],
    )
    assert [row.get(name) for name in "abcd"] == ["1.50", "", "true", ""]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "t.xlsx",
            xlsx([["a", "b"], [datetime.date(2026, 1, 2), 1]]),
            "row 2: the spreadsheet has made .* a date",
        ),
        (
            "t.xlsx",
            xlsx([["a", "b"], ["=1+1", 1]]),
            "row 2: the cell under 'a' is a formula with no saved result",
        ),
        ("t.xlsx", xlsx([["a", "b"], ["#N/A", 1]]), "holds the error #N/A"),
        (
            "t.xlsx",
            xlsx([["a", "b"], [1, 1]], lambda sheet: sheet.parent.copy_worksheet(sheet)),
            "Hide all but one",
        ),
        ("t.xlsx", xlsx([["a", "b"], [1, 1]])[:2000], "as a workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0\0\0", "Save it as xlsx, CSV"),
        ("t.pkl", b"\x80\4\x95\0\0\0\0", "not text"),
        ("t.csv", "a,b,\nx,y,z\n", "line 2: cell 3 stands under no column name"),
        ("t.csv", "a,b,A\nx,y,z\n", "two columns are named 'a'"),
        ("t.jsonl", '{"a": "x", "A ": "y"}', "two keys are named 'a'"),
        ("t.jsonl", '{"a": "x"}\n{"a": ["x"]}', "line 2: 'a' holds a nested list"),
        ("t.jsonl", '{"a": "\\ud800"}', "no character"),
        ("t.json", '[\n{"a": "x"}\n]', "line 1 is not JSON.*\nPut one object on each line"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        [row["a"] for row in read_table(saved(tmp_path, name, content), ["a"])]


@given(
    st.lists(
        st.lists(st.text('xé,;|"\n\t ').map("1{}2".format), min_size=2, max_size=2), min_size=1
    ),
    st.data(),
)
def test_any_cells_survive_any_form(tmp_path_factory, rows, data):
    form = data.draw(st.sampled_from(list(FORMS)))
    path = saved(tmp_path_factory.mktemp("table"), form, FORMS[form]([["a", "b"], *rows]))
    assert [[row["a"], row["b"]] for row in read_table(path, ["a", "b"])] == rows


def damaged(data, content):
    at, cut = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 8))
    return (
        content[:at]
        + data.draw(st.text('",;:\n\t{}[]<>&*!$-0a\0', max_size=3)).encode()
        + content[at + cut :]
    )


@pytest.mark.parametrize("form", ["bom.csv", "unicode.txt", "plain.jsonl", "untidy.xlsx"])
@pytest.mark.parametrize(("rows", "read"), READERS)
@given(data=st.data())
def test_no_damage_gives_a_traceback(tmp_path_factory, rows, read, form, data):
    path = saved(tmp_path_factory.mktemp("damage"), form, FORMS[form](rows))
    if form.endswith(".xlsx"):
        with (
            zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old,
            zipfile.ZipFile(path, "w") as new,
        ):
            for name in old.namelist():
                new.writestr(
                    name, damaged(data, old.read(name)) if "sheet1" in name else old.read(name)
                )
    else:
        path.write_bytes(damaged(data, path.read_bytes()))
    try:
        assert read(path) is not None
    except UserError as error:
        assert str(path) in str(error)


DOMAIN = (
    "# café\ndefault_noun: bête\n"
    "attributes:\n  hat:\n    wording: {yes: à chapeau, no: sans chapeau}\n"
)


@pytest.mark.parametrize(
    "content",
    [
        DOMAIN,
        DOMAIN.encode("utf-8-sig"),
        DOMAIN.encode("utf-16"),
        DOMAIN.replace("\n", "\r\n").encode("cp1252"),
        "---\n\n" + DOMAIN.replace("  ", "\xa0\xa0").replace("\n", " \n"),
    ],
)
def test_yaml_as_people_save_it(pragmeter, content):
    write(Path("conf/domain/mine.yaml"), content)
    write(Path("conf/domain/._mine.yaml"), b"\0\5\x16\7")
    write(Path("t.csv"), "scene,hat\n1,TRUE\n1,false\n")
    pragmeter("stages=parse", "domain=mine", "corpus.path=t.csv")
    assert list(pd.read_parquet("outputs/objects.parquet")["object"]) == [
        "a bête sans chapeau",
        "a bête à chapeau",
    ]


@given(st.data())
def test_no_damage_to_yaml_gives_a_traceback(data):
    with suppress(UserError):
        assert isinstance(
            yaml_files.parse(
                Path("a.yaml"), damaged(data, DOMAIN.encode()).decode(errors="ignore")
            ),
            dict,
        )
