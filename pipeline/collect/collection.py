"""One task's collection of answers, and all that a participant's page is told."""

import hmac
import logging
import re
import secrets
from pathlib import Path

from pydantic import Field

from pipeline.collect import texts
from pipeline.collect.lists import Lists
from pipeline.collect.participants import Participant, Participants, Reply
from pipeline.collect.pictures import Picture
from pipeline.collect.rooms import LEFT, NO_GAME, PARTNER_LEFT, Rooms
from pipeline.collect.settings import ServeSettings
from pipeline.collect.store import Store
from pipeline.collect.tasks import MOST_CHARACTERS, Json, Option, Refusal, Task
from pipeline.errors import UserError
from pipeline.record import Record

log = logging.getLogger(__name__)

_PLATFORM_ID = re.compile(r"[\w.@+-]{1,100}")
_ENDINGS = {
    PARTNER_LEFT: "Another player has left, so the game ends here. That is not your fault, and "
    "you have completed the study.",
    NO_GAME: "Not enough other players came, so there will be no game. You have completed the "
    "study.",
    LEFT: "The game has ended, because you left it, lost your connection or stopped playing.",
}


class Arrival(Record):
    """What a page sends when its participant consents.

    Attributes:
        id: The platform's id, from the link.
        is_automated: Whether a program drives the browser, as in a test.
        preview: The key in the link with which the researcher tries the task.
    """

    is_automated: bool
    id: str | None = Field(None, max_length=1000)
    preview: str | None = Field(None, max_length=100)


class Collection:
    """A task, with all who have taken part in it.

    Attributes:
        token: Opens the researcher's page.
        preview_key: Makes a visit a test run.
        code: The completion code.
        pictures: The pictures, by the names under which they are served.
    """

    def __init__(
        self, task: Task, settings: ServeSettings, seed: int, store: Store, private: Path
    ) -> None:
        self.task, self.settings = task, settings
        self.lists = Lists(task, settings, seed)
        edition = self.lists.edition
        if store.fact("edition", edition) != edition:
            if store.rows("participants"):
                raise UserError(
                    f"The answers in {private} are to other items, lists or rules than these.",
                    "To go on, give the items and settings with which it began. "
                    "To begin anew, set serve.dir to another folder.",
                )
            store.change("facts", "edition", "value", edition)
        self._secret = store.fact("secret", secrets.token_hex(32)).encode()
        self.token, self.preview_key = self._signed("researcher"), self._signed("preview")[:12]
        earlier_code = store.fact("code", f"C{secrets.token_hex(4).upper()}")
        self.code = settings.code or earlier_code
        store.change("facts", "code", "value", self.code)

        self.pictures: dict[str, Picture] = {}
        for trial in [*task.trials, *task.practice]:
            for picture in filter(None, [trial.picture, *(x.picture for x in trial.options)]):
                self._address_of(picture)
        self._consent = texts.as_html(settings.consent, texts.CONSENT, self._address_of)
        self._instructions = texts.as_html(
            settings.instructions, task.instructions, self._address_of
        )
        self._debrief = texts.as_html(settings.debrief, "", self._address_of)
        self.participants = Participants(store, self.lists, settings)
        self.rooms = Rooms(store, task.live, self.participants, settings) if task.live else None

    def status(self, participant: Participant) -> str:
        """How far a participant has come, in words."""
        if self.rooms and participant.next_step is None:
            return self.rooms.status(participant)
        return self.participants.status(participant)

    def welcome(self) -> Json:
        """What any page may know."""
        return {
            "consent": self._consent,
            "instructions": self._instructions,
            "notice": self.task.notice,
            "id_parameter": self.settings.id_parameter,
            "most_characters": MOST_CHARACTERS,
        }

    def join(self, key: str, arrival: Arrival) -> Participant:
        """Take in someone who has consented."""
        is_preview = arrival.preview is not None
        if is_preview and not matches(arrival.preview, self.preview_key):
            raise Refusal("This link is not right. Please ask the researcher for another.", 403)
        if arrival.id is not None and not _PLATFORM_ID.fullmatch(arrival.id):
            raise Refusal("The participant id in your link is not valid. Check the link.", 422)
        if arrival.id is None and not (self.settings.anonymous or is_preview):
            raise Refusal("Your link has no participant id. Use the link that you were sent.", 403)
        count = len(self.participants.by_name)
        platform_id = None if is_preview else arrival.id  # so that no preview uses up a real id
        participant = self.participants.join(key, platform_id, is_preview or arrival.is_automated)
        if len(self.participants.by_name) > count:
            how = ", as a test run that is kept apart from people" if participant.is_test else ""
            log.info("%s has begun%s.", participant.name, how)
        return participant

    def answer(self, participant: Participant, reply: Reply) -> Json:
        """Store an answer, and give what the page shows next."""
        was_unfinished = participant.next_step is not None
        self.participants.answer(participant, reply)
        if was_unfinished and participant.next_step is None and not self.rooms:
            log.info("%s has %s.", participant.name, self.status(participant))
        return self.state(participant) | self._feedback(participant, reply.position)

    def state(self, participant: Participant | None) -> Json:
        """What a page shows now. Nothing else about a trial or a game leaves the server."""
        if participant is None:
            return {"step": "consent"}
        if step := participant.next_step:
            trial, position = step.trial, len(participant.answers)
            return {
                "step": trial.kind,
                "position": position,
                "progress": participant.progress,
                "is_practice": step.role == "practice",
                "question": trial.question or self.settings.question or self.task.question,
                "passage": trial.passage,
                "picture": trial.picture and self._address_of(trial.picture),
                "options": [self._shown(option) for option in trial.options],
            }
        if self.rooms and (state := self.rooms.state(participant)):
            return state
        status = self.status(participant)
        return {
            "step": "end",
            "progress": 1,
            "message": _ENDINGS.get(status, "You have completed the study."),
            "debrief": self._debrief,
            "code": None if status == LEFT else self.code,
            "return_url": None if status == LEFT else self.settings.return_url,
        }

    def _feedback(self, participant: Participant, position: int) -> Json:
        """What follows the stored answer to a practice trial."""
        step, answer = participant.steps[position], participant.answers[position]
        if step.role != "practice":
            return {}
        verdicts = {None: "", True: "That is right.", False: "That is not right."}
        is_last = position + 1 == len(self.lists.practice)
        sentences = [verdicts[answer.is_right], step.trial.explanation]
        if is_last:
            sentences.append("That was the last practice question.")
        return {"feedback": " ".join(filter(None, sentences))}

    def _shown(self, option: Option) -> Json:
        if option.picture:
            return {"picture": self._address_of(option.picture), "is_marked": option.is_marked}
        return {"text": option.text, "is_marked": option.is_marked}

    def _address_of(self, picture: Picture) -> str:
        """An address that no one can guess, so only those who are shown a picture can get it."""
        name = self._signed(picture.digest)
        self.pictures[name] = picture
        return f"pictures/{name}"

    def _signed(self, purpose: str) -> str:
        return hmac.new(self._secret, purpose.encode(), "sha256").hexdigest()[:32]


def matches(given: str | None, secret: str) -> bool:
    """Whether a secret was given, in a time that does not tell how nearly."""
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())
