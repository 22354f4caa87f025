"""The report in a real browser, its exports, and comparisons."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from pipeline.report.comparison import compare
from pipeline.report.tables import Table
from pipeline.stats import Estimate
from tests.helpers import close, pictures_loaded, visit, write_trial

SCRIPT = "<script>document.title='hacked'</script>"


@pytest.mark.extra
def test_the_report_works_offline_and_users_text_stays_text(pragmeter, tiny):
    said = '<DESCRIPTION><ATTRIBUTE NAME="size" VALUE="large">=1+1</ATTRIBUTE></DESCRIPTION>'
    write_trial(Path("scenes/a.xml"), "large red chair left", "small red chair left", extra=said)
    write_trial(Path("scenes/b.xml"), "large red fan left", "large blue sofa left", extra=said)
    # The same response twice is a tie, so these cases are listed whatever the model.
    Path("cases.csv").write_text(
        f"phenomenon,context,correct,wrong\n=1+1,{SCRIPT},=1+1,=1+1\n{SCRIPT},A: $\\x$,a,a\n"
    )
    data = [
        "corpus.path=scenes",
        "cases.path=cases.csv",
        f'domain.attributes.type.wording.fan="{SCRIPT}"',
    ]
    few = [
        "utterances.sources=[logic]",
        "sensitivity.repeats=1",
        "ladder.pairs=3",
        "ladder.samples=1",
    ]
    pragmeter("model=hf", f"model.name={tiny}", *data, *few)

    with visit("outputs/report.html") as page:
        assert page.title().startswith("How pragmatic is")
        assert "intervals over scenes are rough" in page.inner_text(".cautions")
        assert pictures_loaded(page) == [True] * 7
        assert all(text in page.inner_text("#table-grounding") for text in (SCRIPT, "=1+1"))
        assert "Incremental Algorithm" in page.inner_text("#table-people")

        assert page.locator("#games details:visible").count() == 4
        page.get_by_placeholder("Search targets").fill("<SCRIPT>")
        assert page.locator("#games details:visible").count() == 2
        page.locator("#failures summary").first.click()
        assert page.locator("#failures pre").first.inner_text() == SCRIPT

    cells = [
        cell
        for path in Path("outputs").glob("*/*.csv")
        for row in csv.reader(path.open())
        for cell in row
    ]
    assert "'=1+1" in cells and not [cell for cell in cells if cell.strip().startswith("=")]
    assert r"\textless{}script\textgreater{}" in Path("outputs/tables/grounding.tex").read_text()
    assert [path.read_bytes()[:4] for path in Path("outputs/figures").iterdir()] == [b"%PDF"] * 7


def test_exports_keep_numbers_as_numbers():
    files = Table(
        "t",
        "T",
        "",
        pd.DataFrame({"name": ["-50% & \\input{x}"], "x": [Estimate(-0.5, -1.0, 0.0)]}),
    ).files()
    assert files["tables/t.csv"] == "name,x,x_low,x_high\n'-50% & \\input{x},-0.5,-1.0,0.0\n"
    assert r"{-50\% \& \textbackslash{}input\{x\}}" in files["tables/t.tex"]


def test_users_own_names_are_not_put_into_words():
    frame = pd.DataFrame({"measure": ["over_size"], "condition": ["over_informative"]})
    assert Table("t", "T", "", frame, ("condition",)).rows == [
        ["over-specifies size", "over_informative"]
    ]


def test_comparisons_are_paired_t_tests_with_holms_correction():
    rng = np.random.default_rng(0)
    values = {
        name: np.arange(8) + shift + rng.normal(size=8)
        for name, shift in {"a": 0, "b": 0.5, "c": 2}.items()
    }
    units = {
        name: pd.DataFrame({"measure": "m", "item": range(8), "condition": "", "value": x})
        for name, x in values.items()
    }
    table = compare(units | {"b": units["b"][::-1]})
    for row in table.itertuples():
        test = scipy.stats.ttest_rel(values[row.run], values[row.baseline])
        assert (row.difference.low, row.difference.high, row.p) == close(
            (*test.confidence_interval(), test.pvalue), 1e-9
        )
    ordered = table.sort_values("p")
    assert list(ordered["p_holm"]) == close(
        list(np.maximum.accumulate(ordered["p"] * [3, 2, 1]).clip(upper=1)), 1e-9
    )
