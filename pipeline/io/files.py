"""Reading within a limit, writing atomically, and hashing."""

import hashlib
import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io import limits


def user_path(text: str) -> Path:
    """A path with `~` expanded. Unlike Path.expanduser, this leaves an unknown `~name` as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def read_bytes(path: Path, limit: limits.Limit = limits.FILE) -> bytes:
    """A user's file, if it is within the limit."""
    try:
        with path.open("rb") as file:
            content = file.read(limit.most + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    limit.check(len(content), path)
    return content


def write(path: Path, content: str | bytes) -> None:
    """Replace `path` whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.",
            "Free some space or choose another folder, then run again.",
        ) from error


def keep_copy(path: Path, label: str) -> Path:
    """Copy a file that is about to be replaced to NAME.LABEL-1, or the next free number."""
    copies = (Path(f"{path}.{label}-{number}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    write(copy, path.read_bytes())
    return copy


def write_json(path: Path, value: object) -> None:
    """Write strict JSON: a NaN is a bug, not a value."""
    write(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def is_litter(relative: str) -> bool:
    """Whether a path is one that tools leave behind, such as .git, .DS_Store or __MACOSX."""
    return any(
        part == "__MACOSX" or (part[:1] == "." and part not in {".", ".."})
        for part in relative.split("/")
    )


def files_under(folder: Path) -> Iterator[Path]:
    """Every file under a folder except litter, in a stable order.

    Links are followed, and each folder is visited once.
    """
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not is_litter(name) and Path(root, name).resolve() not in seen
        )
        yield from (Path(root, name) for name in sorted(names) if not is_litter(name))


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_path(path: Path) -> str:
    """A hash of a file's bytes, or of a folder's names and bytes."""
    if path.is_dir():
        return digest(
            {file.relative_to(path).as_posix(): digest_path(file) for file in files_under(path)}
        )
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
