"""A collection as CSV files. Each stored answer stands in just one of three tables."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pipeline.collect.collection import Collection
from pipeline.collect.participants import FINISHED, Participant
from pipeline.collect.rooms import Room
from pipeline.collect.tasks import Cells
from pipeline.io.answers import (
    ANSWERED_BY,
    ANSWERS,
    CHAT,
    LEFT_OUT,
    MODEL,
    PARTICIPANTS,
    TESTS,
    as_csv,
)
from pipeline.io.files import digest_path, keep_copy, write, write_json

log = logging.getLogger(__name__)

IDS = "ids.csv"
Table = tuple[Sequence[str], list[Cells]]  # the first columns, and the rows
_WHO = ("participant", ANSWERED_BY)


def tables_of(collection: Collection) -> dict[str, Table]:
    """Every table, by the name of its file. Only `IDS` has the platform's ids."""
    own_columns = collection.task.columns
    answers: dict[str, list[Cells]] = {ANSWERS: [], TESTS: [], LEFT_OUT: []}
    people = []
    for participant in collection.participants.by_name.values():
        status = collection.status(participant)
        room = collection.rooms.room_of(participant) if collection.rooms else None
        number = collection.lists.number_of(participant.turn)
        people.append(_about(participant, status, number, room))
        for role, row in _answers(participant, number):
            if role != "trial" or (status != FINISHED and not participant.is_test):
                answers[LEFT_OUT].append({**row, "reason": status if role == "trial" else role})
            else:
                answers[TESTS if participant.is_test else ANSWERS].append(row)

    chat: list[Cells] = []
    for room in collection.rooms.by_name.values() if collection.rooms else ():
        rows = _with_players(room, room.game.rows())
        chat += _with_players(room, room.game.messages())
        if room.status() == FINISHED:
            answers[TESTS if room.is_test else ANSWERS] += rows
        else:
            answers[LEFT_OUT] += [{**row, "reason": room.status()} for row in rows]

    columns = [*_WHO, "game", *own_columns]
    if not collection.rooms:
        columns = [*_WHO, *own_columns, "seconds", "list", "order"]
    ids_by_name = {name: id for id, name in collection.participants.names_by_id.items()}
    ids: list[Cells] = [{"id": ids_by_name.get(row["participant"], ""), **row} for row in people]
    tables: dict[str, Table] = {name: (columns, rows) for name, rows in answers.items()}
    tables[LEFT_OUT] = ["reason", *columns], answers[LEFT_OUT]
    if collection.rooms:
        tables[CHAT] = [*_WHO, "game"], chat
    return tables | {PARTICIPANTS: ([*_WHO, "status"], people), IDS: (["id", *_WHO, "status"], ids)}


def write_tables(tables: Mapping[str, Table], public: Path, private: Path) -> None:
    """Bring the files up to date. A file that someone else has written is kept under a new name."""
    record = private / "written.json"  # for each file, the hashes of its last two versions
    written = {}
    with suppress(FileNotFoundError, ValueError):
        written = json.loads(record.read_bytes())
    for name, (columns, rows) in tables.items():
        path, content = (private if name == IDS else public) / name, as_csv(columns, rows).encode()
        old, new = digest_path(path) if path.exists() else None, sha256(content).hexdigest()
        if old == new and new in written.get(name, ()):
            continue
        if old and old not in (new, *written.get(name, ())):
            copy = keep_copy(path, "edited")
            log.warning("%s is not as the server left it. That version is kept as %s.", path, copy)
        written[name] = [old, new]
        write_json(record, written)
        write(path, content)


def _about(participant: Participant, status: str, list_number: int, room: Room | None) -> Cells:
    last_active = max(participant.last_answered, room.last_moved if room else 0)
    return {
        "participant": participant.name,
        ANSWERED_BY: participant.answered_by,
        "status": status,
        "list": room.name if room else list_number,
        "progress": round(room.game.progress if room else participant.progress, 2),
        "failed_checks": participant.failed_checks,
        "began": datetime.fromtimestamp(participant.began, UTC).isoformat(timespec="seconds"),
        "minutes": round((last_active - participant.began) / 60, 1),
        **(room.game.totals(room.seat_of(participant)) if room else {}),
    }


def _answers(participant: Participant, list_number: int) -> Iterator[tuple[str, Cells]]:
    """Each answer's role and row."""
    who = {"participant": participant.name, ANSWERED_BY: participant.answered_by}
    for order, answer in enumerate(participant.answers, start=1):
        row = {**who, **answer.cells, "list": list_number, "order": order}
        if answer.is_right is not None:
            row["correct"] = int(answer.is_right)
        yield answer.role, row


def _with_players(room: Room, rows: Sequence[tuple[int, Cells]]) -> list[Cells]:
    players = {seat: (name, MODEL) for seat, name in room.game.models.items()}
    players |= {room.seat_of(person): (person.name, person.answered_by) for person in room.people}
    return [
        {"participant": players[seat][0], ANSWERED_BY: players[seat][1], "game": room.name, **cells}
        for seat, cells in rows
    ]
