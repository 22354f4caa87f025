"""Reading a stage's table only if it is whole, and holding its stamp against the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from pipeline.errors import UserError
from pipeline.harness import catalog
from pipeline.io import artifacts, outputs
from pipeline.io.artifacts import Stamp
from pipeline.io.versions import ADDED_SETTINGS

_CHANGED = "changed_while_running"  # a note: the keys whose files changed while the stage ran


def exists(path: Path) -> bool:
    """Whether a file or folder exists. One that a stage has left unfinished is refused."""
    was_there = path.exists()
    if writer := catalog.writers().get(path.name):
        outputs.require_finished(path.parent, writer.name)
    return was_there or path.exists()  # it may have been moving


def load(path: Path) -> tuple[pd.DataFrame, Stamp]:
    """A stage's table and stamp, unless an input changed while the stage ran."""
    table, stamp = artifacts.load(path)
    if keys := stamp.notes.get(_CHANGED):
        raise UserError(
            f"{path} is stale: the content at {' and '.join(keys)} changed while "
            f"{stamp.stage} ran.",
            f"Run {stamp.stage} there again.",
        )
    return table, stamp


def mark_as_stale(path: Path, keys: Sequence[str]) -> None:
    """Note in a table's stamp that the files of these settings changed while it was made."""
    table, stamp = artifacts.load(path)
    artifacts.save(path, table, replace(stamp, notes=stamp.notes | {_CHANGED: list(keys)}))


def differences(
    stamp: Stamp, settings: Mapping[str, Any], prompts: Mapping[str, str] | None = None
) -> list[str]:
    """The keys to which a stamp gives other values than these settings do.

    Args:
        stamp: The stamp of a stored table.
        settings: Values as a stamp holds them. A key that either side lacks is not compared.
        prompts: A hash of each prompt. A stamp that names its prompts depends on those alone.
    """
    then = ADDED_SETTINGS | stamp.settings
    changed = [key for key, value in then.items() if settings.get(key, value) != value]
    has_same_prompts = stamp.prompts and stamp.prompts.items() <= (prompts or {}).items()
    return [key for key in changed if not (key == "prompt" and has_same_prompts)]


def recorded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without the newer ones at their defaults, so a run's hash is the same in
    every release."""
    return {
        key: value
        for key, value in settings.items()
        if key not in ADDED_SETTINGS or value != ADDED_SETTINGS[key]
    }


def section_as_text(section: BaseModel) -> str:
    """What a stamp hashes of a section. Defaults are left out, so a new key makes nothing stale."""
    return section.model_dump_json(exclude_defaults=True)


def in_words(keys: Sequence[str]) -> str:
    """Some keys as a message names them."""
    data = {key for stage in catalog.stages().values() for key in stage.data}
    return " and ".join(f"content at {key}" if key in data else key for key in keys)
