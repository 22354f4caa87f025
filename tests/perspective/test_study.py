"""The study from the command: its stages, people in Chromium, a chat server, and the report."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.io import artifacts
from pipeline.perspective.playing.people import read_answers
from pipeline.perspective.playing.players import Players
from pipeline.perspective.report.findings import Study
from pipeline.perspective.scenes import from_table
from tests.helpers import close, commands, pictures_loaded, visit
from tests.perspective.scenes_3d import facing_scene

SMALL = [
    "perspective.scenes=6",
    "perspective.pixels=192",
    "perspective.test=0.55",
    "perspective.validation=0",
]
SMALL += ["adversary.layouts=2", "adversary.steps=2", "play.max_tokens=4", "learning.epochs=1"]
SMALL += ["fresh.layouts=2", "small_speaker.layouts=2", "small_speaker.games=30"]
RANDOM = [*SMALL, "play.placements=random"]
MARKUP = '</script><img src=x onerror="document.title=1"> "é" =1+1'


def roles(vlm):
    return [
        x
        for role in ("speaker_model", "listener_model")
        for x in (f"{role}=hf", f"{role}.name={vlm}")
    ]


def games(out="outputs"):
    return pd.read_parquet(f"{out}/perspective_games.parquet")


@pytest.fixture
def scenes(pragmeter, tmp_path_factory):
    pragmeter(
        "stages=perspective_scenes",
        *SMALL,
        f"cache.dir={tmp_path_factory.getbasetemp() / 'scenes'}",
    )
    return {x.scene: x for x in from_table(pd.read_parquet("outputs/perspective_scenes.parquet"))}


@pytest.mark.usefixtures("no_pdfs")
@pytest.mark.extra
def test_every_command_of_the_study_runs_and_its_report_works(pragmeter, tiny_vlm):
    settings = [*SMALL, *roles(tiny_vlm), "play.model_scenes=2"]
    for command in commands("studies/perspective/dvc.yaml"):
        printed = pragmeter(*command, *settings)
    assert "not photorealistic" in printed and "labelled by rules" in printed
    played, name = games("outputs/perspective"), tiny_vlm.name
    counts = played.groupby(["speaker", "listener"]).size()
    assert len(counts) == 20
    assert counts[name, "random"] == counts["rsa", name] == 4
    assert counts["rsa", "random"] == 6
    assert played["success"].tolist() == (played["choice"].fillna(-1) == played["target"]).tolist()

    metrics = json.loads(Path("outputs/perspective/perspective_metrics.json").read_text())
    rates = played.groupby(["speaker", "listener", "placement"])["success"].mean()
    for (speaker, listener, placement), rate in rates.items():
        assert metrics["success"][speaker][listener][placement]["value"] == close(rate)
    assert (
        metrics["learning"]["perspective"][name]["before"]
        == metrics["success"][name][name]["random"]
    )
    twins = pd.read_parquet("outputs/perspective/perspective_adversary.parquet").set_index("layout")
    originals = (
        pd.read_parquet("outputs/perspective/perspective_scenes.parquet")
        .set_index("layout")
        .query("split == 'test'")
    )
    assert twins["listener_pose"].equals(originals["listener_pose"])
    assert not twins["overlap"].equals(originals["overlap"])
    with visit("outputs/perspective/perspective_report/report.html") as page:
        assert pictures_loaded(page) == [True] * 8
        assert page.locator("#table-random tr").count() == 6

    assert len(metrics["small_speaker"]) == 10 and len(metrics["adversary"]) == 2

    again = [*settings, "out=outputs/perspective"]
    # The test on fresh layouts takes the adversary from its file.
    fresh = pd.read_parquet("outputs/perspective/perspective_fresh.parquet")
    assert all(name.startswith("fresh-") for name in fresh["layout"])
    Path("outputs/perspective/perspective_adversary.safetensors").write_text("damaged")
    assert "Cannot load the adversary" in pragmeter("stages=perspective_fresh", *again, fails=True)
    # Other players may meet the same adversary.
    pragmeter("stages=perspective_play", *again, "play.max_tokens=2", "play.listeners=random")
    assert "different adversary" in pragmeter(
        "stages=[perspective_adversary,perspective_report]", *again, "adversary.steps=1", fails=True
    )
    stale = pragmeter(
        "stages=perspective_play",
        "out=outputs/perspective",
        *settings,
        "perspective.yaw=90",
        fails=True,
    )
    assert "stale" in stale


@pytest.mark.extra
def test_people_hear_the_samples_that_any_other_listener_teaches_from(
    pragmeter, scenes, tiny_vlm, monkeypatch
):
    heard = {}
    monkeypatch.setattr(
        "pipeline.perspective.report.people_page.click",
        lambda said, _: heard.update(people={x.scene: text for _, x, text in said}) or "",
    )
    listen = Players.listen

    def overheard(players, kind, said):
        heard.setdefault("random", {scene.scene: text for scene, text in said})
        return listen(players, kind, said)

    monkeypatch.setattr(Players, "listen", overheard)
    settings = [*RANDOM, *roles(tiny_vlm), "play.speakers=model", "play.model_scenes=1"]
    pragmeter(
        "stages=perspective_learn", *settings, "learning.listener=random", "play.listeners=random"
    )
    pragmeter("stages=perspective_people", *settings, "play.split=train")
    assert heard["people"] == heard["random"] and len(heard["people"]) == 3
    pragmeter("stages=perspective_people", *settings, "play.split=train", "learning.temperature=0")
    assert heard["people"] != heard["random"]


@pytest.mark.full
def test_models_as_opponents_and_labellers_and_in_a_sweep(pragmeter, scenes, tiny, tiny_vlm):
    pair = [
        "adversary.speaker=rsa",
        "adversary.listener=model",
        "adversary.batch=1",
        "adversary.samples=2",
    ]
    assert f"rsa → {tiny_vlm.name}" in pragmeter(
        "stages=perspective_adversary", *SMALL, *roles(tiny_vlm), *pair
    )
    labels = [
        "play.labels=model",
        "labeller=hf",
        f"labeller.name={tiny}",
        "play.speakers=egocentric",
    ]
    stages = "stages=[perspective_scenes,perspective_play]"
    pragmeter(
        "-m",
        stages,
        *RANDOM,
        *labels,
        "play.listeners=[egocentric,random]",
        "perspective.yaw=0,180",
        "out=sweep",
    )
    assert f"labelled by the model {tiny.name}" in " ".join(
        pragmeter("stages=perspective_report", "out=sweep").split()
    )
    metrics = json.loads(Path("sweep/perspective_metrics.json").read_text())
    assert set(metrics["success"]["egocentric"]) == {"egocentric", "random"}
    assert pd.read_csv("sweep/perspective_report/tables/pairs.csv")["layouts"].tolist() == [6, 6]
    assert "Cannot show images" in pragmeter(
        "stages=perspective_play", *RANDOM, *roles(tiny), fails=True
    )


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.extra
def test_a_chat_server_speaks_and_listens_and_unreadable_answers_count_apart(
    pragmeter, scenes, mock
):
    server = [
        x
        for role in ("speaker_model", "listener_model")
        for x in (f"{role}=api", f"{role}.url={mock.url}", f"{role}.name=m")
    ]
    mock.script = [
        (200, text) for text in ["on my left", "by the\nsofa", "", "Ball 2.", "1 or 3", "3"]
    ]
    players = ["play.speakers=model", "play.listeners=model", "compute.concurrency=1"]
    printed = pragmeter("stages=[perspective_play,perspective_report]", *RANDOM, *server, *players)
    assert games()["description"].tolist() == ["on my left", "by the sofa", ""]
    assert games()["readable"].tolist() == [True, False, True]
    assert "1 of 3 answers are unreadable" in printed
    orders = []
    for request, game, number in zip(
        mock.requests[3:], games().itertuples(), [2, None, 3], strict=True
    ):
        image, text = request["messages"][0]["content"]
        boxes = [tuple(json.loads(box)) for box in re.findall(r"(?m)^\d\. (.*)", text["text"])]
        orders.append([scenes[game.scene].listener_boxes.index(box) for box in boxes])
        assert number is None or game.choice == orders[-1][number - 1]
        assert image["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert orders != [[0, 1, 2]] * 3


def take_part(page, participant, respond, stop=None):
    page.reload()
    page.fill("#participant", str(participant))
    page.click("#start button")
    while page.is_visible("#reveal") and stop != page.inner_text("#progress"):
        assert not page.is_visible("#view")
        page.click("#reveal")
        page.wait_for_selector("#view")
        assert page.is_disabled("#submit")
        respond(int(page.inner_text("#progress").split()[1]) - 1)
        page.click("#submit")
    with page.expect_download() as saved:
        page.click("#save")
    saved.value.save_as(f"answers/{stop or 'all'} {saved.value.suggested_filename}")


@pytest.mark.usefixtures("no_drawing")
@pytest.mark.extra
def test_people_describe_and_click_and_the_speaker_learns_from_them(pragmeter, scenes, tiny_vlm):
    shown = [x for x in scenes.values() if x.split == "train"]
    settings = [*RANDOM, "play.split=train"]
    pragmeter("stages=perspective_people", *settings, "play.speakers=people")
    with visit("outputs/perspective_people/describe.html", loads=2) as page:
        take_part(page, 1, lambda n: page.fill("#text", f"{MARKUP}\n{n}"), stop="Room 2 of 3")
        take_part(
            page, 1, lambda n: page.fill("#text", f"{MARKUP}\n{n}" if n else "never asked again")
        )
    settings += ["people.path=answers", "play.speakers=people"]
    pragmeter("stages=perspective_people", *settings)
    html = Path("outputs/perspective_people/click.html").read_text()
    assert "target" not in re.search("const task.*", html)[0]

    # How far from the target each of three listeners clicks: all right, outvoted, and tied.
    with visit("outputs/perspective_people/click.html", loads=3) as page:
        page.set_viewport_size({"width": 400, "height": 700})
        for participant, offsets in enumerate([(0, 0, 0), (0, 1, 1), (0, 1, 2)], start=1):

            def click(n, offsets=offsets):
                assert page.inner_text("#description") == f"{MARKUP} {n}"
                ball = (shown[n].target + offsets[n]) % 3
                left, top, right, bottom = shown[n].listener_boxes[ball]
                zoom = page.locator("#view").bounding_box()["width"] / 192
                page.click(
                    "#view",
                    position={"x": zoom * (left + right) / 2, "y": zoom * (top + bottom) / 2},
                )

            take_part(page, participant, click)
    pragmeter("stages=[perspective_play,perspective_report]", *settings, "play.listeners=people")
    assert games()["success"].tolist()[:2] == [True, False]
    assert sorted(games()["answer"][2].split()) == ["0", "1", "2"]
    counts = artifacts.load(Path("outputs/perspective_games.parquet"))[1].notes["people"]
    assert (counts["describe_answers"], counts["click_answers"]) == (3, 9)
    assert counts["click_median_seconds"] > 0

    learn = [
        "stages=perspective_learn",
        *RANDOM,
        *roles(tiny_vlm),
        "play.listeners=random",
        "people.path=answers",
        "learning.listener=people",
    ]
    assert "Of 9 answers, 5 are right" in pragmeter(*learn, "learning.objective=imitation")
    assert "nothing to learn from" in pragmeter(*learn, fails=True)  # no one has heard the model
    for file in Path("answers").glob("*click*"):
        file.write_text(
            file.read_text().replace('"speaker":"people"', f'"speaker":"{tiny_vlm.name}"')
        )
    assert "4 of 4 examples" in pragmeter(*learn, "learning.objective=contrastive")
    shutil.rmtree("outputs")
    assert "about another scene" in pragmeter(
        *settings,
        "stages=[perspective_scenes,perspective_play]",
        "play.listeners=random",
        "seed=1",
        fails=True,
    )


@given(
    st.integers(0, 192),
    st.integers(0, 192),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["utf-8-sig", "utf-16"]),
)
def test_a_click_from_a_spreadsheet_picks_the_nearest_ball(tmp_path_factory, x, y, mark, encoding):
    scene, file = facing_scene(0, scene="0007"), tmp_path_factory.getbasetemp() / "clicks.csv"
    rows = [
        ["Participant", "task", "scene", "key", "description", "x", "y", "seconds"],
        [1, "click", 7, scene.key, "NA", x, y, '"1,5"'],
    ]
    file.write_text("".join(mark.join(map(str, row)) + "\r\n" for row in rows), encoding)
    answers = read_answers(file, [scene])
    gaps = [np.hypot(x - a, y - b) for a, b in [(125, 125), (95, 145), (55, 115)]]
    assert gaps[answers.verdict(scene, "NA")[0]] == close(min(gaps))
    assert answers.seconds == {"click": [1.5]}


def test_every_fault_of_peoples_files_is_listed(tmp_path):
    scene = facing_scene(0)
    rows = [
        "1,click,1,K,a,5,5,1",
        "1,click,1,K,a,9,9,1",
        "2,click,1,K,a,500,5,1",
        "3,guess,1,K,a,5,5,1",
        "4,describe,1,K,,,,1",
    ]
    text = "\n".join(["participant,task,scene,key,description,x,y,seconds", *rows]).replace(
        "K", scene.key
    )
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(
        UserError, match=r"(?s)4 problems.*line 3.*another answer.*`x` is 500.*'guess'.*is empty"
    ):
        read_answers(tmp_path, [scene])


def test_folders_are_pooled_and_a_player_who_acts_otherwise_gets_its_folders_name():
    def folder(scenes, description, choice):
        row = {
            "layout": "1",
            "scene": "1",
            "speaker": "s",
            "listener": "l",
            "description": description,
        }
        return pd.DataFrame([row | {"choice": choice}]).astype(
            {"choice": "Int64"}
        ), SimpleNamespace(notes={"scenes": scenes})

    found = {
        "first": folder("a", "left", None),
        "repeat": folder("a", "left", None),
        "more": folder("b", "near", 1),
    }
    found |= {"says": folder("a", "right", 0), "picks": folder("a", "left", 2)}
    merged = Study(found, {}, {}, [], Path()).games
    assert merged[["layout", "speaker", "listener"]].to_numpy().tolist() == [
        ["a 1", "s", "l"],
        ["b 1", "s", "l"],
        ["a 1", "s (says)", "l"],
        ["a 1", "s", "l (picks)"],
    ]
