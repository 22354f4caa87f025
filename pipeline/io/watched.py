"""Inputs that are hashed before they are read, and watched for as long as they may be read."""

import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pipeline.io.files import digest, digest_path, files_under

_HASHED_AT_ONCE = 2**30  # bytes


class _FileState(NamedTuple):
    """What the file system records of a file, which any write or replacement changes."""

    mode: int
    size: int
    inode: int
    modified_ns: int
    changed_ns: int


class Watch:
    """Notices a change to some files, even one that has been undone.

    Args:
        files: Lists the files as they are when it is called.
    """

    def __init__(self, files: Callable[[], Iterable[Path]]) -> None:
        self._files = files
        self._before = self._state()

    def changed(self) -> list[Path]:
        """The files that were written, replaced, added or removed since the watch began."""
        return sorted({file for file, _ in self._before.items() ^ self._state().items()})

    def _state(self) -> dict[Path, _FileState]:
        states = {}
        for file in self._files():
            with suppress(OSError):
                now = file.stat()
                states[file] = _FileState(
                    now.st_mode, now.st_size, now.st_ino, now.st_mtime_ns, now.st_ctime_ns
                )
        return states


class Input(Watch):
    """A user's file or folder, with the hash that it had before anything read it.

    Args:
        path: The file or folder.
        is_output: Says whether the run itself writes a file in the folder. Such files do not count.
    """

    def __init__(self, path: Path, is_output: Callable[[Path], bool]) -> None:
        self._path = path

        def files() -> list[Path]:
            if not path.is_dir():
                return [path]
            return [file for file in files_under(path) if not is_output(file)]

        super().__init__(files)
        # A device or a vast folder is a mistake that its reader names at once. Hashing it first
        # might never end.
        states = self._before.values()
        are_plain_files = all(stat.S_ISREG(state.mode) for state in states)
        if are_plain_files and sum(state.size for state in states) <= _HASHED_AT_ONCE:
            with suppress(OSError):
                _ = self.hash

    @cached_property
    def hash(self) -> str:
        """The hash of the content, as `digest_path` computes it."""
        return self._hash_now()

    def changed(self) -> list[Path]:
        """The files that have changed.

        The content is compared too, since some file systems keep only coarse times.
        """
        if files := super().changed():
            return files
        return [] if self._hash_now() == self.hash else [self._path]

    def _hash_now(self) -> str:
        if not self._path.is_dir():
            return digest_path(self._path)
        return digest(
            {file.relative_to(self._path).as_posix(): digest_path(file) for file in self._files()}
        )
