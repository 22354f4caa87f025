"""An output folder: one run writes it at a time, and a stage's files are replaced as a set.

A stage writes into a draft. When it has finished, its old files are moved out and then the new ones are
moved in, so the folder never holds some of each. A marker stands in the folder while files move.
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

from filelock import FileLock, Timeout

from pipeline.errors import UserError
from pipeline.io.files import digest_path, files_under, write, write_json

log = logging.getLogger(__name__)

PRIVATE = ".pragmeter"  # holds the lock, a list of each stage's files, and the work in progress
_WORK = f"{PRIVATE}/work"
_MARKER = "UNFINISHED-{stage}.txt"
_MARKER_TEXT = """A run was stopped while it replaced the files of the stage {stage}, so some are missing.
Run that stage again. This file then goes away.
"""
_PARTIAL = re.compile(r"\..+\.\d+\.partial")  # what `files.write` leaves when it is killed


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only run that writes a folder, after waiting for any other.

    The system frees the lock of a killed run. A folder inside this one has a lock of its own.

    Args:
        folder: The output folder. If it is new and gets no results, it is removed again.
    """
    private, new_folders = (
        folder / PRIVATE,
        [x for x in (folder, *folder.parents) if not x.exists()],
    )
    lock = FileLock(private / "lock")
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info(
                "Another run is writing %s. Waiting for it to end; or stop this one and set another out.",
                folder,
            )
            lock.acquire()
    except OSError as error:
        raise UserError(
            f"Cannot write {folder}: {error.strerror}.", "Set out to another folder."
        ) from error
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


@dataclass
class Draft:
    """Where a stage writes until it has finished."""

    path: Path
    outdated: set[str] = field(default_factory=set)  # old files of the stage that its list may lack


@contextmanager
def replacing(
    folder: Path, stage: str, writes: Collection[str], reads: Collection[str]
) -> Iterator[Draft]:
    """Give a stage a draft, whose files replace the stage's old ones if the block ends without an error.

    Args:
        folder: The output folder, which must be `locked`.
        stage: The stage's name.
        writes: The names of the files and folders that the stage writes.
        reads: The names of those that it reads. The folders among them appear in the draft too.
    """
    # The draft has the folder's name, since an adapter is named after the folder that holds it.
    draft = Draft(folder / _WORK / "new" / (folder.name.strip(".") and folder.name))
    lent = [name for name in reads if (folder / name).is_dir()]
    try:
        draft.path.mkdir(parents=True)
        for name in lent:
            _lend(folder / name, draft.path / name)
        yield draft
        tops = sorted(top for top in draft.path.iterdir() if top.name not in lent)
        files = [file for top in tops for file in (files_under(top) if top.is_dir() else [top])]
        _commit(folder, stage, draft, [file.relative_to(draft.path).as_posix() for file in files])
        for place in [folder, *(x for name in writes for x in (folder / name).glob("**/"))]:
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
            f"{folder} is unfinished: a run was stopped while it replaced the files of {name}, or is still at it.",
            f"Run {name} there again. If you have restored all its files from a copy, delete {marker}.",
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


def _commit(folder: Path, stage: str, draft: Draft, names: Sequence[str]) -> None:
    """Move the old files out and the new ones in. If a move fails, all the earlier ones are taken back."""
    work, listing, marker = folder / _WORK, f"{PRIVATE}/{stage}.json", _MARKER.format(stage=stage)
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise UserError(
            f"{folder / taken[0]} is a folder, and {stage} writes a file of that name.",
            "Move it away.",
        )
    write_json(draft.path / listing, {name: digest_path(draft.path / name) for name in names})
    write(draft.path / marker, _MARKER_TEXT.format(stage=stage))
    old = dict.fromkeys(
        [*sorted(draft.outdated), *_unedited(folder, folder / listing), *names, listing]
    )
    moves = [] if (folder / marker).exists() else [(draft.path / marker, folder / marker)]
    moves += [(folder / name, work / "old" / name) for name in old if (folder / name).is_file()]
    moves += [(draft.path / name, folder / name) for name in (listing, *names)]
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
    (folder / marker).unlink()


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
