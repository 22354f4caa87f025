"""Who takes part, which list each has, and what each has answered."""

import hashlib
import secrets
from dataclasses import dataclass, field
from itertools import count
from time import time
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from pipeline.collect.lists import Lists, Role, Step
from pipeline.collect.settings import ServeSettings
from pipeline.collect.store import Store
from pipeline.collect.tasks import Cells, Refusal, Trial, TypedText
from pipeline.io.answers import PERSON, TEST
from pipeline.record import Record

FINISHED, UNDER_WAY = "finished", "under way"


class Reply(Record):
    """What a page sends for a trial. `option` is a place in the participant's own order."""

    position: NonNegativeInt
    seconds: Annotated[float, Field(ge=0, le=1e8)]
    text: TypedText | None = None
    option: NonNegativeInt | None = None
    point: tuple[NonNegativeFloat, NonNegativeFloat] | None = None


@dataclass(frozen=True)
class Answer:
    """A stored answer. `is_right` is None where no answer is right."""

    role: Role
    cells: Cells
    is_right: bool | None
    time: float


@dataclass(eq=False)
class Participant:
    """One person, or one test run, under a random name.

    Attributes:
        key: A hash of the secret that their browser holds. None lets another browser go on.
        turn: Decides their list. A turn that is abandoned goes to a newcomer.
        found_no_game: Whether they have waited for other players for as long as anyone need.
    """

    name: str
    key: str | None
    is_test: bool
    turn: int
    began: float
    found_no_game: bool = False
    steps: list[Step] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)

    @property
    def answered_by(self) -> str:
        return TEST if self.is_test else PERSON

    @property
    def next_step(self) -> Step | None:
        return self.steps[len(self.answers)] if len(self.answers) < len(self.steps) else None

    @property
    def progress(self) -> float:
        """The share of their steps that they have answered, or 0 if all are only practice."""
        has_trials = any(step.role == "trial" for step in self.steps)
        return len(self.answers) / len(self.steps) if has_trials else 0

    @property
    def last_answered(self) -> float:
        return self.answers[-1].time if self.answers else self.began

    @property
    def failed_checks(self) -> int:
        return sum(x.role == "attention check" and not x.is_right for x in self.answers)


class Participants:
    """Everyone who has consented. Each change is stored before it is made in memory."""

    def __init__(self, store: Store, lists: Lists, settings: ServeSettings) -> None:
        self._store, self._lists, self._settings = store, lists, settings
        self.by_name: dict[str, Participant] = {}
        self._by_key: dict[str | None, Participant] = {}
        self.names_by_id = {row["id"]: row["participant"] for row in store.rows("ids")}
        for row in store.rows("participants"):
            self._admit(Participant(**row))
        for row in store.rows("answers"):
            answer = Answer(row["role"], row["cells"], row["is_right"], row["time"])
            self.by_name[row["participant"]].answers.append(answer)

    def holder_of(self, key: str) -> Participant | None:
        """The participant whose browser has this secret."""
        return self._by_key.get(_hashed(key))

    def status(self, participant: Participant) -> str:
        """How far a participant has come with their own trials."""
        if participant.failed_checks > self._settings.may_fail:
            return "failed the checks"
        if participant.next_step is None:
            return FINISHED
        minutes_away = (time() - participant.last_answered) / 60
        return "abandoned" if minutes_away > self._settings.abandon_minutes else UNDER_WAY

    def join(self, key: str, platform_id: str | None, is_test: bool) -> Participant:
        """Give a browser its participant. Asking again with the same key gives the same one."""
        if known := self.holder_of(key):
            return known
        name = self.names_by_id.get(platform_id) or f"p{secrets.token_hex(5)}"
        if earlier := self.by_name.get(name):
            # An id is no secret, so it alone must not open anyone's answers.
            if earlier.key is not None or earlier.is_test != is_test:
                raise Refusal(
                    "This id has already begun the study in another browser. "
                    "Go on there, or ask the researcher to let you change browsers."
                )
            self._set_key(earlier, _hashed(key))
            return earlier
        if platform_id and platform_id not in self.names_by_id:
            self._store.add("ids", id=platform_id, participant=name)
            self.names_by_id[platform_id] = name
        taken = {
            other.turn
            for other in self.by_name.values()
            if other.is_test == is_test and self.status(other) in {FINISHED, UNDER_WAY}
        }
        turn = next(turn for turn in count() if turn not in taken)
        new = Participant(name, _hashed(key), is_test, turn, time())
        stored = ("name", "key", "is_test", "turn", "began", "found_no_game")
        self._store.add("participants", **{column: getattr(new, column) for column in stored})
        return self._admit(new)

    def answer(self, participant: Participant, reply: Reply) -> None:
        """Store the answer to a participant's next trial. One that is sent again is passed over."""
        if reply.position < len(participant.answers):
            return
        step = participant.next_step
        if step is None or reply.position > len(participant.answers):
            raise Refusal("That trial has not been shown yet.")
        given, is_right = _as_cells(step.trial, reply)
        cells = {**step.trial.cells, **given, "seconds": round(reply.seconds, 3)}
        answer = Answer(step.role, cells, is_right, time())
        self._store.add(
            "answers", participant=participant.name, position=reply.position, **vars(answer)
        )
        participant.answers.append(answer)

    def unlock(self, participant: Participant) -> None:
        """Let the next browser that comes with a participant's id go on in their place."""
        self._set_key(participant, None)

    def end_wait(self, participant: Participant) -> None:
        """Note that no game could be found for a participant."""
        self._store.change("participants", participant.name, "found_no_game", True)
        participant.found_no_game = True

    def _admit(self, participant: Participant) -> Participant:
        participant.steps = self._lists.steps(participant.turn, participant.name)
        self.by_name[participant.name] = self._by_key[participant.key] = participant
        return participant

    def _set_key(self, participant: Participant, key: str | None) -> None:
        self._store.change("participants", participant.name, "key", key)
        self._by_key.pop(participant.key, None)
        participant.key, self._by_key[key] = key, participant


def _as_cells(trial: Trial, reply: Reply) -> tuple[Cells, bool | None]:
    """What a reply adds to its row, and whether it is right."""
    if trial.kind == "write" and reply.text:
        return {"description": reply.text}, None
    if trial.kind == "choose" and reply.option is not None and reply.option < len(trial.options):
        option = trial.options[reply.option]
        is_right = option.is_right if trial.has_right_answer else None
        return {**option.cells, "place": reply.option + 1}, is_right
    if trial.kind == "click" and trial.picture and reply.point:
        (x, y), (width, height) = reply.point, trial.picture.size
        if x <= width and y <= height:
            return {"x": round(x, 1), "y": round(y, 1)}, None
    raise Refusal("That is no answer to this trial.", 422)


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
