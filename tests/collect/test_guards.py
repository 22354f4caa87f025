"""What the server refuses, keeps apart and never loses. Scripts stand in for pages."""

import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import psutil
import pytest

from pipeline.io.files import write
from tests.collect.serving import COPYCAT, ROOT, Page, Server, eventually, reply_to, table

pytestmark = pytest.mark.extra

ITEMS = "item,context,option,correct,kind\n" + "".join(
    f"item{n},Story {n},Option {n}{letter},{int(letter == 'a')},kind-{letter}\n"
    for n in range(4)
    for letter in "abc"
)
CHOICES = ["choices.path=items.csv", "serve.practice=false", "serve.checks=0"]
COLOUR_SIZE = "corpus.path=data/examples/colour_size.csv"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    write(folder / "items.csv", ITEMS)
    with Server(folder, *CHOICES, "serve.anonymous=false") as server:
        yield server


def answers_of(server, platform_id):
    [name] = server.download("ids.csv").query("id == @platform_id")["participant"]
    return server.download("tests.csv")[lambda rows: rows["participant"] == name]


def test_it_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_the_researchers_page_and_tables_need_the_token(server):
    page = Page(server, "token").join()
    [name] = server.download("ids.csv").query("id == 'token'")["participant"]
    preview_key = server.preview.partition("=")[2]
    for token in ("", "x", "%C3%A9", server.token[:-1], page.key, preview_key, server.code):
        for path, body in [("", None), ("/ids.csv", None), (f"/unlock/{name}", "")]:
            status, text, _ = server.send(f"/researcher{path}?token={token}", body)
            assert status == 403 and name not in text
    status, text, _ = server.send(f"/researcher?token={server.token}")
    assert status == 200 and name in text
    page.finish()
    assert not any(server.token in text for text in page.received)
    assert server.send("/static/../store.py")[0] == server.send("/pictures/a")[0] == 404


def test_no_one_reads_or_writes_anothers_answers(server):
    first = Page(server, "first").join()
    first.answer()
    other = Page(server, "first")  # who knows the id, which is no secret
    status, refusal = other.send("join", other.arrival)
    assert status == 409 and "another browser" in refusal["error"]
    assert other.ask("state") == {"step": "consent"}
    assert other.send("answer", reply_to(first.state))[0] == 401
    assert server.send("/api/answer", reply_to(first.state))[0] == 401
    second = Page(server, "second").join()
    [name] = set(answers_of(server, "first")["participant"])
    assert second.send("answer", reply_to(second.state) | {"participant": name})[0] == 422
    second.ask("join", first.arrival)  # a key stays with its own participant
    assert second.state["position"] == 0
    assert len(answers_of(server, "first")) == 1

    assert server.send(f"/researcher/unlock/{name}?token={server.token}", "")[0] == 303
    assert other.join().state["position"] == 1
    assert first.send("answer", reply_to(first.state))[0] == 401


def test_a_link_needs_a_real_id_or_the_key_of_the_preview(server):
    for arrival in ({}, {"id": "{{%PROLIFIC_PID%}}"}, {"id": "<ID>"}, {"preview": "guess"}):
        assert Page(server).send("join", {"is_automated": False, **arrival})[0] in {403, 422}
    preview = Page(server, is_automated=False)
    preview.arrival["preview"] = server.preview.partition("=")[2]
    preview.join().finish()
    assert set(server.download("participants.csv")["answered_by"]) == {"test"}
    assert server.download("answers.csv").empty


def test_a_page_gets_neither_the_right_answer_nor_the_code_before_the_end(server):
    places = set()
    for n in range(6):
        page = Page(server, f"curious{n}").join()
        page.received.append(server.send("/api/welcome")[1])
        while page.state["step"] != "end":
            options = page.state["options"]
            assert [{**x, "text": ""} for x in options] == [{"text": "", "is_marked": False}] * 3
            places.add([x["text"][-1] for x in options].index("a"))
            page.answer()
        assert not re.search(r"correct|is_right|kind-|item\d|feedback", "".join(page.received))
        assert [server.code in text for text in page.received] == [False] * 5 + [True]
    assert places == {0, 1, 2}


def test_an_answer_that_is_sent_twice_or_too_early_counts_once(server):
    page = Page(server, "twice").join()
    reply = reply_to(page.state)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: page.send("answer", reply), range(16)))
    assert {(status, state["position"]) for status, state in replies} == {(200, 1)}
    page.send("answer", reply | {"option": 2})
    assert page.send("answer", reply | {"position": 2})[0] == 409
    assert answers_of(server, "twice")["place"].tolist() == ["1"]


@pytest.mark.parametrize(
    "body",
    [
        {"position": 0, "seconds": 1, "option": 3},
        {"position": 0, "seconds": 1, "option": -1},
        {"position": 0, "seconds": 1, "text": "words"},
        {"position": -1, "seconds": 1, "option": 0},
        {"position": 0, "seconds": -1, "option": 0},
        '{"position": 0, "seconds": NaN, "option": 0}',
        '{"position": 0, "seconds": 1, "text": "\\ud800"}',
        "[" * 4000,
        b"\xff\xfe",
        "",
    ],
    ids=lambda body: str(body)[:40],
)
def test_what_is_no_answer_is_refused(server, body, request):
    page = Page(server, f"bad{abs(hash(request.node.name))}").join()
    assert page.send("answer", body)[0] == 422
    assert page.ask("state")["position"] == 0


def test_oversized_requests_are_refused(server):
    page = Page(server, "large").join()
    padded = json.dumps(reply_to(page.state)) + " " * 9000
    assert page.send("answer", padded)[0] == 413
    assert page.send("answer", iter([padded.encode()]))[0] == 413  # in chunks, with no length
    assert page.ask("state")["position"] == 0


def test_too_frequent_requests_are_refused_and_others_go_on(server):
    page, other = Page(server, "hasty").join(), Page(server, "patient").join()
    statuses = [page.send("state")[0] for _ in range(402)]  # which two periods cannot hold
    assert statuses[:200] == [200] * 200 and 429 in statuses
    assert other.answer()["position"] == 1


def test_pages_may_call_no_other_host(server):
    _, _, headers = server.send("/")
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "sourceMappingURL" not in server.send("/static/jspsych/jspsych.js")[1]


def test_ids_stay_apart_no_address_is_kept_and_joins_are_limited(tmp_path):
    write(tmp_path / "items.csv", ITEMS)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    with Server(tmp_path, *CHOICES) as server:
        page = Page(server, "PLATFORM7", is_automated=False)
        proxied = {"Participant-Key": page.key, "X-Forwarded-For": "127.9.9.9"}
        server.send("/?PROLIFIC_PID=PLATFORM7", headers=proxied)
        server.send("/api/join", page.arrival, proxied)
        page.join().finish()
        assert [server.send("/api/join", {}, proxied)[0] for _ in range(301)][-1] == 429
        assert Page(server).join().state["position"] == 0
    files = {x.relative_to(tmp_path).as_posix(): x for x in tmp_path.rglob("*") if x.is_file()}

    def holding(text):
        return {name for name, file in files.items() if text.encode() in file.read_bytes()}

    assert holding("PLATFORM7") == {f"answers_private/choices/ids.{x}" for x in ("csv", "sqlite")}
    assert not holding("Option") & holding("PLATFORM7")
    assert holding("127.9.9.9") == holding(page.key) == set()
    assert holding("127.0.0.1") == {"server.log"}  # in the links that it prints
    untracked = ["git", "ls-files", "--others", "--exclude-standard"]
    assert b"private" not in subprocess.check_output(untracked, cwd=tmp_path)


def test_after_a_kill_every_acknowledged_answer_is_there_once(tmp_path):
    acknowledged, enough = [], threading.Event()

    def answer_all(page):
        with suppress(OSError, HTTPException):
            while "position" in page.state:
                text = f"{page.arrival['id']} {page.state['position']}"
                page.answer(text=text)
                acknowledged.append(text)
                if len(acknowledged) > 60:
                    enough.set()

    with Server(tmp_path, COLOUR_SIZE, "serve.practice=false", "serve.checks=0") as server:
        pages = [Page(server, f"p{n}").join() for n in range(8)]
        with ThreadPoolExecutor(8) as pool:
            pool.map(answer_all, pages)
            assert enough.wait(30)
            server.kill()
        token = server.token
        server.start()
        stored = table(tmp_path / "answers/describe/tests.csv")["description"]
        assert stored.is_unique and set(acknowledged) <= set(stored) and server.token == token
        for page in pages:
            answer_all(page)
    stored = table(tmp_path / "answers/describe/tests.csv")["description"]
    assert sorted(stored) == sorted(f"p{n} {position}" for n in range(8) for position in range(24))


@pytest.mark.usefixtures("no_drawing")
def test_only_people_who_finish_and_pass_reach_the_report(pragmeter, tmp_path):
    """The manual's two commands. The scripts claim to be people, as no page of ours would."""
    with Server(tmp_path, COLOUR_SIZE, *COPYCAT) as server:
        assert "has no answers yet" in pragmeter(*server.report_command, fails=True)
        person = Page(server, is_automated=False).join()
        person.answer()
        assert person.state["options"][0]["text"].count(" ") == 3  # with no factor among the words
        person.finish()
        Page(server).join().finish()
        Page(server, is_automated=False).join().answer()
        careless = Page(server, is_automated=False).join()
        while "position" in careless.state:
            reply = reply_to(careless.state)
            careless.answer(**{"option": (reply["option"] + 1) % 4} if "option" in reply else {})
        assert careless.state["code"] == server.code
        eventually(lambda: "failed" in Path("answers/describe/participants.csv").read_text())
        printed = pragmeter(*server.report_command)  # while the server runs
        assert "Another server" in pragmeter("serve", COLOUR_SIZE, fails=True)
        taken = pragmeter("serve", f"serve.port={server.port}", "serve.dir=other", fails=True)
        assert "Set serve.port" in taken
    assert "Read 24 answers from 1 participants" in printed and "test runs" not in printed
    assert "People who have finished: 1." in server.printed
    assert set(table("runs/people/tidy.csv")["speaker"]) >= {"people", "model"}
    reasons = table("answers/describe/left_out.csv")["reason"].value_counts().to_dict()
    assert reasons == {"failed the checks": 24, "attention check": 6, "practice": 4}
    assert len(table("answers/describe/tests.csv")) == 24

    assert "other items, lists or rules" in pragmeter(
        "serve", COLOUR_SIZE, "serve.trials=4", fails=True
    )
    answers = Path("answers/describe/answers.csv")
    as_written = answers.read_text()
    write(answers, as_written.replace("cup", "mug"))
    with Server(tmp_path, COLOUR_SIZE, "serve.question=Name it."):
        assert answers.read_text() == as_written
    assert "mug" in Path(f"{answers}.edited-1").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flower", "no task named 'flower'.\nDid you mean flowers?"),
        ("-m seed=1,2", "has no option -m"),
        ("serve.prot=1", "Did you mean serve.port?"),
        ("serve.consent=none.md", "Cannot read none.md"),
        ("serve.instructions=remote.md", "remote.md, line 3: there is no picture at"),
        ("serve.return_url=javascript:go", "serve.return_url"),
        ("corpus.path=lacking.csv", "lacking.csv, line 3: this object has no image"),
        ("corpus.path=lacking.csv", "lacking.csv, line 2: there is no picture at a.png"),
        ("corpus.path=broken.csv", "line 2: broken.png is not a picture"),
        ("corpus.path=drawn.csv", "line 2: bare.svg is not a picture"),
        ("serve.consent=linked.md", "linked.md, line 1: there is no PDF at sheet.doc"),
        ("pick picks.speakers=people", "There are no descriptions to show"),
        ("perspective_click play.speakers=rsa", "perspective_scenes.parquet does not exist"),
        ("flowers live.model_seats=[1,2,3]", "leave one for a person"),
        ("flowers live.conditions=shared_silence", "Did you mean shared_silent?"),
    ],
)
def test_bad_input_is_refused_before_anything_is_served(pragmeter, arguments, message):
    write(Path("remote.md"), "Look:\n\n![a cat](https://example.org/cat.png)")
    write(Path("lacking.csv"), "scene,type,image\n1,cat,a.png\n1,dog,\n")
    write(Path("broken.csv"), "scene,type,image\n1,cat,broken.png\n1,dog,broken.png\n")
    write(Path("broken.png"), (ROOT / "docs/report.png").read_bytes()[:200])
    write(Path("drawn.csv"), "scene,type,image\n1,cat,bare.svg\n1,dog,bare.svg\n")
    write(Path("bare.svg"), "<svg/>")
    write(Path("linked.md"), "[More](sheet.doc)")
    words = ["serve", *arguments.split(), "serve.port=0"]
    assert message in pragmeter(*words, fails=True)
