"""Each task for one person, in Chromium against a real server, and then its report."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from pipeline.io.answers import NOT_BY_PEOPLE
from pipeline.io.files import write
from tests.collect import browsing
from tests.collect.browsing import leaving_screen, press, step_of, take_part
from tests.collect.serving import COPYCAT, ROOT, SCENES, Server, eventually, table

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("no_drawing")]

MARKUP = '=1+1 <img src=x onerror="document.title=1"> the "é" one'
SHORT = ["serve.trials=3", "serve.checks=1"]


def report(pragmeter, server, *more):
    """Run the command that the server has printed, on the answers of the test runs."""
    words = [word.replace("answers.csv", "tests.csv") for word in server.report_command]
    printed = " ".join(pragmeter(*words, *more).split())
    assert ". ".join(NOT_BY_PEOPLE) in printed
    return printed


def test_describing_on_a_phone_and_by_keyboard(pragmeter, tmp_path, visitors):
    write(Path("consent.md"), "# Our study\n\nWe keep <b>nothing</b> else. ![A seal](seal.png)")
    Image.new("RGB", (8, 8), "red").save("seal.png")
    back = "serve.return_url=https://example.org/done?cc=00123"
    with Server(tmp_path, SCENES, "serve.consent=consent.md", "serve.code=00123", back) as server:
        phone = visitors.open(f"{server.link}?PROLIFIC_PID=abc123", phone=True)
        assert step_of(phone) == "consent"
        assert "We keep <b>nothing</b> else." in phone.inner_text("section")
        phone.wait_for_selector(".prose img").evaluate("image => image.decode()")
        first = take_part(phone, "describe phone")
        desk = visitors.open(server.link)
        second = take_part(desk, "describe desk", by_keyboard=True)
        for page in (phone, desk):
            assert page.inner_text("#code") == "00123"
            assert page.inner_text("#jspsych-progressbar-container") == "100% done"
            assert page.get_attribute("section a", "href") == "https://example.org/done?cc=00123"
        assert len(first) == len(second) == 1 + 4 + 2 and first[0].startswith("Practice")

        declining = visitors.open(server.link, phone=True)
        press(declining, "I do not agree")
        browsing.look(declining, "declined")
        for is_phone in (True, False):
            overview = visitors.open(server.researcher, is_phone)
            browsing.look(overview, f"researcher {is_phone}")
        rows = overview.locator("#participants tr").all_inner_texts()[1:]
        assert [row.split("\t")[:2] for row in rows] == [["finished", "abc123"], ["finished", ""]]

    answers = table("answers/describe/tests.csv")
    assert table("answers/describe/answers.csv").empty
    assert sorted(answers["scene"]) == sorted(set(table(ROOT / SCENES[12:])["scene"]))
    assert answers["seconds"].astype(float).between(0.001, 60).all()
    assert "Read 8 answers from 2 participants. Left out: none" in report(
        pragmeter, server, *COPYCAT
    )
    people = pd.read_parquet("runs/people/tidy.parquet").query("speaker == 'people'")
    assert people["mentioned"].eq(1).all()  # each copied the whole of the marked object
    assert NOT_BY_PEOPLE[0].replace("'", "&#39;") in Path("runs/people/report.html").read_text()


def test_picking_among_the_users_pictures(pragmeter, tmp_path, visitors):
    rows = ["scene,type,colour,target,image,description"]
    for scene, colours in {"a": ("red", "blue", "green"), "b": ("blue", "red", "black")}.items():
        for colour in colours:
            Path("my pictures").mkdir(exist_ok=True)
            size = (150, 100) if colour == "black" else (300, 200)
            Image.new("RGB", size, colour).save(f"my pictures/{colour}.png")
            mark = f"yes,my pictures/{colour}.png,the {colour} one"
            other = f",my pictures\\{colour}.png,"
            rows.append(f"{scene},card,{colour},{mark if colour == colours[0] else other}")
    write(Path("cards.csv"), "\n".join(rows))
    with Server(tmp_path, "pick", "corpus.path=cards.csv", *COPYCAT, "serve.checks=0") as server:
        assert "not spoken" not in server.printed
        for is_phone in (True, False):
            page = visitors.open(server.link, is_phone)
            step_of(page)
            assert "written by a language model" in page.inner_text(".notice")
            trials = take_part(page, f"pick {is_phone}", by_keyboard=not is_phone)
            assert not any("a red card\n" in text for text in trials)
        assert sum("/pictures/" in url for url in set(visitors.requests)) == 4
        assert not any("png" in url for url in visitors.requests)

    answers = table("answers/pick/tests.csv")
    assert answers.groupby("scene")["speaker"].nunique().tolist() == [2, 2]
    targets = answers["scene"].map({"a": "a red card", "b": "a blue card"})
    is_right = answers["picked"] == targets
    assert answers["correct"].tolist() == is_right.astype(int).astype(str).tolist()
    assert "Who is understood" in report(pragmeter, server)
    metrics = json.loads(Path("runs/picks/metrics.json").read_text())["picks"]
    expected = is_right[answers["speaker"] == "people"].mean()
    assert metrics["people"]["people_listening"]["value"] == expected

    with Server(tmp_path, "corpus.path=cards.csv", "serve.practice=a", "serve.checks=0") as server:
        assert "differ in size, and are shown so: 'b'" in server.printed
        page = visitors.open(server.link, phone=True)
        press(page, "I agree to take part")
        press(page, "Begin")
        page.fill("input", "red")
        press(page, "Send")
        press(page, "Go on")
        widths = sorted(image.bounding_box()["width"] for image in page.locator("li img").all())
        assert widths == pytest.approx([widths[2] / 2, widths[2], widths[2]], abs=1)
        take_part(page, "pictures", typed="blue")
    assert table("answers/describe/tests.csv")["scene"].tolist() == ["b"]


def test_choices(pragmeter, tmp_path, visitors):
    shutil.copy(ROOT / "data/examples/choices.csv", "items.csv")
    with Server(tmp_path, "choices.path=items.csv", *SHORT) as server:
        take_part(visitors.open(server.link, phone=True), "choices")
    answers = table("answers/choices/tests.csv")
    assert len(answers) > 1 and answers["place"].eq("1").all()
    printed = report(pragmeter, server, *COPYCAT, "choices.methods=summed")
    assert f"participants, 1 in all. They gave {len(answers)} answers" in printed
    counted = pd.read_parquet("runs/choices/choices.parquet").query("people > 0")
    columns = ["set", "item", "condition", "option"]
    assert sorted(counted[columns].values.tolist()) == sorted(answers[columns].values.tolist())


def test_a_rating_scale_keeps_its_order_and_a_key_is_its_rating(tmp_path, visitors):
    rows = [f"1,How natural is this?,{rating}" for rating in range(5, -1, -1)]
    write(tmp_path / "scale.csv", "\n".join(["item,context,option", *rows]))
    write(tmp_path / "bye.md", "Read [our sheet](the%20sheet.pdf).")
    write(tmp_path / "the sheet.pdf", "%PDF-1.4")
    settings = ["serve.practice=false", "serve.checks=0", "serve.debrief=bye.md"]
    with Server(tmp_path, "choices.path=scale.csv", *settings) as server:
        page = visitors.open(f"{server.link}?prolific_pid=Lower")
        [text] = take_part(page, "scale", by_keyboard=True, typed="1")
        assert "".join(filter(str.isdigit, text)) == "543210"
        assert server.send("/" + page.get_attribute(".prose a", "href"))[1] == "%PDF-1.4"
    assert table(tmp_path / "answers/choices/tests.csv")["option"].tolist() == ["1"]
    assert table(tmp_path / "answers_private/choices/ids.csv")["id"].tolist() == ["Lower"]


def test_grounding(pragmeter, tmp_path, visitors):
    with Server(tmp_path, "cases.path=data/examples/cases.csv", *SHORT) as server:
        take_part(visitors.open(server.link, phone=True), "grounding")
    answers = table("answers/grounding/tests.csv")
    assert "People on the dialogue cases" in report(pragmeter, server, *COPYCAT)
    metrics = json.loads(Path("runs/grounding/metrics.json").read_text())["grounding_people"]
    share = answers["correct"].astype(int).mean()
    assert metrics["people"]["value"] == pytest.approx(share, abs=1e-3)


def test_describing_and_clicking_in_3d_rooms(pragmeter, tmp_path, tmp_path_factory, visitors):
    rooms = ["perspective.scenes=6", "perspective.pixels=192", "perspective.test=0.55"]
    rooms += ["perspective.validation=0", "play.placements=random", "play.listeners=[egocentric]"]
    cache = f"cache.dir={tmp_path_factory.getbasetemp() / 'scenes'}"
    pragmeter("stages=perspective_scenes", *rooms, cache)
    with Server(tmp_path, "perspective_describe", *rooms, *SHORT) as server:
        take_part(visitors.open(server.link, phone=True), "3D describe", typed=MARKUP)
    described = "people.path=answers/perspective/describe/tests.csv"
    settings = [*rooms, *SHORT, described, "play.speakers=[people,rsa]"]
    with Server(tmp_path, "perspective_click", *settings) as server:
        trials = take_part(visitors.open(server.link, phone=True), "3D click phone")
        trials += take_part(visitors.open(server.link), "3D click desk", by_keyboard=True)
        assert sum(f"“{MARKUP}”" in text for text in trials) == 3
        assert {page.title() for page in visitors.pages} == {"A study of language"}
    clicks = table("answers/perspective/click/tests.csv")
    points = clicks[["x", "y"]].astype(float).to_numpy().ravel().tolist()
    assert points == pytest.approx([0.4 * 192, 0.7 * 192] * 6, abs=1)

    Path("both").mkdir()
    for task in ("describe", "click"):
        shutil.copy(f"answers/perspective/{task}/tests.csv", f"both/{task}.csv")
    server.log.write_text(
        server.printed.replace("people.path=answers/perspective", "people.path=both")
    )
    report(pragmeter, server)
    games = pd.read_parquet("outputs/perspective_games.parquet").query("listener == 'people'")
    assert games["speaker"].value_counts().to_dict() == {"people": 3, "rsa": 3}
    assert set(games.query("speaker == 'people'")["description"]) == {MARKUP}


def test_nothing_is_lost_or_repeated_whatever_befalls_the_page(tmp_path, visitors):
    arguments = ["corpus.path=data/examples/colour_size.csv", "serve.practice=false"]
    with Server(tmp_path, *arguments, "serve.trials=6", "serve.checks=0") as server:
        page = visitors.open(server.link)
        press(page, "I agree to take part")
        press(page, "Begin")

        def send(words):
            page.fill("input", words)
            page.keyboard.press("Enter")

        def stored():
            return server.download("tests.csv")["description"].tolist()

        with leaving_screen(page):  # a double click
            page.fill("input", "one")
            page.dblclick("form button")
        page.reload()
        assert step_of(page) == "write" and stored() == ["one"]

        def drop_the_reply(route):
            route.fetch()
            route.abort()

        page.route("**/api/answer", drop_the_reply, times=1)
        with leaving_screen(page):
            send("two")
        assert stored() == ["one", "two"]

        page.route("**/api/answer", lambda route: route.abort())  # no connection, and then a reload
        send("three")
        page.wait_for_selector("#trouble:has-text('connection is lost')")
        browsing.look(page, "no connection")
        assert page.locator("input").count() == 0 and len(stored()) == 2
        page.goto("about:blank")
        page.unroute("**/api/answer")
        page.goto(server.link)
        assert step_of(page) == "write" and stored() == ["one", "two", "three"]

        server.kill()
        with leaving_screen(page):
            send("four")
            server.start()
        other_tab = page.context.new_page()
        other_tab.goto(server.link)
        step_of(other_tab)
        with leaving_screen(page):
            send("five")
        with leaving_screen(other_tab):  # which still shows the fifth trial
            other_tab.fill("input", "again")
            other_tab.keyboard.press("Enter")
        with leaving_screen(page):
            send(MARKUP)
        assert step_of(page) == "end"
        eventually(lambda: len(table(tmp_path / "answers/describe/tests.csv")) == 6)
        overview = visitors.open(server.researcher)
        assert MARKUP in overview.inner_text("main") and overview.locator("img").count() == 0
    answers = table(tmp_path / "answers/describe/tests.csv")
    assert answers["description"].tolist() == ["one", "two", "three", "four", "five", f"'{MARKUP}"]
    assert answers["scene"].is_unique
