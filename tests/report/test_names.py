"""Users' own names are shown as given, in any script."""

import base64
import warnings

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from pipeline.report import figures
from pipeline.report.tables import Table
from pipeline.stats import Estimate


def figure_of(names, kind, columns=("model", "rsa")):
    table = pd.DataFrame(
        dict.fromkeys(columns, Estimate(0.5, 0.4, 0.6)), pd.Index(names, name=kind)
    )
    return figures.intervals({"share": table})


@pytest.mark.parametrize("kind", ["attribute", "phenomenon"])
def test_a_name_that_is_also_one_of_ours_is_shown_as_given(kind):
    names = ["length", "dice", "hair_colour", "over_hang"]
    table = Table("t", "T", "", pd.DataFrame({kind: names, "speaker": "length"}))
    assert table.rows == [[name, "length only"] for name in names]
    assert Table("t", "T", "", pd.DataFrame(columns=pd.Index(names, name=kind))).header == names
    assert [text.get_text() for text in figure_of(names, kind).axes[0].get_yticklabels()] == names


def test_our_own_names_are_still_put_into_words():
    frame = pd.DataFrame({"phenomenon": ["request_repair"], "measure": ["mentions_hair_colour"]})
    assert Table("t", "T", "", frame).rows == [["request repair", "mentions hair_colour"]]


def test_the_legend_has_every_condition():
    legend = figure_of(["true"], "measure", ["_a b", "near"]).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_a b", "near"]


def font_with(characters, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def test_an_installed_font_draws_what_the_default_lacks(tmp_path, monkeypatch):
    installed = [font_with("颜色", tmp_path / "triangles.ttf")]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    picture = figures.Picture("p", "P", figure_of(["颜色"], "attribute"))
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each box that it draws
        assert picture.url.startswith("data:image/png")
        assert b"Triangles" in picture.files()["figures/p.pdf"]


def test_without_a_font_the_browser_draws_the_text_and_a_warning_says_so(monkeypatch):
    told = []
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    monkeypatch.setattr(figures.log, "warning", lambda text, *values: told.append(text % values))
    picture = figures.Picture("p", "P", figure_of(["颜色"], "attribute"))
    kind, content = picture.url.split(";base64,")
    assert kind == "data:image/svg+xml" and ">颜色</text>" in base64.b64decode(content).decode()
    assert picture.files()["figures/p.pdf"].startswith(b"%PDF")
    assert "No installed font has the characters 色颜, so figures/p.pdf" in told[0]
