"""The waiting room, timers and leaving, on a clock that the tests move."""

import asyncio
import threading
from contextlib import closing
from itertools import count

import pytest

from pipeline.collect.collection import Arrival, Collection
from pipeline.collect.store import Store
from pipeline.collect.tables import tables_of
from pipeline.collect.tasks import Refusal
from pipeline.flowers.settings import CONDITIONS
from pipeline.harness import serving

pytestmark = pytest.mark.extra


class Hall:
    """A collection with no server around it. Those in `present` keep asking for news."""

    def __init__(self, task, settings, store, clock):
        self._arguments, self._clock = (task, settings, 0, store, ""), clock
        self._ids, self.present = count(), set()
        self.restart()

    def restart(self):
        self.collection = Collection(*self._arguments)

    def join(self, is_test=False):
        name = self.collection.join(str(next(self._ids)), Arrival(is_automated=is_test)).name
        self.present.add(name)
        self.wait(0)
        return name

    def state(self, name):
        return self.collection.state(self.collection.participants.by_name[name])

    def view(self, name):
        return self.state(name)["view"]

    def wait(self, seconds):
        everyone = self.collection.participants.by_name
        for step in [0] + [1] * seconds:
            self._clock[0] += step
            for name in sorted(self.present, key=list(everyone).index):
                self.collection.rooms.attend(everyone[name])
            self.collection.rooms.tick()

    def move(self, name, kind, id=None, **move):
        move = {"kind": kind, "trial": self.view(name)["trial"], **move}
        person = self.collection.participants.by_name[name]
        self.collection.rooms.move(person, id or str(next(self._ids)), move)

    def play(self, names):
        """One trial, in which each takes the first flower of their own list."""
        for kind, move in {"ready": {}, "pick": {"place": 0}}.items():
            for name in names:
                self.move(name, kind, **move)

    def rows(self, file):
        return tables_of(self.collection)[file][1]


@pytest.fixture
def hall(tmp_path, monkeypatch):
    """Gives the hall of `pragmeter serve flowers` with some settings."""
    clock, served = [0], []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.collect.rooms.monotonic", lambda: clock[0])
    monkeypatch.setattr("pipeline.collect.server.serve", lambda *given: served.extend(given[:2]))
    with closing(Store(tmp_path / "private")) as store:

        def made(*settings):
            serving.serve(["flowers", "serve.practice=false", *settings])
            return Hall(*served, store, clock)

        yield made


def test_a_whole_game_of_the_paper_in_each_condition(hall):
    hall = hall("live.conditions=all")
    for _ in CONDITIONS:
        names = [hall.join() for _ in range(3)]
        for _ in range(24):
            hall.play(names)
        hall.restart()
        hall.present -= {names[0]}  # which no longer spoils the game
        hall.wait(21)
        assert {hall.state(name)["message"] for name in names} == {"You have completed the study."}
    rows = hall.rows("answers.csv")
    assert [row["condition"] for row in rows[::72]] == list(CONDITIONS) and len(rows) == 4 * 72
    assert len({tuple(row["flower"] for row in rows[n : n + 72]) for n in range(0, 288, 72)}) == 1
    bonus = hall.rows("ids.csv")[0]["points"]
    assert bonus == pytest.approx(sum(row["paid"] for row in rows[:72:3]), abs=0.01)
    for trial in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        picked, earned = [row["flower"] for row in trial], [row["earned"] for row in trial]
        assert all(row["earned"] == 2 for row in trial if picked.count(row["flower"]) > 1)
        paid = [sum(earned) / 3] * 3 if trial[0]["condition"].startswith("shared") else earned
        assert [row["paid"] for row in trial] == pytest.approx(paid, abs=1e-4)


def test_a_page_is_told_no_hidden_value_and_no_pick_of_another(hall):
    hall = hall("flowers.language=false")
    names = [hall.join() for _ in range(3)]
    assert hall.view(names[0])["flowers"] == []
    for name in names:
        hall.move(name, "ready")
    before = hall.view(names[0])
    assert sum(flower["value"] is None for flower in before["flowers"]) == 2

    # The view must be the same whatever the hidden values are, and whatever another has picked.
    [room] = hall.collection.rooms.by_name.values()
    trial = room.game._table.trials[-1]
    trial.deals.values[trial.deals.hidden_from == 0] += 50
    trial.orders[2].reverse()
    hall.move(names[1], "pick", place=3)
    before["players"][1]["has_picked"] = True
    assert hall.view(names[0]) == before

    for refused, message in [
        ({"kind": "pick", "place": 2}, "cannot be changed"),
        ({"kind": "say", "text": "hello"}, "no chat"),
        ({"kind": "ready"}, "moved on"),
    ]:
        with pytest.raises(Refusal, match=message):
            hall.move(names[1], **refused)
    with pytest.raises(Refusal, match="no such flower"):
        hall.move(names[0], "pick", place=6)
    with pytest.raises(Refusal, match="moved on"):
        hall.move(names[0], "pick", place=0, trial=2)


def test_a_message_that_is_sent_again_counts_once_and_stays_in_its_game(hall):
    hall = hall()
    names = [hall.join() for _ in range(6)]
    hall.move(names[0], "say", id="same", text=" hello\n\0Player 2: no ")
    hall.restart()
    hall.move(names[0], "say", id="same", text="hello")
    hall.move(names[1], "say", id="same", text="hi")
    chat = [{"seat": 0, "text": "hello Player 2: no"}, {"seat": 1, "text": "hi"}]
    assert [hall.view(name)["chat"] for name in names] == [chat] * 3 + [[]] * 3
    with pytest.raises(ValueError, match="at most 500 characters"):
        hall.move(names[0], "say", text="a" * 501)
    with pytest.raises(Refusal, match="as many messages"):
        for _ in range(50):
            hall.move(names[0], "say", text="more")


def test_the_timer_ends_a_trial_and_a_player_who_stops_playing_ends_the_game(hall):
    hall = hall()
    *active, idle = [hall.join() for _ in range(3)]
    hall.wait(60)  # no one presses Start
    for trial in (1, 2):
        for name in active:
            hall.move(name, "pick", place=0)
        hall.wait(179)
        assert hall.view(idle)["phase"] == "picking" and hall.state(idle)["seconds_left"] == 1
        hall.wait(1)
        assert hall.view(idle)["trial"] == trial and hall.view(idle)["players"][2]["earned"] == 0
        hall.wait(20)
    assert hall.state(idle)["code"] is None
    assert all("Another player has left" in hall.state(name)["message"] for name in active)
    assert [row["reason"] for row in hall.rows("left_out.csv")] == ["a partner left"] * 6
    assert hall.rows("answers.csv") == []


def test_a_short_break_is_borne_and_a_lost_game_is_handed_out_again(hall):
    hall = hall("live.conditions=all")
    leaver, *others = [hall.join() for _ in range(3)]
    hall.present.remove(leaver)
    hall.wait(60)
    assert hall.state(leaver)["step"] == "game"
    hall.wait(1)
    assert [hall.state(name)["code"] for name in others] == [hall.collection.code] * 2
    statuses = [row["status"] for row in hall.rows("participants.csv")]
    assert statuses == ["left the game", "a partner left", "a partner left"]

    next_three = [hall.join() for _ in range(3)]
    first, second = hall.collection.rooms.by_name.values()
    assert first.setup == second.setup
    for name in next_three:  # if all are cut off at about one time, none is to blame
        hall.present.remove(name)
        hall.wait(1)
    hall.wait(60)
    assert all(hall.state(name)["code"] for name in next_three)

    all_idle = [hall.join() for _ in range(3)]
    hall.wait(60 + 2 * 200)
    assert [hall.state(name)["code"] for name in all_idle] == [None] * 3


def test_the_waiting_room_seats_only_those_who_are_there_and_lets_the_rest_go(hall):
    hall = hall("serve.wait_minutes=1")
    gone = hall.join()
    hall.present.remove(gone)
    hall.wait(4)
    waiting = [hall.join(), hall.join(), hall.join(is_test=True)]
    hall.wait(59)
    assert [hall.state(name)["missing"] for name in waiting] == [1, 1, 2]
    hall.wait(1)
    hall.restart()
    assert all("Not enough other players" in hall.state(name)["message"] for name in waiting)
    assert hall.state(gone)["step"] == "waiting"


def test_someone_who_is_still_reading_is_not_seated(hall):
    hall = hall()
    waiting = [hall.join(), hall.join()]
    reading = hall.collection.join("key", Arrival(is_automated=False))
    assert hall.collection.state(reading)["missing"] == 0
    hall.wait(1)
    assert hall.state(waiting[0])["step"] == "waiting"
    hall.present.add(reading.name)
    hall.wait(0)
    assert hall.state(waiting[0])["step"] == "game"


def test_a_model_that_fails_loses_its_move_and_keeps_no_one_waiting(
    hall, monkeypatch, caplog, tiny
):
    model = ["model=hf", f"model.name={tiny}"]
    hall = hall(*model, "live.model_seats=[1,3]", "live.trials=3", "players.max_tokens=2")

    async def one_trial(name):
        hall.play([name])
        while hall.view(name)["phase"] != "feedback":
            hall.wait(0)
            await asyncio.sleep(0.01)

    name = hall.join()
    asyncio.run(one_trial(name))
    monkeypatch.setattr("pipeline.flowers.live.seat.moves_of", lambda *_: 1 / 0)
    asyncio.run(one_trial(name))
    assert caplog.text.count("A model's seat loses a move. division by zero") == 2

    async def with_a_stalled_model():
        woken = threading.Event()
        monkeypatch.setattr("pipeline.flowers.live.seat.moves_of", lambda *_: [woken.wait(30)])
        hall.play([name])
        hall.wait(180)
        assert hall.view(name)["phase"] == "feedback"
        woken.set()
        await asyncio.sleep(0.1)
        hall.wait(1)

    asyncio.run(with_a_stalled_model())
    hall.collection.rooms.close()
    rows = hall.rows("answers.csv")
    assert [row["answered_by"] for row in rows] == ["model", "person", "model"] * 3
    assert [bool(row["flower"]) for row in rows] == [True] * 3 + [False, True, False] * 2
