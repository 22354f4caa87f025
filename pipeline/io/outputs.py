"""An output folder: one run writes it at a time, and a stage's files are replaced as a set.

A stage writes into a draft. When the stage has finished, its old files are moved out and then the
new ones are moved in, so the folder never holds some of each. A marker stands in the folder while
files move.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from pipeline.errors import UserError
from pipeline.io.files import digest_path, files_under, write, write_json

log = logging.getLogger(__name__)

PRIVATE = ".pragmeter"  # holds the lock, a list of each stage's files, and the work in progress
_WORK = f"{PRIVATE}/work"
_MARKER = "UNFINISHED-{stage}.txt"
_MARKER_TEXT = (
    "A run was stopped while it replaced the files of the stage {stage}, so some are missing.\n"
    "Run that stage again. This file then goes away.\n"
)
_PARTIAL = re.compile(r"\..+\.\d+\.partial")  # what `files.write` leaves when it is killed


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only run that writes a folder, after waiting for any other.

    The system frees the lock of a killed run. A folder inside this one has a lock of its own.

    Args:
        folder: The output folder. If it is new and gets no results, it is removed again.
    """
    private = folder / PRIVATE
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = _acquire_lock(folder)
    try:
        (private / ".gitignore").write_text("*\n")
        shutil.rmtree(folder / _WORK, ignore_errors=True)
        yield
    finally:
        if not any(private.glob("*.json")):
            with suppress(OSError):  # a waiting run may already have moved in
                for name in (".gitignore", "lock"):
                    (private / name).unlink()
                for empty in (private, *new_folders):
                    empty.rmdir()
        lock.release()


def _acquire_lock(folder: Path) -> BaseFileLock:
    lock = FileLock(folder / PRIVATE / "lock")
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info(
                "Another run is writing %s. "
                "Waiting for it to end; or stop this one and set another out.",
                folder,
            )
            lock.acquire()
    except OSError as error:
        raise UserError(
            f"Cannot write {folder}: {error.strerror}.", "Set out to another folder."
        ) from error
    return lock


@dataclass
class Draft:
    """Where a stage writes until it has finished."""

    path: Path
    outdated: set[str] = field(default_factory=set)  # old files of the stage that its list may lack


@contextmanager
def replacing(
    folder: Path, stage: str, writes: Collection[str], reads: Collection[str]
) -> Iterator[Draft]:
    """Give a stage a draft, whose files replace the stage's old ones unless the block fails.

    Args:
        folder: The output folder, which must be `locked`.
        stage: The stage's name.
        writes: The names of the files and folders that the stage writes.
        reads: The names of the files and folders that the stage reads. The folders among them
            appear in the draft too.
    """
    # The draft has the folder's name, since an adapter is named after the folder that holds it.
    draft_name = folder.name if folder.name.strip(".") else ""
    draft = Draft(folder / _WORK / "new" / draft_name)
    lent = [name for name in reads if (folder / name).is_dir()]
    try:
        draft.path.mkdir(parents=True)
        for name in lent:
            _lend(folder / name, draft.path / name)
        yield draft
        _commit(folder, stage, draft, _written_files(draft, lent))
        subfolders = [path for name in writes for path in (folder / name).glob("**/")]
        for place in [folder, *subfolders]:
            remove_partial_files(place)
    finally:
        shutil.rmtree(folder / _WORK, ignore_errors=True)


def require_finished(folder: Path, stage: str = "*") -> None:
    """Refuse a folder in which a stage's files have been replaced only in part.

    Args:
        folder: An output folder.
        stage: The stage whose files are needed. By default, it is any stage.
    """
    for marker in sorted(folder.glob(_MARKER.format(stage=stage))):
        name = marker.stem.partition("-")[2]
        raise UserError(
            f"{folder} is unfinished: a run was stopped while it replaced the files of {name}, "
            "or is still at it.",
            f"Run {name} there again. "
            f"If you have restored all its files from a copy, delete {marker}.",
        )


def has_draft(folder: Path) -> bool:
    """Whether a stage is running in a folder, or the last one there was killed."""
    return (folder / _WORK).exists()


def remove_partial_files(folder: Path, before: float = float("inf")) -> None:
    """Delete what killed writes have left in a folder.

    Args:
        folder: The folder, whose own folders are not searched.
        before: Keep what was written since this time, in seconds since the epoch.
    """
    for path in folder.glob(".*.partial"):
        with suppress(OSError):
            if _PARTIAL.fullmatch(path.name) and path.stat().st_mtime < before:
                path.unlink()


def _lend(source: Path, link: Path) -> None:
    try:
        link.symlink_to(source.absolute(), target_is_directory=True)
    except OSError:  # this file system has no links
        shutil.copytree(source, link)


def _written_files(draft: Draft, lent: Collection[str]) -> list[str]:
    """The paths, from the top of a draft, of all its files outside the `lent` folders."""
    files: list[Path] = []
    for entry in sorted(draft.path.iterdir()):
        if entry.name not in lent:
            files += files_under(entry) if entry.is_dir() else [entry]
    return [file.relative_to(draft.path).as_posix() for file in files]


def _commit(folder: Path, stage: str, draft: Draft, names: Sequence[str]) -> None:
    """Move the marker in, the stage's old files out and the new ones in, and remove the marker."""
    listing = f"{PRIVATE}/{stage}.json"
    marker = _MARKER.format(stage=stage)
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise UserError(
            f"{folder / taken[0]} is a folder, and {stage} writes a file of that name.",
            "Move it away.",
        )
    write_json(draft.path / listing, {name: digest_path(draft.path / name) for name in names})
    write(draft.path / marker, _MARKER_TEXT.format(stage=stage))
    unedited = _unedited(folder, folder / listing)
    old_names = dict.fromkeys([*sorted(draft.outdated), *unedited, *names, listing])
    aside = folder / _WORK / "old"
    moves = [] if (folder / marker).exists() else [(draft.path / marker, folder / marker)]
    moves += [(folder / name, aside / name) for name in old_names if (folder / name).is_file()]
    moves += [(draft.path / name, folder / name) for name in (listing, *names)]
    _move_all_or_none(moves, folder, stage)
    (folder / marker).unlink()


def _move_all_or_none(moves: Sequence[tuple[Path, Path]], folder: Path, stage: str) -> None:
    """Move each source to its target. If a move fails, all the earlier moves are taken back."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            shutil.move(source, target)
    except BaseException as error:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                shutil.move(target, source)
        if isinstance(error, OSError):
            raise UserError(
                f"Cannot replace the files of {stage} in {folder}, so the old ones stay: {error}.",
                "Close any program that has one open, or free some space, then run again.",
            ) from error
        raise


def _unedited(folder: Path, listing: Path) -> list[str]:
    """The files that a stage last wrote, apart from those that the user has changed since."""
    try:
        hashes = json.loads(listing.read_bytes())
    except (OSError, ValueError):
        return []
    return [
        name
        for name in hashes
        if (folder / name).is_file() and digest_path(folder / name) == hashes[name]
    ]
