"""Reading text as people save it, writing atomically, and hashing."""

import codecs
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io import limits

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def decode(data: bytes, name: object, declared: str | None = None) -> str:
    """Text with Unix line ends: by its byte-order mark, else UTF-8, else as declared, else Windows-1252."""
    encodings = [encoding for mark, encoding in _MARKS.items() if data.startswith(mark)][:1]
    if not encodings and b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings or ["utf-8", declared or "utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except (UnicodeDecodeError, LookupError):
            continue
        if "\0" not in text:
            return re.sub(r"\r\n?", "\n", text)
    raise UserError(f"{name} is not text in a known encoding.", "Save it as UTF-8.")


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


def read_text(path: Path, limit: limits.Limit = limits.FILE) -> str:
    """A user's text file, decoded by `decode`."""
    return decode(read_bytes(path, limit), path)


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
            f"Cannot write {path}: {error.strerror}.", "Free some space or choose another folder, then run again."
        ) from error


def write_json(path: Path, value: object) -> None:
    """Write strict JSON: a NaN is a bug, not a value."""
    write(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def is_litter(relative: str) -> bool:
    """Whether a path is one that tools leave behind, such as .git, .DS_Store or __MACOSX."""
    return any(part == "__MACOSX" or (part[:1] == "." and part not in {".", ".."}) for part in relative.split("/"))


def files_under(folder: Path) -> Iterator[Path]:
    """Every file of a folder but litter, in a stable order. Links are followed, each folder once."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = sorted(f for f in folders if not is_litter(f) and Path(root, f).resolve() not in seen)
        yield from (Path(root, name) for name in sorted(names) if not is_litter(name))


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_path(path: Path) -> str:
    """A hash of a file's bytes, or of a folder's names and bytes."""
    if path.is_dir():
        return digest({file.relative_to(path).as_posix(): digest_path(file) for file in files_under(path)})
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
