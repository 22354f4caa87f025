"""Which folders of a study or a sweep count. None is gathered or left out in silence."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.harness import stamps
from pipeline.harness.paths import under_dvc
from pipeline.io import outputs

log = logging.getLogger(__name__)


def present(root: Path, file: str, with_root: bool = True) -> list[Path]:
    """The folders that hold a table, apart from those whose DVC stage has been removed.

    Args:
        root: The folder of a study or a sweep.
        file: The table's name.
        with_root: Whether `root` counts, beside the folders in it.
    """
    inside = sorted(folder for folder in root.glob("*/") if folder.name != outputs.PRIVATE)
    folders = [root, *inside] if with_root else inside
    if under_dvc():
        folders = _made_by_dvc(root, folders, file)
    holders = [folder for folder in folders if stamps.exists(folder / file)]
    if running := [folder for folder in folders if folder != root and outputs.has_draft(folder)]:
        log.warning(
            "A run is under way in %s, or was killed. Only an earlier %s there counts.",
            _names(running),
            file,
        )
    if holders and holders != [root]:
        log.info("Gathered %s from: %s.", file, _names(holders))
    if older := _before_the_last_sweep(root, holders, file):
        log.warning(
            "The last sweep into %s did not make %s in: %s. "
            "They count too; move them away if they should not.",
            root,
            file,
            _names(older),
        )
    return holders


def _made_by_dvc(root: Path, folders: Sequence[Path], file: str) -> list[Path]:
    """The folders whose table a DVC stage makes. Any other is left from an earlier dvc.yaml."""
    from dvc.exceptions import NotDvcRepoError  # type: ignore[import-untyped]
    from dvc.repo import Repo  # type: ignore[import-untyped]

    declared = []
    with suppress(NotDvcRepoError), Repo() as repo:
        declared = [Path(out.fs_path).resolve() for out in repo.index.outs]

    def is_declared(table: Path) -> bool:
        return any(table.resolve().is_relative_to(out) for out in declared)

    if not any(map(is_declared, [*root.glob("*.parquet"), *root.glob("*/*.parquet")])):
        return list(folders)  # a script of the user's makes them
    if leftover := [x for x in folders if (x / file).exists() and not is_declared(x / file)]:
        log.warning(
            "No DVC stage makes %s in: %s. "
            "They are left out; delete them, or add their stages to dvc.yaml.",
            file,
            _names(leftover),
        )
    return [folder for folder in folders if is_declared(folder / file)]


def _before_the_last_sweep(root: Path, folders: Sequence[Path], file: str) -> list[Path]:
    """If the last sweep made this table, the folders that have it from an earlier run."""
    if not (record := root / "multirun.yaml").exists():  # Hydra writes it as a sweep begins
        return []
    older = [x for x in folders if (x / file).stat().st_mtime_ns < record.stat().st_mtime_ns]
    return older if len(older) < len(folders) else []


def _names(folders: Iterable[Path]) -> str:
    return ", ".join(folder.absolute().name for folder in folders)
