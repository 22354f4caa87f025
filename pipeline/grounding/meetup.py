"""Reading the test cases that Mohapatra et al. (2024) released for the Meetup corpus."""

import ast
import re
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.grounding.cases import Case, read_cases, warn_of_repeats
from pipeline.grounding.turns import Turn
from pipeline.io.cells import whole
from pipeline.io.rows import Row
from pipeline.io.tables import read_table

CASES = "data/perplexity/files_for_testing"
DIALOGUES = "data/original_dialogs"
ROOMS = "data/image_descriptions_shortened_by_chatgpt.csv"
QUADRUPLES = "data/Embedding_testing"
ACTS = "preprocessing/D1_preprocessing_code_and_data/act_dialogue_dict_organized_final_with_image_urls.json"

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
_MOVE = re.compile(
    r"cmd:.*|/?\s*[nsew]", re.IGNORECASE
)  # also where it was typed into the chat by mistake


class Release:
    """The release's folder."""

    def __init__(self, folder: Path, instructions: str) -> None:
        self.folder, self._instructions = folder, instructions
        self.files = {
            phenomenon: self.file(f"{CASES}/{prefix}*.csv") for prefix, phenomenon in _FILES.items()
        }
        table = read_table(folder / ROOMS, ["image_path", "summaries_shortened"])
        self._rooms = {
            row["image_path"]: " ".join(row["summaries_shortened"].split()) for row in table
        }

    def file(self, pattern: str) -> Path:
        """The one file that matches."""
        found = [file for file in self.folder.glob(pattern) if not file.name.startswith(".")]
        if len(found) != 1:
            raise UserError(
                f"{self.folder} is not the Meetup release: it has {len(found)} files named {pattern}, not one.",
                "Set cases.path to a table of cases, or to the top folder of what `pragmeter stages=download` fetches.",
            )
        return found[0]

    def cases(self) -> list[Case]:
        """The cases of all six phenomena."""
        cases = {}
        for phenomenon, file in self.files.items():
            columns = (
                ["before_context", "question", "public_d2", "public_d4"]
                if phenomenon == "anaphora"
                else []
            )
            rows = read_table(
                file, ["file_name", *(columns or ["paraphrased", "choice_correct", "choice_wrong"])]
            )
            for number, row in enumerate(rows, start=1):
                if phenomenon == "anaphora":
                    excerpt, (correct, wrong) = anaphora(row, ["public_d2", "public_d4"])
                else:
                    excerpt, correct, wrong = _excerpt(row)
                texts = (
                    f"{self.context(row, excerpt)}\n{correct.tag}",
                    f" {correct.text}",
                    f" {wrong.text}",
                )
                cases[row.place] = Case(
                    f"{phenomenon}-{number}", phenomenon, *texts, dialogue=dialogue_of(row)
                )
        warn_of_repeats(cases)
        return list(cases.values())

    def context(self, row: Row, excerpt: list[Turn]) -> str:
        """The instructions, and a case's dialogue up to the end of its excerpt."""
        lines = _transcript(self.rows(dialogue_of(row)), excerpt, self._rooms)
        return "\n".join([self._instructions, "", *lines])

    def rows(self, dialogue: str) -> list[Row]:
        """All that happened in a dialogue."""
        return read_table(
            self.folder / DIALOGUES / f"{dialogue}.csv", ["public", "a-private", "b-private"]
        )


def cases_at(path: Path, instructions: str) -> list[Case]:
    """The cases of the release's folder, or of a table."""
    return Release(path, instructions).cases() if path.is_dir() else read_cases(path)


def dialogue_of(row: Row) -> str:
    """The name of the dialogue that a case comes from."""
    if not (number := whole(row["file_name"])).isdecimal():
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


def _excerpt(row: Row) -> tuple[list[Turn], Turn, Turn]:
    correct, wrong = (
        read_turn(
            row.place,
            _literal(row, column) if row[column].startswith("[") else [0, "", row[column]],
        )
        for column in ("choice_correct", "choice_wrong")
    )
    return [read_turn(row.place, item) for item in _literal(row, "paraphrased")], correct, wrong


def anaphora(row: Row, columns: list[str]) -> tuple[list[Turn], list[Turn]]:
    """An anaphora case's excerpt, and the responses in some of its columns."""
    question = _literal(row, "question")
    items = [
        *_literal(row, "before_context"),
        question[:1] + question[:0:-1],
    ]  # its text stands before its time
    responses = [read_turn(row.place, [0, row.get("time"), row[column]]) for column in columns]
    return [read_turn(row.place, item) for item in items], responses


def _transcript(dialogue: list[Row], excerpt: list[Turn], rooms: dict[str, str]) -> list[str]:
    """The public turns before the excerpt, then the excerpt, with each player's last room where it was entered."""
    turns = (
        public_turns(
            [row for row in dialogue if row.get("public") and _index(row) < excerpt[0].row]
        )
        + excerpt
    )
    lines = [(turn.row, turn.line) for turn in turns if turn.text]

    for player in "AB":
        entered, image = None, None
        for row in dialogue:
            _, is_room, url = row.get(f"{player.lower()}-private").partition("url:")
            seen = url.replace(" ", "").rpartition("/")[2]
            if is_room and seen != image and _index(row) <= excerpt[-1].row:
                entered, image = row, seen
        if entered and image:
            if image not in rooms:
                raise UserError(
                    f"{entered.place}: the room {image} has no description.", f"Add it to {ROOMS}."
                )
            at = next(
                (n for n, (index, _) in enumerate(lines) if index > _index(entered)), len(lines)
            )
            lines.insert(at, (_index(entered), f"<Image {player}> {rooms[image]}"))
    return [line for _, line in lines]


def read_turn(place: str, item: Any) -> Turn:
    """From [row index, time, "A: text"], or [row index, time, "text", "A"]."""
    match item:
        case [int(index), str(time), str(text), *rest]:
            tag = _TAG.match(text)
            if tag or rest:
                return Turn(
                    index,
                    time,
                    tag[1] if tag else str(rest[0]),
                    " ".join(text[tag.end() if tag else 0 :].split()),
                )
    raise UserError(
        f"{place}: cannot read the turn {item!r:.80}.", "Write it as [row, 'time', 'A: text']."
    )


def _literal(row: Row, column: str) -> list[Any]:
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
