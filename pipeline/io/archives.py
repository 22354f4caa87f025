"""Files of one kind from a folder or a zip, which is read in memory and never unpacked."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import UserError, first_line
from pipeline.io.files import files_under, is_litter

MAX_MEMBER_BYTES = 16 * 2**20


def members(path: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file ending in `suffix`. `path` may also be one such file."""
    if path.is_dir() or path.suffix.lower() == suffix:
        for file in files_under(path) if path.is_dir() else [path]:
            if file.suffix.lower() == suffix:
                _check_size(str(file), file.stat().st_size)
                yield str(file), file.read_bytes()
        return
    if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
        raise UserError(f"{path} is not a folder, a zip or a {suffix} file.", "No other kind of file is read here.")
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                if entry.filename.lower().endswith(suffix) and not is_litter(entry.filename):
                    name = f"{path}/{entry.filename}"
                    _check_size(name, entry.file_size)
                    yield name, archive.read(entry)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(
            f"Cannot read {path} as a zip: {first_line(error)}.",
            f"Give a folder or an intact zip of {suffix} files.",
        ) from error


def _check_size(name: str, size: int) -> None:
    if size > MAX_MEMBER_BYTES:
        raise UserError(
            f"{name} is {size / 2**20:.0f} MB, over the limit of {MAX_MEMBER_BYTES // 2**20} MB a file.",
            "Move it out of the corpus.",
        )
