"""The rules of one live game. It has the deals of the game with its number in `flowers_llm`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import NonNegativeInt

from pipeline.collect.tasks import Cells, Json, Refusal, TypedText
from pipeline.flowers.live.seat import ModelPlayer
from pipeline.flowers.settings import CLOVER, HIGH, Game, GamePrompts, LiveSettings
from pipeline.flowers.table import Table
from pipeline.record import Record

COLUMNS = (
    *("condition", "deals", "flowers", "trial", "player"),
    *("said", "words", "flower", "earned", "paid", "seconds"),
)
READY_SECONDS = 60  # to read the game's condition
MOST_MESSAGES = 50  # of one person in one trial
MISSES_ALLOWED = 1  # a person who makes no pick in more trials in a row has stopped playing
MESSAGES_SHOWN = 100

Phase = Literal["ready", "picking", "closed", "feedback", "over"]  # closed: only models may pick


class Setup(Record):
    """All that decides a game, apart from the moves. `number` decides the deals."""

    game: Game
    live: LiveSettings
    model: str | None
    seed: int
    number: int


class Move(Record):
    """A person's move. `place` is that of a flower in the player's own order, from 0."""

    kind: Literal["ready", "say", "pick"]
    trial: int
    text: TypedText | None = None
    place: NonNegativeInt | None = None


@dataclass
class _Round:
    """What a live trial has beyond the table's record of it. Picks are by seat."""

    began: float = 0
    picks: dict[int, int | None] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)
    heard: dict[int, list[int]] = field(default_factory=dict)  # people's messages, at each reply
    earned: Sequence[float] = ()
    paid: Sequence[float] = ()


class Match:
    """One game, as `collect.tasks.Game` describes it."""

    def __init__(
        self, setup: Setup, prompts: GamePrompts, window: int, player: ModelPlayer
    ) -> None:
        self._setup, self._live, self._player = setup, setup.live, player
        self._table = Table(setup.game, prompts, window, setup.seed, setup.number)
        self.models: Mapping[int, str] = {n - 1: str(setup.model) for n in setup.live.model_seats}
        self.people = [seat for seat in range(setup.game.players) if seat not in self.models]
        self._phase: Phase = "ready"
        self._ready: set[int] = set()
        self._messages: list[tuple[int, Cells]] = []
        self._rounds = [_Round()]
        self._table.begin_trial()

    @property
    def timer(self) -> tuple[object, float | None]:
        seconds = {
            "ready": READY_SECONDS,
            "picking": self._live.seconds,
            "closed": self._live.seconds,
            "feedback": self._live.feedback_seconds,
        }
        return (len(self._rounds), self._phase), seconds.get(self._phase)

    @property
    def progress(self) -> float:
        return len(self._played) / self._live.trials

    @property
    def is_over(self) -> bool:
        return self._phase == "over"

    @property
    def idle_seats(self) -> list[int]:
        last = self._played[-MISSES_ALLOWED - 1 :]
        idle = [seat for seat in self.people if all(seat not in x.picks for x in last)]
        return idle if len(last) > MISSES_ALLOWED else []

    def view(self, seat: int) -> Json:
        """Picks are told only after a trial, and a hidden value only as what a pick earned."""
        game, trial, now = self._setup.game, self._table.trials[-1], self._rounds[-1]
        order, values = trial.orders[seat], trial.deals.seen_by(seat)[0].tolist()
        flowers = [{"name": trial.flowers[x], "value": values[x] or None} for x in order]
        players = []
        for other in range(game.players):
            pick, is_told = now.picks.get(other), other == seat or bool(now.earned)
            players.append(
                {
                    "is_model": other in self.models,
                    "has_picked": other in now.picks,
                    "is_ready": other in self._ready,
                    "place": order.index(pick) if is_told and pick is not None else None,
                    "earned": now.earned[other] if now.earned else None,
                    "paid": now.paid[other] if now.paid else None,
                    "total": self.totals(other)["points"],
                }
            )
        chat = [{"seat": who, "text": x["text"]} for who, x in self._messages[-MESSAGES_SHOWN:]]
        return {
            "phase": self._phase,
            "trial": trial.number,
            "trials": self._live.trials,
            "seat": seat,
            "payoff": game.payoff,
            "clover": CLOVER,
            "top_value": max(HIGH),
            "flowers": [] if self._phase == "ready" else flowers,
            "players": players,
            "chat": chat if game.language else None,
            "messages": len(self._messages),
        }

    def checked(self, seat: int, move: Json) -> Json:
        made, trial = Move.model_validate(move), self._table.trials[-1]
        if made.kind == "say":
            if not self._setup.game.language or made.text is None:
                raise Refusal("This game has no chat." if made.text else "Write a message first.")
            if sum(speaker == seat for speaker, _ in trial.chat) >= MOST_MESSAGES:
                raise Refusal("You have sent as many messages as one trial allows.")
            return {"kind": "say", "text": made.text}
        phases = {"ready": ("ready", "feedback"), "pick": ("picking",)}[made.kind]
        if made.trial != trial.number or self._phase not in phases:
            raise Refusal("The game had moved on when that arrived.")
        if made.kind == "ready":
            if seat in self._ready:
                raise Refusal("The others are not ready yet.")
            return {"kind": "ready"}
        if seat in self._rounds[-1].picks:
            raise Refusal("You have picked already, and a pick cannot be changed.")
        if made.place is None or made.place >= len(trial.flowers):
            raise Refusal("There is no such flower.", 422)
        return {"kind": "pick", "place": made.place}

    def apply(self, seat: int | None, move: Json, time: float) -> None:
        now, is_late = self._rounds[-1], seat is None
        if seat in self.models and (now.earned or move["trial"] != len(self._rounds)):
            return  # the model took so long that its trial has ended
        if seat is not None:
            self._make(seat, move, time)
        if self._phase in {"ready", "feedback"}:
            if is_late or self._ready >= set(self.people):
                self._go_on(time)
            return
        are_models_late = is_late and self._phase == "closed"
        if is_late or now.picks.keys() >= set(self.people):
            self._phase = "closed"
        if are_models_late or (self._phase == "closed" and now.picks.keys() >= self.models.keys()):
            trial, seats = self._table.trials[-1], range(self._setup.game.players)
            trial.picks = [now.picks.get(player) for player in seats]
            now.earned, now.paid = trial.earned(), trial.paid(self._setup.game)
            self._phase = "feedback"

    def model_move(self, seat: int) -> Callable[[], Json] | None:
        """A model opens each trial with a message, answers people's, and picks after they have."""
        now = self._rounds[-1]
        if self._phase == "closed" and seat not in now.picks:
            return self._player.picking(self._table, seat)
        heard = sum(speaker in self.people for speaker, _ in self._table.trials[-1].chat)
        replies = now.heard.get(seat, [])
        may_speak = self._setup.game.language and len(replies) < self._live.model_messages
        if self._phase == "picking" and may_speak and heard not in replies:
            return self._player.speaking(self._table, seat, heard)
        return None

    def totals(self, seat: int) -> Cells:
        return {"points": round(sum(played.paid[seat] for played in self._played), 2)}

    def rows(self) -> list[tuple[int, Cells]]:
        """A row for each player of a finished trial, and for each pick of an unfinished one."""
        rows: list[tuple[int, Cells]] = []
        game = self._setup.game
        about = {"condition": game.condition, "deals": self._setup.number, "flowers": game.flowers}
        for trial, played in zip(self._table.trials, self._rounds, strict=True):
            for seat in range(game.players) if played.earned else played.picks:
                said = " ".join(text for speaker, text in trial.chat if speaker == seat)
                pick = played.picks.get(seat)
                cells = {
                    "trial": trial.number,
                    "player": seat + 1,
                    "said": said,
                    "words": len(said.split()),
                    "flower": "" if pick is None else trial.flowers[pick],
                    "earned": played.earned[seat] if played.earned else "",
                    "paid": round(played.paid[seat], 4) if played.paid else "",
                    "seconds": played.seconds.get(seat, ""),
                }
                rows.append((seat, about | cells))
        return rows

    def messages(self) -> list[tuple[int, Cells]]:
        return self._messages

    @property
    def _played(self) -> list[_Round]:
        return self._rounds if self._rounds[-1].earned else self._rounds[:-1]

    def _make(self, seat: int, move: Json, time: float) -> None:
        trial, now = self._table.trials[-1], self._rounds[-1]
        seconds = round(time - now.began, 3) if now.began else 0
        if move["kind"] == "ready":
            self._ready.add(seat)
        elif move["kind"] == "pick":
            place = move["place"]  # None if a model gave no valid pick
            now.picks[seat] = None if place is None else trial.orders[seat][place]
            now.seconds[seat] = seconds
        else:
            if seat in self.models:
                now.heard.setdefault(seat, []).append(move["heard"])
            if text := move["text"]:
                trial.chat.append((seat, text))
                cells = {"trial": trial.number, "player": seat + 1, "text": text}
                self._messages.append((seat, cells | {"seconds": seconds}))

    def _go_on(self, time: float) -> None:
        """Begin the first trial or the next, or end the game."""
        self._ready = set()
        if self.progress == 1:
            self._phase = "over"
            return
        if self._phase == "feedback":
            self._table.begin_trial()
            self._rounds.append(_Round())
        self._phase, self._rounds[-1].began = "picking", time
