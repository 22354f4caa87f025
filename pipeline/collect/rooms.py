"""Games that several play at once: the waiting room, timers, models' moves, and leaving.

A game is stored as its setup and its moves, and is played through again after a restart.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic, time

from pipeline.collect.participants import FINISHED, UNDER_WAY, Participant, Participants
from pipeline.collect.settings import ServeSettings
from pipeline.collect.store import Store
from pipeline.collect.tasks import Game, Json, Live, Refusal

log = logging.getLogger(__name__)

POLL_SECONDS = 1.5  # the longest that a page's request for news is held
LEFT, PARTNER_LEFT, NO_GAME = "left the game", "a partner left", "found no game"


@dataclass(eq=False)
class Room:
    """One group's game.

    Attributes:
        people: Those in the seats of `game.people`, in the same order.
        moves: The ids of the moves that have been made.
        leavers: If the game has ended early, the seats of those who are to blame.
    """

    name: str
    setup: Json
    people: list[Participant]
    game: Game
    moves: set[str] = field(default_factory=set)
    leavers: list[int] | None = None
    last_moved: float = 0
    step_began: float = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_test(self) -> bool:
        return bool(self.people[0].is_test)

    @property
    def is_running(self) -> bool:
        return self.leavers is None and not self.game.is_over

    @property
    def seconds_left(self) -> float | None:
        _, seconds = self.game.timer
        return None if seconds is None else max(0, self.step_began + seconds - monotonic())

    def seat_of(self, participant: Participant) -> int:
        return self.game.people[self.people.index(participant)]

    def status(self, participant: Participant | None = None) -> str:
        """How the game stands, or has ended for one player."""
        if self.leavers is None:
            return FINISHED if self.game.progress == 1 else UNDER_WAY
        has_left = participant is not None and self.seat_of(participant) in self.leavers
        return LEFT if has_left else PARTNER_LEFT

    def apply(self, id: str, seat: int | None, move: Json, when: float) -> None:
        """Make a stored move, and wake the pages that wait for news."""
        step, _ = self.game.timer
        if "leavers" in move:
            self.leavers = move["leavers"]
        else:
            self.game.apply(seat, move, when)
        if self.game.timer[0] != step:
            self.step_began = monotonic()
        self.moves.add(id)
        self.last_moved = when
        self.changed.set()
        self.changed = asyncio.Event()


class Rooms:
    """All the games of a collection. Only the server's own thread may call its methods."""

    def __init__(
        self, store: Store, live: Live, participants: Participants, settings: ServeSettings
    ) -> None:
        self._store, self._live = store, live
        self._participants, self._settings = participants, settings
        self.by_name: dict[str, Room] = {}
        self._by_person: dict[str, Room] = {}
        self._started = self._last_tick = monotonic()
        self._seen: dict[str, float] = {}  # when each participant's page last asked for news
        self._waited: dict[str, float] = {}  # the seconds that each has spent in the waiting room
        self._thinker = ThreadPoolExecutor(1)  # a model answers one call at a time
        self._thinking: dict[tuple[str, int], asyncio.Future[Json]] = {}  # by game and seat
        for row in store.rows("games"):
            self._open(**row)
        for row in store.rows("moves"):
            self.by_name[row["game"]].apply(row["id"], row["seat"], row["move"], row["time"])

    def room_of(self, participant: Participant) -> Room | None:
        return self._by_person.get(participant.name)

    def status(self, participant: Participant) -> str:
        """Where a participant stands who has done the practice."""
        if room := self.room_of(participant):
            return room.status(participant)
        if participant.found_no_game:
            return NO_GAME
        return "waiting" if self._is_here(participant.name) else "left the waiting room"

    def state(self, participant: Participant) -> Json | None:
        """What a page is to show of the waiting room or the game, or None once that is over."""
        room = self.room_of(participant)
        if room is None and not participant.found_no_game:
            waited = self._waited.get(participant.name, 0)
            missing = self._live.people - len({participant, *self._waiting(participant.is_test)})
            seconds = max(0, self._settings.wait_minutes * 60 - waited)
            return {"step": "waiting", "missing": max(0, missing), "seconds_left": seconds}
        if room is None or not room.is_running:
            return None
        return {
            "step": "game",
            "version": len(room.moves),
            "progress": room.game.progress,
            "seconds_left": room.seconds_left,
            "view": room.game.view(room.seat_of(participant)),
        }

    def attend(self, participant: Participant) -> None:
        """Note that a participant's page is showing the waiting room or the game."""
        self._seen[participant.name] = monotonic()
        if not (participant.next_step or participant.found_no_game or self.room_of(participant)):
            self._waited.setdefault(participant.name, 0)

    async def news(self, participant: Participant, version: int) -> None:
        """Wait a little for a participant's game to pass the version that their page has."""
        self.attend(participant)
        room = self.room_of(participant)
        if room is None:
            await asyncio.sleep(POLL_SECONDS / 3)
        elif len(room.moves) <= version:
            with suppress(TimeoutError):
                await asyncio.wait_for(room.changed.wait(), POLL_SECONDS)

    def move(self, participant: Participant, id: str, move: Json) -> None:
        """Store and make a person's move. One that is sent again is passed over."""
        if (room := self.room_of(participant)) is None:
            raise Refusal("You are not in a game.")
        seat = room.seat_of(participant)
        if (own_id := f"{seat}/{id}") in room.moves:
            return
        if not room.is_running:
            raise Refusal("The game is over.")
        if move != {"leave": True}:
            self._record(room, seat, room.game.checked(seat, move), own_id)
        elif room.game.progress < 1:
            self._record(room, seat, {"leavers": [seat]}, own_id)

    def tick(self) -> None:
        """Do all that comes of time passing. The server calls this several times a second."""
        now = monotonic()
        passed, self._last_tick = now - self._last_tick, now
        for is_test in (False, True):  # a test run never plays with a person
            waiting = self._waiting(is_test)
            while len(waiting) >= self._live.people:
                self._begin([waiting.pop(0) for _ in range(self._live.people)])
            for participant in waiting:
                self._waited[participant.name] += passed
                if self._waited[participant.name] >= self._settings.wait_minutes * 60:
                    self._participants.end_wait(participant)
                    del self._waited[participant.name]
        for room in self.by_name.values():
            if room.is_running:
                self._advance(room, now)

    def close(self) -> None:
        self._thinker.shutdown(cancel_futures=True)

    def _is_here(self, name: str) -> bool:
        return name in self._seen and monotonic() - self._seen[name] < 2 * POLL_SECONDS

    def _waiting(self, is_test: bool) -> list[Participant]:
        """Those in the waiting room now, from the first to have come."""
        here = [self._participants.by_name[name] for name in self._waited if self._is_here(name)]
        return [participant for participant in here if participant.is_test == is_test]

    def _begin(self, people: list[Participant]) -> None:
        alike = [room for room in self.by_name.values() if room.is_test == people[0].is_test]
        setup = self._live.setup([room.setup for room in alike if room.leavers is None])
        name, names = f"g{secrets.token_hex(5)}", [person.name for person in people]
        self._store.add("games", name=name, setup=setup, people=names)
        self._open(name, setup, names)
        log.info("Game %s has begun, with %s.", name, ", ".join(names))

    def _open(self, name: str, setup: Json, people: list[str]) -> None:
        players = [self._participants.by_name[person] for person in people]
        self.by_name[name] = room = Room(name, setup, players, self._live.start(setup))
        room.step_began = monotonic()
        for person in people:
            self._by_person[person] = room
            self._waited.pop(person, None)

    def _advance(self, room: Room, now: float) -> None:
        leavers = self._leavers(room, now) if room.game.progress < 1 else None
        if leavers is not None:
            self._record(room, None, {"leavers": leavers})
        elif room.seconds_left == 0:
            self._record(room, None, {})
        else:
            for seat in room.game.models:
                self._let_model_move(room, seat)

    def _leavers(self, room: Room, now: float) -> list[int] | None:
        """The seats to blame, if the game cannot go on."""
        limit = self._settings.absent_seconds
        away = {room.seat_of(x): now - self._seen.get(x.name, self._started) for x in room.people}
        if max(away.values()) <= limit:
            return room.game.idle_seats or None
        # Pages ask for news at different moments, so those that were cut off together differ a bit.
        gone = [seat for seat, seconds in away.items() if seconds > limit - 2 * POLL_SECONDS]
        is_our_fault = len(gone) == len(away) > 1  # the server's own connection may have failed
        return [] if is_our_fault else gone

    def _let_model_move(self, room: Room, seat: int) -> None:
        thought = self._thinking.get((room.name, seat))
        if thought is None:
            think: Callable[[], Json] | None = room.game.model_move(seat)
            if think:
                loop = asyncio.get_running_loop()
                self._thinking[room.name, seat] = loop.run_in_executor(self._thinker, think)
        elif thought.done():
            del self._thinking[room.name, seat]
            self._record(room, seat, thought.result())

    def _record(self, room: Room, seat: int | None, move: Json, id: str = "") -> None:
        id, now = id or f"move {len(room.moves)}", time()
        self._store.add("moves", game=room.name, id=id, seat=seat, move=move, time=now)
        room.apply(id, seat, move, now)
        if not room.is_running:
            log.info("Game %s is over: %s.", room.name, room.status())
