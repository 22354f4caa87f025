"""Degen et al.'s layout, in files of our own making."""

import pytest

import pragmeter
from pipeline.errors import UserError
from pipeline.io.files import write

FILES = {
    "data_exp1.csv": """gameid TargetItem alt1Name alt2Name alt3Name alt4Name SufficientProperty
        NumDistractors NumSameDistractors refExp colorMentioned sizeMentioned typeMentioned
      | a big_red_framee small_red_framee small_red_framee undefined undefined size 2 2 big
        FALSE TRUE FALSE
      | b big_red_framee small_red_framee small_red_framee undefined undefined size 2 2 large
        FALSE TRUE TRUE
      | b big_red_cap big_blue_cap small_blue_cap undefined undefined color 2 1 red
        TRUE FALSE FALSE""",
    "data_exp2.csv": """gameid context NormedTypicality UtteranceType ColorMentioned ItemMentioned
        Target Dist1 Dist2 refExp
      | c overinformative 0.4 color_and_type TRUE TRUE blue_pear red_plum red_fig x
      | d overinformative 0.4 OTHER TRUE FALSE blue_pear red_fig red_plum x""",
    "data_exp3.csv": """gameid condition redCondition target_sub target_basic target_super refExp
        sub basic super alt1_sub alt1_basic alt1_super alt2_sub alt2_basic alt2_super
      | a basic23 basic_sufficient sportscar car vehicle car FALSE TRUE FALSE bus NA vehicle
        ivy NA plant""",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        lines = ["\t".join(line.split()) for line in text.split("|")]
        write(tmp_path / "degen/data" / name, "\n".join(lines))
    ratings = "item,label,meanresponse\nsportscar,a sports car,0.9\nbus,a car,0.3\n"
    write(tmp_path / "degen/data/typicality_exp3.csv", ratings)
    return tmp_path / "degen"


def test_each_experiment_is_read_and_fitted_apart(folder, tmp_path):
    settings = {"experiment": "degen", "corpus.path": folder, "fit.speakers": ["rsa", "typicality"]}
    result = pragmeter.run(["parse", "fit"], settings, tmp_path / "out")
    assert result.table("objects").groupby("scene")["object"].agg("; ".join).tolist() == [
        "a big, red frame; a small, red frame; a small, red frame",
        "a big, red cap; a big, blue cap; a small, blue cap",
        "a blue pear; a red fig; a red plum",
        "a sports car; a bus; a sprig of ivy",
    ]
    assert result.table("responses")["status"].tolist() == [*["coded"] * 4, "other", "coded"]
    assert result.table("fits")[["experiment", "speaker", "n"]].to_numpy().tolist() == [
        ["1", "rsa", 3],
        ["2", "rsa", 1],
        ["3", "rsa", 1],
        ["3", "typicality", 1],
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("big_blue_cap", "cap", "line 4: 'cap' under 'alt1name'"),
        ("TRUE", "?", "line 2: the coding"),
    ],
)
def test_a_damaged_row_is_named(folder, old, new, message):
    file = folder / "data/data_exp1.csv"
    write(file, file.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"data_exp1.csv, {message}"):
        pragmeter.fit(file)
