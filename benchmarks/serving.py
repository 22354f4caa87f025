"""How fast answers are stored under load, and whether any is lost or repeated after `kill -9`.

Scripts take the describing task on one server, while others play the flowers game on a second. Each
script asks what a page asks, and acts about once a second, which is faster than a person. Halfway,
both servers are killed and started again.

    python -m benchmarks.serving [PARTICIPANTS] [GAMES]
"""

import asyncio
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import aiohttp
import numpy as np

from tests.collect.serving import Server, reply_to, table

TARGET = 0.2  # seconds
STEPS, TRIALS = 27, 24  # of the example spreadsheet with its practice and checks, and of a game


class Script:
    """A page that sends each request again until it gets through."""

    def __init__(self, http, server, name):
        self._http, self._server, self.name = http, server, name
        self._headers, self._rng = {"Participant-Key": secrets.token_hex(16)}, random.Random(name)
        self.stored = []  # for each acknowledged answer: its seconds, and whether it was sent again
        self.texts, self.picks = [], []

    async def ask(self, path, body=None):
        began, tries = time.perf_counter(), 0
        while True:
            tries += 1
            try:
                method, address = "POST" if body else "GET", f"{self._server.link}api/{path}"
                async with self._http.request(
                    method, address, json=body, headers=self._headers
                ) as x:
                    state = await x.json()
                    assert x.status == 200, state
                break
            except aiohttp.ClientError:
                await asyncio.sleep(0.25)
        if path in {"answer", "move"}:
            self.stored.append((time.perf_counter() - began, tries > 1))
        return state

    async def think(self):
        await asyncio.sleep(self._rng.uniform(0.5, 1.5))

    async def answer_trials(self):
        await self.think()
        state = await self.ask("join", {"id": self.name, "is_automated": True})
        while "position" in state:
            await self.think()
            reply = reply_to(state)
            if "text" in reply:
                reply["text"] += f" {self.name} {state['position']}"
            state = await self.ask("answer", reply)
            self.texts += [reply["text"]] if "text" in reply else []
        return state

    async def play(self):
        state, acted, acting = await self.answer_trials(), set(), []
        while state["step"] != "end":
            view = state.get("view")
            if view and (step := (view["trial"], view["phase"])) not in acted:
                acted.add(step)
                acting.append(asyncio.create_task(self._act(view)))
            state = await self.ask(f"state?after={state.get('version', 0)}")
        await asyncio.gather(*acting)

    async def _act(self, view):
        async def move(**move):
            await self.think()
            sent = {"id": secrets.token_hex(8), "move": {"trial": view["trial"], **move}}
            await self.ask("move", sent)

        if view["phase"] != "picking":
            return await move(kind="ready")
        if view["chat"] is not None:
            await move(kind="say", text=(text := f"{self.name} in trial {view['trial']}"))
            self.texts.append(text)
        await move(kind="pick", place=(place := self._rng.randrange(6)))
        self.picks.append((self.name, str(view["trial"]), view["flowers"][place]["name"]))


async def load(solo, live, participants, games):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        describers = [Script(http, solo, f"d{n}") for n in range(participants)]
        players = [Script(http, live, f"f{n}") for n in range(3 * games)]
        work = [x.answer_trials() for x in describers] + [x.play() for x in players]
        running = asyncio.gather(*work)
        while sum(len(x.stored) for x in describers) < participants * STEPS / 2:
            await asyncio.sleep(0.01)
        solo.kill(), live.kill()
        began = time.perf_counter()
        await asyncio.gather(asyncio.to_thread(solo.start), asyncio.to_thread(live.start))
        print(f"Both servers were back {time.perf_counter() - began:.1f} s after kill -9.")
        await running
    return describers, players


def show_times(name, scripts):
    seconds, was_resent = np.array([pair for script in scripts for pair in script.stored]).T
    median, high, top = 1000 * np.quantile(seconds[was_resent == 0], [0.5, 0.95, 1])
    print(
        f"{name}: {len(seconds):,} stored, {np.mean(seconds <= TARGET):.1%} within 200 ms. "
        f"{was_resent.sum():.0f} waited for the restart. The others: median {median:.0f} ms, "
        f"95th percentile {high:.0f} ms, longest {top:.0f} ms."
    )


def show_counts(name, acknowledged, stored):
    acknowledged, stored = Counter(acknowledged), Counter(stored)
    lost, extra = (acknowledged - stored).total(), (stored - acknowledged).total()
    print(f"{name}: {acknowledged.total():,} acknowledged, {lost} lost, {extra} repeated.")
    return lost + extra


def main(participants=200, games=20):
    # In the working directory, since /tmp may be held in memory, where a write costs nothing.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix=".serving") as top:
        folders = [Path(top, name) for name in ("solo", "live")]
        for folder in folders:
            folder.mkdir()
        with (
            Server(folders[0], "corpus.path=data/examples/colour_size.csv") as solo,
            Server(folders[1], "flowers", "live.conditions=all") as live,
        ):
            describers, players = asyncio.run(load(solo, live, participants, games))
        show_times("Answers of the describing task", describers)
        show_times("Moves of the games", players)
        show_times("Both", describers + players)

        described, played = folders[0] / "answers/describe", folders[1] / "answers/flowers"
        rows = [table(described / name) for name in ("tests.csv", "left_out.csv")]
        assert sum(map(len, rows)) == participants * STEPS
        ids = table(folders[1] / "answers_private/flowers/ids.csv").set_index("participant")["id"]
        moves = table(played / "tests.csv")
        assert len(moves) == games * 3 * TRIALS
        faults = show_counts(
            "Descriptions",
            [text for script in describers for text in script.texts],
            [text for part in rows for text in part["description"] if text],
        )
        faults += show_counts(
            "Picks",
            [pick for script in players for pick in script.picks],
            zip(moves["participant"].map(ids), moves["trial"], moves["flower"], strict=True),
        )
        faults += show_counts(
            "Messages",
            [text for script in players for text in script.texts],
            table(played / "chat.csv")["text"],
        )
    sys.exit(faults > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
