"""The record of a collection, from which every table is made. What it has taken is on the disk.

The platform's ids have a database of their own, which holds no answer.
"""

import json
import sqlite3
from pathlib import Path
from typing import Any

from pipeline.errors import UserError
from pipeline.io.files import write

FORMAT = 1
_RECORD = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS participants (
    name TEXT PRIMARY KEY, key TEXT UNIQUE, is_test INTEGER, turn INTEGER, began REAL,
    found_no_game INTEGER);
CREATE TABLE IF NOT EXISTS answers (
    participant TEXT, position INTEGER, role TEXT, cells TEXT, is_right INTEGER, time REAL,
    PRIMARY KEY (participant, position));
CREATE TABLE IF NOT EXISTS games (name TEXT PRIMARY KEY, setup TEXT, people TEXT);
CREATE TABLE IF NOT EXISTS moves (
    game TEXT, id TEXT, seat INTEGER, move TEXT, time REAL, PRIMARY KEY (game, id));
"""
_IDS = "CREATE TABLE IF NOT EXISTS ids (id TEXT PRIMARY KEY, participant TEXT UNIQUE);"
_JSON_COLUMNS = {"cells", "setup", "people", "move"}


class Store:
    """Two SQLite databases in a folder that git ignores, and that only its owner can read."""

    def __init__(self, folder: Path) -> None:
        write(folder / ".gitignore", "*\n")
        folder.chmod(0o700)
        self._record = _opened(folder / "record.sqlite", _RECORD)
        self._ids = _opened(folder / "ids.sqlite", _IDS)
        if int(self.fact("format", str(FORMAT))) > FORMAT:
            raise UserError(f"{folder} was made by a newer pragmeter.", "Upgrade pragmeter.")

    def fact(self, name: str, first_value: str) -> str:
        """The value that was first given for a name."""
        self._record.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, first_value))
        return self._record.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()[0]

    def add(self, table: str, **row: object) -> None:
        """Add a row. It has reached the disk when this returns."""
        values = [json.dumps(x) if name in _JSON_COLUMNS else x for name, x in row.items()]
        columns, marks = ", ".join(row), ", ".join("?" * len(row))
        self._database(table).execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", values)

    def change(self, table: str, name: str, column: str, value: object) -> None:
        """Change one cell of a fact or a participant. Answers and moves are never changed."""
        self._record.execute(f"UPDATE {table} SET {column} = ? WHERE name = ?", (value, name))

    def rows(self, table: str) -> list[dict[str, Any]]:
        """A table's rows, in the order in which they were added."""
        rows = self._database(table).execute(f"SELECT * FROM {table} ORDER BY rowid")
        return [
            {name: json.loads(x) if name in _JSON_COLUMNS else x for name, x in dict(row).items()}
            for row in rows
        ]

    def close(self) -> None:
        self._record.close()
        self._ids.close()

    def _database(self, table: str) -> sqlite3.Connection:
        return self._ids if table == "ids" else self._record


def _opened(path: Path, tables: str) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, isolation_level=None)  # each statement commits
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {tables}")
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot open {path}: {error}.",
            "Restore its folder from a backup, or set serve.dir to a folder on a local disk.",
        ) from error
    database.row_factory = sqlite3.Row
    return database
