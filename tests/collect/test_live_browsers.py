"""The flowers game in Chromium, against a real server."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.collect import browsing
from tests.collect.browsing import step_of, tab_to, take_part
from tests.collect.serving import Server, table

pytestmark = [pytest.mark.extra, pytest.mark.usefixtures("no_drawing")]

MARKUP = "=SUM(1) <img src=x onerror=alert(1)> take the tall one"


def in_phase(page, phase, title):
    page.wait_for_selector(f"[data-phase={phase}] h1:text-is('{title}')")


def values_of(page):
    """What a player is shown of each flower's worth, by the flower's name."""
    names = page.locator(".flower .name").all_inner_texts()
    worths = page.locator(".flower strong").all_inner_texts()
    return {name: worth.split()[1] for name, worth in zip(names, worths, strict=True)}


def reported(pragmeter, server):
    words = [word.replace("answers.csv", "tests.csv") for word in server.report_command]
    pragmeter(*words)
    return json.loads(Path("runs/flowers/flowers_metrics.json").read_text())["points"]


def test_three_browsers_play_a_game_and_one_leaves_the_next(pragmeter, tmp_path, visitors):
    with Server(tmp_path, "flowers", "live.trials=2", "live.conditions=all") as server:
        pages = [visitors.open(server.link, phone=n == 0) for n in range(3)]
        for n, page in enumerate(pages):
            take_part(page, f"flowers {n}", by_keyboard=n == 2)
        phone, desk, keys = pages
        for n, page in enumerate(pages):
            in_phase(page, "ready", "Your game")
            browsing.look(page, f"ready {n}")
            assert "You keep the points" in page.inner_text(".terms")
            page.get_by_role("button", name="Start").click()

        expected = []
        for trial in (1, 2):
            for page in pages:
                in_phase(page, "picking", f"Round {trial} of 2")
            seen = list(map(values_of, pages))
            worth = {name: int(min(view[name] for view in seen)) for name in seen[0]}
            assert all(sum(view[name] == "hidden" for view in seen) == 1 for name in worth)
            assert len({tuple(view) for view in seen}) == 3
            assert desk.inner_text(".timer")[:2] in {"2:", "3:"}
            best, second, *_ = sorted(worth, key=worth.get, reverse=True)

            phone.fill(".chat input", MARKUP)
            if trial == 1:  # the message cannot get through, and the player reloads
                phone.route("**/api/move", lambda route: route.abort())
            phone.tap(".chat button")
            if trial == 1:
                phone.goto("about:blank")
                phone.unroute("**/api/move")
                phone.goto(server.link)
            desk.locator(".log p").nth(trial - 1).wait_for()
            assert desk.locator(".log bdi").all_inner_texts() == [MARKUP] * trial
            phone.tap(f".flower:has-text('{best}')")
            desk.dblclick(f".flower:has-text('{best}')")
            if trial == 1:  # a restart in the middle of a trial, and a reload
                desk.wait_for_selector(".flower.marked")
                phone.wait_for_selector(".flower.marked")
                server.kill()
                server.start()
                desk.reload()
                assert best in desk.inner_text(".flower.marked")
            for n, page in enumerate(pages):
                browsing.look(page, f"picking {n}")
            tab_to(keys, f".flower:has-text('{second}')")
            keys.keyboard.press("Enter")
            expected += [2, 2, worth[second]]

            for n, page in enumerate(pages):
                in_phase(page, "feedback", f"Round {trial} of 2")
                assert f"picked the {second}: earned {worth[second]}" in page.inner_text(".players")
                browsing.look(page, f"feedback {n}")
            phone.tap(".step button")
            desk.click(".step button")
            tab_to(keys, ".step button")
            keys.keyboard.press("Enter")
        assert [page.inner_text("#code") for page in pages] == [server.code] * 3

        leaver, *others = later = [visitors.open(server.link, phone=True) for _ in range(3)]
        for page in later:
            take_part(page, "second game")
        in_phase(leaver, "ready", "Your game")
        assert "shared out" in leaver.inner_text(".terms")  # the next condition
        leaver.on("dialog", lambda dialog: dialog.accept())
        leaver.get_by_role("button", name="Leave the game").click()
        for page in others:
            assert page.inner_text("#code") == server.code
            assert "Another player has left" in page.inner_text("section")
        browsing.look(others[0], "partner left")
        leaver.wait_for_selector("[data-step=end]")
        assert step_of(leaver) == "end" and leaver.locator("#code").count() == 0
        browsing.look(leaver, "left")

    moves = table("answers/flowers/tests.csv")
    assert moves["earned"].astype(float).tolist() == expected
    assert table("answers/flowers/chat.csv")["text"].tolist() == [f"'{MARKUP}"] * 2
    assert table("answers/flowers/answers.csv").empty
    points = reported(pragmeter, server)
    assert list(points) == ["test runs"]
    assert points["test runs"]["individual_language"]["value"] == sum(expected) / 2


def test_a_model_takes_a_seat_and_the_players_are_told(pragmeter, tmp_path, visitors, tiny):
    model = ["model=hf", f"model.name={tiny}", "live.model_seats=[2]", "players.max_tokens=6"]
    with Server(tmp_path, "flowers", "live.trials=2", "serve.practice=false", *model) as server:
        pages = [visitors.open(server.link, phone=n == 0) for n in range(2)]
        for page in pages:
            assert "is a language model, and not a person" in page.inner_text(".notice")
            take_part(page, "with a model")
        for page in pages:
            assert "Player 2 is a language model" in page.inner_text(".terms")
            page.get_by_role("button", name="Start").click()
        for trial in (1, 2):
            by_model = pages[0].locator(".log p:has-text('Player 2 (model):')")
            by_model.nth(2 * trial - 2).wait_for()
            pages[1].fill(".chat input", "which is best?")
            pages[1].keyboard.press("Enter")
            by_model.nth(2 * trial - 1).wait_for()
            browsing.look(pages[0], "model chat")
            for page in pages:
                in_phase(page, "picking", f"Round {trial} of 2")
                page.locator(".flower").first.click()
            for page in pages:
                page.click(".step button")
        assert [page.inner_text("#code") for page in pages] == [server.code] * 2
        assert "loses a move" not in server.printed

    moves = table("answers/flowers/tests.csv")
    assert moves["answered_by"].tolist() == ["test", "model", "test"] * 2
    assert moves["flower"].str.contains("flower with").all()
    [(who, points)] = reported(pragmeter, server).items()
    assert who == f"test runs with {moves['participant'][1]}" and tiny.name in who
    assert points["shared_language"]["value"] == pd.to_numeric(moves["earned"]).sum() / 2
