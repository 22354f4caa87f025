"""Files of one kind from a folder or a zip, which is read in memory and never unpacked."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UserError, first_line
from pipeline.io import limits
from pipeline.io.files import files_under, is_litter, read_bytes


def members(path: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file ending in `suffix`. `path` may also be one such file."""
    if path.is_dir() or path.suffix.lower() == suffix:
        files = [file for file in (files_under(path) if path.is_dir() else [path]) if file.suffix.lower() == suffix]
        _check_sizes(path, [(str(file), file.stat().st_size) for file in files])
        yield from ((str(file), read_bytes(file)) for file in files)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [
                (f"{path}/{entry.filename}", entry)
                for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
                if entry.filename.lower().endswith(suffix) and not is_litter(entry.filename)
            ]
            _check_sizes(path, [(name, entry.file_size) for name, entry in entries])
            for name, entry in entries:
                with archive.open(entry) as member:
                    content = member.read(entry.file_size + 1)  # no more, whatever the entry really holds
                yield name, content
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError, ValueError) as error:
        raise UserError(
            f"Cannot read {path} as a zip: {first_line(error)}.",
            f"Give a folder or an intact zip of {suffix} files.",
        ) from error


def _check_sizes(path: Path, sizes: Sequence[tuple[str, int]]) -> None:
    limits.MEMBERS.check(len(sizes), path)
    for name, size in sizes:
        limits.FILE.check(size, name)
    limits.ARCHIVE.check(sum(size for _, size in sizes), path)
