"""The stages that read the server's tables, and who may count as a person in them."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.choices.counts import read_answers, with_counts
from pipeline.choices.sets import items_at
from pipeline.collect.tasks import one_line
from pipeline.errors import UserError
from pipeline.flowers.live import games
from pipeline.grounding import people
from pipeline.grounding.cases import Case
from pipeline.io import answers
from pipeline.io.cells import is_number
from pipeline.io.files import write
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.production.answers import answers_of, read_rows
from pipeline.reference.production.design import experiments_of
from tests.collect.serving import COPYCAT
from tests.helpers import FURNITURE, close, real

TYPED = st.text(st.sampled_from("=+-@'\",; \t\n\0\u200ba1é") | st.characters(), max_size=12).map(
    one_line
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *lines):
    write(Path(name), "\n".join(lines) + "\n")
    return Path(name)


@given(st.lists(TYPED, min_size=1, max_size=4))
def test_typed_text_is_no_formula_in_the_file_and_is_read_back_as_typed(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "typed.csv"
    rows = [{"answered_by": "person", "description": text} for text in texts]
    write(path, content := answers.as_csv([], rows))
    for delimiter in ",;":
        for cells in csv.reader(io.StringIO(content), delimiter=delimiter):
            assert all(is_number(x) or x.lstrip()[:1] not in set("=+-@") for x in cells)
    assert [row.get("description") for row in answers.read_peoples(path, ["description"])] == texts


@pytest.mark.parametrize(
    ("kinds", "kept", "warning"),
    [
        (["person", "", "Person"], [0, 1, 2], ""),
        (["test", "person", "model"], [1], "line 2: this answer is not a person's"),
        (["test", "model", "test"], [0, 2], "These are not people's answers"),
        (["model", "Model"], [], "All such are left out: 2"),
    ],
)
def test_only_people_count_as_people(caplog, kinds, kept, warning):
    path = saved("a.csv", "n,Answered By", *(f"{n},{kind}" for n, kind in enumerate(kinds)))
    assert [int(row["n"]) for row in answers.read_peoples(path, ["n"])] == kept
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


@pytest.mark.parametrize(
    ("lines", "message"), [([], "a.csv has no answers yet"), (["1,lab"], "line 2: 'lab' under")]
)
def test_a_table_of_no_one_or_of_unknown_kinds_is_refused(lines, message):
    with pytest.raises(UserError, match=message):
        answers.read_peoples(saved("a.csv", "n,answered_by", *lines), ["n"])


def test_a_folder_gives_only_the_answers_that_count():
    for name in ("answers", "tests", "left_out", "participants", "mine/tests"):
        saved(f"people/{name}.csv", "a")
    names = [path.as_posix() for path in answers.answer_tables_in(Path("people"))]
    assert names == ["people/answers.csv", "people/mine/tests.csv"]


def test_times_and_pictures_make_no_conditions():
    rows = [f"{n},{x},{int(x == 'cat')},{x}{n}.png" for n in (1, 2) for x in ("cat", "dog" * n)]
    corpus = read_corpus(saved("scenes.csv", "scene,type,target,image", *rows), FURNITURE)
    assert [file for _, file in corpus.images["2"]] == ["cat2.png", "dogdog2.png"]
    header = "participant,answered_by,scene,target,description,seconds,list,order"
    given = saved("answers.csv", header, "p,person,1,,cat,1.5,1,1", "p,person,2,,cat,2.5,1,2")
    table, scenes = answers_of(read_rows(given), corpus), {x.id: x for x in corpus.scenes}
    [experiment] = experiments_of(scenes, corpus.domain, corpus.trials, table)
    assert experiment.factors == []


ITEMS = ["item,condition,context,option,people"]
ITEMS += [f"1,{x},Story {x},{option},7" for x in "ab" for option in ("-1", "2")]


def test_single_answers_replace_the_counts_of_options():
    items = items_at(saved("items.csv", *ITEMS))
    lines = ["participant,answered_by,item,condition,option", "p,,1,a,'-1", "q,,1,A,-1.0"]
    counted = with_counts(items, read_answers(saved("answers.csv", *lines)))
    assert [[x.people for x in item.options] for item in counted] == [[2, 0], [None, None]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q,1,,2", "line 3: 2 items at choices.path fit '1'"),
        ("q,2,a,2", "line 3: no items"),
        ("q,1,a,3", "line 3: item '1' has no option '3'"),
        ("p,1,a,2", "line 3: this participant answered the item in answers.csv, line 2"),
    ],
)
def test_answers_that_fit_no_item(line, message):
    rows = read_answers(saved("answers.csv", "participant,item,condition,option", "p,1,a,2", line))
    with pytest.raises(UserError, match=message):
        with_counts(items_at(saved("items.csv", *ITEMS)), rows)


def test_people_validate_the_cases():
    cases = [Case(name, "repair", f"Story {name}", " yes", " no") for name in "abc"]
    lines = ["participant,case,option", "p,a,yes", "q,a,yes", "p,b,yes", "q,b,no", "r,b,no"]
    table = people.choices_of(answers.read_peoples(saved("a.csv", *lines), people.COLUMNS), cases)
    scored = pd.DataFrame({"item": [x.item for x in cases], "unit": list("abc"), "won": [1, 0, 0]})
    total = people.summarise(table, scored).iloc[-1]
    assert (total["people"].value, total["model"].value, total["cases"]) == (0.6, 0.4, 2)
    assert people.doubtful(table)[["case", "answers", "right"]].values.tolist() == [["b", 3, 1]]

    changed = saved("b.csv", "participant,case,option,key", f"p,a,yes,{people.key_of(cases[1])}")
    with pytest.raises(UserError, match="line 2: this answer is not about the present case 'a'"):
        people.choices_of(answers.read_peoples(changed, people.COLUMNS), cases)


@pytest.mark.usefixtures("no_drawing")
def test_people_and_the_model_as_listeners(pragmeter):
    saved("scenes.csv", "scene,type,target", "1,cat,1", "1,dog,", "1,cow,", "2,hen,1", "2,fox,")
    header = "participant,scene,speaker,description,picked"
    saved("picks.csv", header, "p,1,people,cat,a cat", "q,1,people,pet,a dog", "p,2,m,hen,a hen")
    settings = ["stages=[picks,correlate]", "corpus.path=scenes.csv", *COPYCAT]
    pragmeter(*settings, "picks.path=picks.csv")
    metrics = json.loads(Path("outputs/metrics.json").read_text())["picks"]
    assert [metrics[x]["people_listening"]["value"] for x in ("people", "m")] == [0.5, 1]
    # This model cannot read, and the rotations cancel any liking that it has for a place.
    for speaker, chance in {"people": 1 / 3, "m": 1 / 2}.items():
        assert metrics[speaker]["chance"] == close(chance)
        assert metrics[speaker]["model_listening"]["value"] == close(chance)
    saved("picks.csv", header, "p,1,people,cat,a hen")
    assert "line 2: scene '1' has no object" in pragmeter(
        *settings, "picks.path=picks.csv", fails=True
    )
    saved("picks.csv", header, *["p,1,people,cat,a cat"] * 2)
    assert "had the same trial" in pragmeter(*settings, "picks.path=picks.csv", fails=True)
    assert "has no answers" in pragmeter(*settings, fails=True)


def games_table(seats_by_game):
    """Games of two trials, in which seat n of game g earns g + n."""
    lines = ["participant,answered_by,game,condition,flowers,trial,player,words,earned"]
    for game, seats in enumerate(seats_by_game):
        for trial in (1, 2):
            for n, kind in enumerate(seats.split()):
                name = "tiny" if kind == "model" else f"p{game}{n}"
                lines.append(f"{name},{kind},g{game},shared_silent,6,{trial},{n + 1},0,{game + n}")
    return lines


@pytest.mark.usefixtures("no_drawing")
def test_games_with_a_model_or_a_test_are_never_peoples(pragmeter):
    seats = ["person person person"] * 2 + ["person model person", "model model person"]
    lines = games_table([*seats, "person test person"])
    saved("own/answers.csv", *lines)
    pragmeter("stages=[flowers_humans,flowers_report]", "flowers.path=own")
    points = json.loads(Path("outputs/flowers_metrics.json").read_text())["points"]
    assert {who: x["shared_silent"]["value"] for who, x in points.items()} == {
        "your participants": 4.5,
        "your participants with tiny": 9,
        "your participants with 2 seats of tiny": 12,
        "test runs": 15,
    }
    mixed = json.loads(Path("outputs/flowers_humans.json").read_text())
    mixed = mixed["your participants with 2 seats of tiny"]["shared_silent"]
    assert (mixed["points_of_a_person"]["value"], mixed["points_of_a_model"]["value"]) == (5, 3.5)
    with pytest.raises(UserError, match="line 2: game g0 does not have just one row"):
        games.read_trials(saved("short.csv", *lines[:6]))


@pytest.mark.usefixtures("no_drawing")
def test_own_games_stand_beside_the_papers(pragmeter):
    saved("own.csv", *games_table(["person person person"]))
    pragmeter("stages=flowers_humans", "flowers.path=own.csv", "out=all/own")
    pragmeter("stages=flowers_humans", f"flowers.path={real('flowers')}", "out=all/paper")
    assert "'people' are the paper's" in pragmeter("stages=flowers_report", "out=all")
    points = json.loads(Path("all/flowers_metrics.json").read_text())["points"]
    assert points["your participants"]["shared_silent"]["value"] == 3
    theirs = json.loads(Path("all/paper/flowers_humans.json").read_text())["shared_silent"]
    assert points["people"]["shared_silent"]["value"] == close(theirs["points"], 0.01)
