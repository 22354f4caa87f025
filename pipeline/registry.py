"""The one table of studies, stages, speakers, measures and back ends, ours and users' alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UserError, suggest
from pipeline.io import code


@dataclass(frozen=True)
class Entry:
    """One registered thing.

    Attributes:
        kind: What it is, such as `stage` or `speaker`.
        name: What settings and commands call it.
        value: The thing itself.
        module: The name of the module that registered it.
        file: The file that defines it, if it has one.
        code: A hash of a plugin's code. It is None for what comes with pragmeter.
    """

    kind: str
    name: str
    value: Any
    module: str
    file: Path | None
    code: str | None

    @property
    def key(self) -> str:
        """What a stamp calls this entry's code."""
        return f"code of the {self.kind} {self.name}"


_entries: dict[tuple[str, str], Entry] = {}


def add(kind: str, name: str, value: Any, definition: Any) -> None:
    """Register something. The module or file that took a name may register that name again.

    Args:
        kind: What it is, such as `stage` or `speaker`.
        name: What settings and commands call it.
        value: What `get` will return.
        definition: The function or class that was decorated.
    """
    module, file = str(definition.__module__), code.file_of(definition)
    is_ours = module.partition(".")[0] == "pipeline"
    entry = Entry(kind, name, value, module, file, None if is_ours else code.hash_of(definition))
    earlier = _entries.get((kind, name))
    if earlier and earlier.module != module and (is_ours or earlier.file != file):
        owner = "Another plugin" if earlier.code and entry.code else "pragmeter"
        raise UserError(f"{owner} already has a {kind} named {name}.", "Give yours another name.")
    _entries[kind, name] = entry


def entry(kind: str, name: str) -> Entry:
    """The entry of that kind and name. An unknown name gets a message with the known ones."""
    if (kind, name) not in _entries:
        known = [other.name for other in entries(kind)]
        raise UserError(f"there is no {kind} named '{name}'. {suggest(name, known)}")
    return _entries[kind, name]


def get(kind: str, name: str) -> Any:
    """What is registered under that kind and name."""
    return entry(kind, name).value


def entries(kind: str | None = None) -> list[Entry]:
    """The entries of one kind, or of all kinds. Ours come first, and plugins follow in order."""
    chosen = [entry for entry in _entries.values() if kind in (None, entry.kind)]
    return sorted(chosen, key=lambda entry: entry.code is not None)


def values(kind: str) -> dict[str, Any]:
    """All that is registered under one kind, by name."""
    return {entry.name: entry.value for entry in entries(kind)}


@contextmanager
def temporarily(modules: set[str]) -> Iterator[None]:
    """At the end of the block, undo what these modules have registered within it."""
    before = dict(_entries)
    try:
        yield
    finally:
        for key in [key for key, entry in _entries.items() if entry.module in modules]:
            if key in before:
                _entries[key] = before[key]
            else:
                del _entries[key]
