"""Files of one kind from a folder or a zip, which is read in memory and never unpacked."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UserError, first_line
from pipeline.io import limits
from pipeline.io.files import files_under, is_litter, read_bytes

# This record ends a zip of over 65,535 entries, and holds their number.
_ZIP64_END = re.compile(rb"PK\x06\x06.{28}(.{8}).{16}PK\x06\x07", re.DOTALL)
_END_WITHIN = 2**17  # bytes, since a comment of up to 64 KB may follow the record
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    EOFError,
    OSError,
    ValueError,
)


def members(path: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file ending in `suffix`. `path` may also be one such file."""
    if path.is_dir() or path.suffix.lower() == suffix:
        candidates = files_under(path) if path.is_dir() else [path]
        files = [file for file in candidates if file.suffix.lower() == suffix]
        _check_sizes(path, [(str(file), file.stat().st_size) for file in files])
        yield from ((str(file), read_bytes(file)) for file in files)
        return
    try:
        yield from _zip_members(path, suffix)
    except UserError:
        raise
    except _ZIP_ERRORS as error:
        raise UserError(
            f"Cannot read {path} as a zip: {first_line(error)}.",
            f"Give a folder or an intact zip of {suffix} files.",
        ) from error


def _zip_members(path: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    limits.MEMBERS.check(_declared_entries(path), path)
    with zipfile.ZipFile(path) as archive:
        entries = [
            (f"{path}/{entry.filename}", entry)
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
            if entry.filename.lower().endswith(suffix) and not is_litter(entry.filename)
        ]
        _check_sizes(path, [(name, entry.file_size) for name, entry in entries])
        for name, entry in entries:
            with archive.open(entry) as member:
                # The read is bounded by the declared size, whatever the entry really holds.
                content = member.read(entry.file_size + 1)
            yield name, content


def _declared_entries(path: Path) -> int:
    """How many entries a large zip says that it has, or 0 for a small zip.

    Listing the entries to count them would take seconds.
    """
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _END_WITHIN))
        record = _ZIP64_END.search(file.read())
    return int.from_bytes(record[1], "little") if record else 0


def _check_sizes(path: Path, sizes: Sequence[tuple[str, int]]) -> None:
    limits.MEMBERS.check(len(sizes), path)
    for name, size in sizes:
        limits.FILE.check(size, name)
    limits.ARCHIVE.check(sum(size for _, size in sizes), path)
