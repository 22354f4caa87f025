"""Reading the test cases that Mohapatra et al. (2024) released for the Meetup corpus."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.grounding.cases import Case
from pipeline.io.tables import Row, read_table

CASES = "data/perplexity/files_for_testing"
DIALOGUES = "data/original_dialogs"
ROOMS = "data/image_descriptions_shortened_by_chatgpt.csv"

# The file names the phenomenon; its `act` column does not.
_FILES = {
    "repair_": "repair",
    "cancel_": "cancel",
    "req_ack_": "request_repair_yes_no",
    "req_repair_": "request_repair",
    "noun_change_": "anaphora",
    "uncertainty_": "reference_ambiguity",
}
_TAG = re.compile(r"\s*(A|B|GM)\s*:\s*")
_MOVE = re.compile(r"cmd:.*|/?\s*[nsew]", re.IGNORECASE)  # also where it was typed into the chat by mistake


@dataclass(frozen=True)
class Turn:
    """Something said, at a row of its dialogue."""

    row: int
    time: str
    speaker: str
    text: str

    @property
    def tag(self) -> str:
        """Such as `[00:01:10] A:`."""
        clock = re.search(r"\d\d:\d\d:\d\d", self.time)
        return f"[{clock[0]}] {self.speaker}:" if clock else f"{self.speaker}:"


def read_meetup(folder: Path, instructions: str) -> list[Case]:
    """The cases of all six phenomena."""
    files = {}
    for prefix, phenomenon in _FILES.items():
        found = sorted((folder / CASES).glob(f"{prefix}*.csv"))
        if len(found) != 1:
            raise UserError(
                f"{folder} is not the Meetup release: it has {len(found)} files named {CASES}/{prefix}*.csv, not one.",
                "Set cases.path to the release's top folder, or to a table of cases. `make data` fetches the release.",
            )
        files[phenomenon] = found[0]
    table = read_table(folder / ROOMS, ["image_path", "summaries_shortened"])
    rooms = {row["image_path"]: " ".join(row["summaries_shortened"].split()) for row in table}

    cases = []
    for phenomenon, file in files.items():
        columns = ["before_context", "question", "public_d2", "public_d4"] if phenomenon == "anaphora" else []
        rows = read_table(file, ["file_name", *(columns or ["paraphrased", "choice_correct", "choice_wrong"])])
        for number, row in enumerate(rows, start=1):
            excerpt, correct, wrong = _anaphora(row) if phenomenon == "anaphora" else _excerpt(row)
            if not row["file_name"].isdecimal():
                raise UserError(f"{row.place}: file_name is not a number.", "It is the N of dial_N.csv.")
            dialogue = read_table(
                folder / DIALOGUES / f"dial_{row['file_name']}.csv", ["public", "a-private", "b-private"]
            )
            context = "\n".join([instructions, "", *_transcript(dialogue, excerpt, rooms), correct.tag])
            cases.append(Case(f"{phenomenon}-{number}", phenomenon, context, f" {correct.text}", f" {wrong.text}"))
    return cases


def _excerpt(row: Row) -> tuple[list[Turn], Turn, Turn]:
    correct, wrong = (
        _turn(row, _literal(row, column) if row[column].startswith("[") else [0, "", row[column]])
        for column in ("choice_correct", "choice_wrong")
    )
    return [_turn(row, item) for item in _literal(row, "paraphrased")], correct, wrong


def _anaphora(row: Row) -> tuple[list[Turn], Turn, Turn]:
    question = _literal(row, "question")
    items = [*_literal(row, "before_context"), question[:1] + question[:0:-1]]  # its text stands before its time
    correct, wrong = (_turn(row, [0, row.get("time"), row[column]]) for column in ("public_d2", "public_d4"))
    return [_turn(row, item) for item in items], correct, wrong


def _transcript(dialogue: list[Row], excerpt: list[Turn], rooms: dict[str, str]) -> list[str]:
    """The public turns before the excerpt, then the excerpt, with each player's last room where it was entered."""
    before = [row for row in dialogue if row.get("public") and _index(row) < excerpt[0].row]
    history = [_turn(row, [_index(row), row.get("time"), row["public"]]) for row in before]
    turns = [turn for turn in history if not _MOVE.fullmatch(turn.text)] + excerpt
    lines = [(turn.row, f"{turn.tag} {turn.text}") for turn in turns if turn.text]

    for player in "AB":
        entered, image = None, None
        for row in dialogue:
            _, is_room, url = row.get(f"{player.lower()}-private").partition("url:")
            seen = url.replace(" ", "").rpartition("/")[2]
            if is_room and seen != image and _index(row) <= excerpt[-1].row:
                entered, image = row, seen
        if entered and image:
            if image not in rooms:
                raise UserError(f"{entered.place}: the room {image} has no description.", f"Add it to {ROOMS}.")
            at = next((n for n, (index, _) in enumerate(lines) if index > _index(entered)), len(lines))
            lines.insert(at, (_index(entered), f"<Image {player}> {rooms[image]}"))
    return [line for _, line in lines]


def _turn(row: Row, item: Any) -> Turn:
    """From [row index, time, "A: text"], or [row index, time, "text", "A"]."""
    match item:
        case [int(index), str(time), str(text), *rest]:
            tag = _TAG.match(text)
            if tag or rest:
                return Turn(
                    index, time, tag[1] if tag else str(rest[0]), " ".join(text[tag.end() if tag else 0 :].split())
                )
    raise UserError(f"{row.place}: cannot read the turn {item!r:.80}.", "Write it as [row, 'time', 'A: text'].")


def _literal(row: Row, column: str) -> list[Any]:
    text = row[column]
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    if not isinstance(value, list) or not value:
        raise UserError(f"{row.place}: the cell under '{column}' is not a list.", "Check its brackets and quotes.")
    return value


def _index(row: Row) -> int:
    """The dialogue's own row number, which is its unnamed first column."""
    text = row.get("") or row.get("unnamed: 0")
    if not text.isdecimal():
        raise UserError(f"{row.place}: the first cell is not a row number.", "Fetch the file again.")
    return int(text)
