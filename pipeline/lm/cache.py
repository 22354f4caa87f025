"""The cache of model calls: one SQLite file that processes share, saved as work proceeds."""

import json
import logging
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from pipeline.errors import UserError

log = logging.getLogger(__name__)
T = TypeVar("T")

FILE = "calls-v1.sqlite"
WAIT_SECONDS = 120  # for another process's write
_KEYS_AT_ONCE = 500  # SQLite limits the parameters of one query
_CREATE = "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID"


class CallCache:
    """Maps keys to JSON values. With no folder, it holds nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.path = None if folder is None else folder / FILE

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        """The values of those keys that are present."""

        def read(db: sqlite3.Connection) -> dict[str, Any]:
            values = {}
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                chunk = keys[start : start + _KEYS_AT_ONCE]
                blanks = ",".join("?" * len(chunk))
                rows = db.execute(f"SELECT key, value FROM calls WHERE key IN ({blanks})", chunk)
                values.update({key: json.loads(zlib.decompress(blob)) for key, blob in rows})
            return values

        return self._use(read) or {}

    def put(self, values: Mapping[str, Any]) -> None:
        """Store values in one transaction. zlib's checksum lets `get` notice a damaged one."""
        rows = [(key, zlib.compress(json.dumps(value).encode())) for key, value in values.items()]
        self._use(lambda db: db.executemany("INSERT OR REPLACE INTO calls VALUES (?, ?)", rows))

    def _use(self, action: Callable[[sqlite3.Connection], T], retry: bool = True) -> T | None:
        """Run an action on a new connection, so that a file set aside elsewhere is let go."""
        if self.path is None:
            return None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # The default journal, unlike WAL, also works on a cluster's network file system.
            with closing(sqlite3.connect(self.path, timeout=WAIT_SECONDS)) as db, db:
                db.execute(_CREATE)
                return action(db)
        except (sqlite3.DatabaseError, zlib.error, OSError) as error:
            is_damaged = not isinstance(error, sqlite3.OperationalError | OSError)
            if retry and is_damaged:
                _set_aside(self.path, error)
                return self._use(action, retry=False)
            raise UserError(
                f"Cannot use the cache {self.path}: {error}.",
                "Free some disk space or set cache.dir to another folder, "
                "then run again to resume.",
            ) from error


def _set_aside(path: Path, cause: Exception) -> None:
    """Move a damaged cache and its journal into a new folder beside them."""
    aside = Path(tempfile.mkdtemp(dir=path.parent, prefix="damaged-"))
    for name in (path.name, f"{path.name}-journal"):
        with suppress(FileNotFoundError):
            path.with_name(name).rename(aside / name)
    log.warning(
        "The cache %s is damaged (%s). It was moved to %s, and a new one begins.",
        path,
        cause,
        aside,
    )
