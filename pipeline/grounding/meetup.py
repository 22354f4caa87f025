"""Reading the test cases that Mohapatra et al. (2024) released for the Meetup corpus."""

import ast
import re
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.grounding.cases import Case, read_cases, warn_of_repeats
from pipeline.grounding.settings import Rooms
from pipeline.grounding.turns import Turn
from pipeline.io.cells import whole
from pipeline.io.rows import Row
from pipeline.io.tables import read_table

CASES = "data/perplexity/files_for_testing"
DIALOGUES = "data/original_dialogs"
ROOMS = "data/image_descriptions_shortened_by_chatgpt.csv"
QUADRUPLES = "data/Embedding_testing"
ACTS = (
    "preprocessing/D1_preprocessing_code_and_data/"
    "act_dialogue_dict_organized_final_with_image_urls.json"
)

# The start of a file's name gives the phenomenon. The file's `act` column does not.
_FILES = {
    "repair_": "repair",
    "cancel_": "cancel",
    "req_ack_": "request_repair_yes_no",
    "req_repair_": "request_repair",
    "noun_change_": "anaphora",
    "uncertainty_": "reference_ambiguity",
}
_TAG = re.compile(r"\s*(A|B|GM)\s*:\s*")
# A command to move, including one that a player typed into the chat by mistake.
_MOVE = re.compile(r"cmd:.*|/?\s*[nsew]", re.IGNORECASE)


class Release:
    """The release's folder. Its contexts open with `instructions`, and describe these `rooms`."""

    def __init__(self, folder: Path, instructions: str, rooms: Rooms = "paper") -> None:
        self.folder = folder
        self._instructions, self._which_rooms = instructions, rooms
        self.files = {
            phenomenon: self.file(f"{CASES}/{prefix}*.csv") for prefix, phenomenon in _FILES.items()
        }
        table = read_table(folder / ROOMS, ["image_path", "summaries_shortened"])
        self._rooms = {
            row["image_path"]: " ".join(row["summaries_shortened"].split()) for row in table
        }

    def file(self, pattern: str) -> Path:
        """The one file that matches a glob pattern."""
        matches = [file for file in self.folder.glob(pattern) if not file.name.startswith(".")]
        if len(matches) != 1:
            raise UserError(
                f"{self.folder} is not the Meetup release: "
                f"it has {len(matches)} files named {pattern}, not one.",
                "Set cases.path to a table of cases, or to the top folder of what "
                "`pragmeter stages=download` fetches.",
            )
        return matches[0]

    def cases(self) -> list[Case]:
        """The cases of all six phenomena."""
        cases = {}
        for phenomenon, file in self.files.items():
            if phenomenon == "anaphora":
                columns = ["before_context", "question", "public_d2", "public_d4"]
            else:
                columns = ["paraphrased", "choice_correct", "choice_wrong"]
            for number, row in enumerate(read_table(file, ["file_name", *columns]), start=1):
                cases[row.place] = self._case(phenomenon, number, row)
        warn_of_repeats(cases)
        return list(cases.values())

    def _case(self, phenomenon: str, number: int, row: Row) -> Case:
        if phenomenon == "anaphora":
            excerpt, (correct, wrong) = anaphora(row, ["public_d2", "public_d4"])
        else:
            correct = _response(row, "choice_correct")
            wrong = _response(row, "choice_wrong")
            excerpt = [read_turn(row.place, item) for item in _literal(row, "paraphrased")]
        return Case(
            id=f"{phenomenon}-{number}",
            phenomenon=phenomenon,
            context=f"{self.context(row, excerpt)}\n{correct.tag}",
            correct=f" {correct.text}",
            wrong=f" {wrong.text}",
            dialogue=dialogue_of(row),
        )

    def context(self, row: Row, excerpt: list[Turn]) -> str:
        """The instructions, and a case's dialogue up to the end of its excerpt."""
        lines = _transcript(self.rows(dialogue_of(row)), excerpt, self._rooms, self._which_rooms)
        return "\n".join([self._instructions, "", *lines])

    def rows(self, dialogue: str) -> list[Row]:
        """All that happened in a dialogue."""
        file = self.folder / DIALOGUES / f"{dialogue}.csv"
        return read_table(file, ["public", "a-private", "b-private"])


def cases_at(path: Path, instructions: str, rooms: Rooms = "paper") -> list[Case]:
    """The cases of the release's folder, or of a table."""
    return Release(path, instructions, rooms).cases() if path.is_dir() else read_cases(path)


def dialogue_of(row: Row) -> str:
    """The name of the dialogue that a case comes from."""
    number = whole(row["file_name"])
    if not number.isdecimal():
        raise UserError(f"{row.place}: file_name is not a number.", "It is the N of dial_N.csv.")
    return f"dial_{int(number)}"


def public_turns(rows: list[Row]) -> list[Turn]:
    """What was said to all, without empty turns and movement commands."""
    turns = [
        read_turn(row.place, [_index(row), row.get("time"), row["public"]])
        for row in rows
        if row.get("public")
    ]
    return [turn for turn in turns if turn.text and not _MOVE.fullmatch(turn.text)]


def _response(row: Row, column: str) -> Turn:
    """The turn in a cell, which holds either a list that `read_turn` takes or just `A: text`."""
    cell = row[column]
    item = _literal(row, column) if cell.startswith("[") else [0, "", cell]
    return read_turn(row.place, item)


def anaphora(row: Row, columns: list[str]) -> tuple[list[Turn], list[Turn]]:
    """An anaphora case's excerpt, and the responses in some of its columns."""
    question = _literal(row, "question")
    # The question has its text before its time, so all that follows its row index is reversed.
    items = [*_literal(row, "before_context"), [question[0], *reversed(question[1:])]]
    responses = [read_turn(row.place, [0, row.get("time"), row[column]]) for column in columns]
    return [read_turn(row.place, item) for item in items], responses


def _transcript(
    dialogue: list[Row], excerpt: list[Turn], rooms: dict[str, str], which: Rooms
) -> list[str]:
    """The lines of the public turns before an excerpt, and then of the excerpt.

    A room's description stands at the point where the player entered it.
    """
    earlier = [row for row in dialogue if row.get("public") and _index(row) < excerpt[0].row]
    lines = [(turn.row, turn.line) for turn in public_turns(earlier) + excerpt if turn.text]

    until = excerpt[0].row - 1 if which == "authors" else excerpt[-1].row
    for player in "AB":
        entries = _entries(dialogue, player, until)
        for entry, image in entries if which == "paper" else entries[-1:]:
            if image not in rooms:
                raise UserError(
                    f"{entry.place}: the room {image} has no description.", f"Add it to {ROOMS}."
                )
            entered_at = _index(entry)
            later_lines = (n for n, (index, _) in enumerate(lines) if index > entered_at)
            position = next(later_lines, len(lines))
            lines.insert(position, (entered_at, f"<Image {player}> {rooms[image]}"))
    return [line for _, line in lines]


def _entries(dialogue: list[Row], player: str, until: int) -> list[tuple[Row, str]]:
    """Each row up to number `until` at which a player changed room, with the new room's image."""
    entries, image = [], None
    for row in dialogue:
        _, is_room, url = row.get(f"{player.lower()}-private").partition("url:")
        shown = url.replace(" ", "").rpartition("/")[2]
        if is_room and shown != image and _index(row) <= until:
            entries.append((row, shown))
            image = shown
    return [(row, image) for row, image in entries if image]


def read_turn(place: str, item: Any) -> Turn:
    """Read a turn from [row index, time, "A: text"], or from [row index, time, "text", "A"]."""
    match item:
        case [int(index), str(time), str(text), *rest]:
            if tag := _TAG.match(text):
                return Turn(index, time, tag[1], " ".join(text[tag.end() :].split()))
            if rest:
                return Turn(index, time, str(rest[0]), " ".join(text.split()))
    raise UserError(
        f"{place}: cannot read the turn {item!r:.80}.", "Write it as [row, 'time', 'A: text']."
    )


def _literal(row: Row, column: str) -> list[Any]:
    """The list that a cell holds, written as in Python."""
    text = row[column]
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    if not isinstance(value, list) or not value:
        raise UserError(
            f"{row.place}: the cell under '{column}' is not a list.",
            "Check its brackets and quotes.",
        )
    return value


def _index(row: Row) -> int:
    """The dialogue's own row number, which is its unnamed first column."""
    text = row.get("") or row.get("unnamed: 0")
    if not text.isdecimal():
        raise UserError(
            f"{row.place}: the first cell is not a row number.", "Fetch the file again."
        )
    return int(text)
