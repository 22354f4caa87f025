"""Parquet tables that say what made them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UserError, first_line
from pipeline.io.files import write

FORMAT = 1
_KEY = b"pragmeter"


@dataclass(frozen=True)
class Stamp:
    """The provenance of a table, kept in its file's metadata."""

    stage: str
    hash: str  # of `settings`
    settings: dict[str, Any]  # of this stage and all before it, with input data as content hashes
    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # by role
    notes: dict[str, Any] = field(default_factory=dict)  # such as counts of what was left out
    legend: str = ""  # what a later stage needs in order to read the table
    format: int = FORMAT
    prompts: dict[str, str] = field(default_factory=dict)  # a hash of each prompt that was used


# One file's table and stamp, by the folder that holds the file
Results = dict[str, tuple[pd.DataFrame, Stamp]]


def save(path: Path, table: pd.DataFrame, stamp: Stamp) -> None:
    """Write a table and its stamp atomically."""
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    metadata = {_KEY: json.dumps(asdict(stamp), sort_keys=True)}
    sink = pa.BufferOutputStream()
    pq.write_table(arrow.replace_schema_metadata(metadata), sink)
    write(path, sink.getvalue().to_pybytes())


def load(path: Path) -> tuple[pd.DataFrame, Stamp]:
    """Read what `save` wrote."""
    arrow, stamp = _read(path, columns=None)
    return arrow.to_pandas(), stamp


def stamp_of(path: Path) -> Stamp:
    """Read only the stamp of what `save` wrote."""
    _, stamp = _read(path, columns=[])
    return stamp


def _read(path: Path, columns: list[str] | None) -> tuple[pa.Table, Stamp]:
    again = "Run the stage that writes it again."
    try:
        with path.open("rb") as file:
            arrow = pq.ParquetFile(file).read(columns)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"Cannot read {path}: {first_line(error)}", again) from error
    if _KEY not in (arrow.schema.metadata or {}):
        raise UserError(
            f"{path} has no pragmeter stamp, so another program wrote or edited it.", again
        )
    stamp = json.loads(arrow.schema.metadata[_KEY])
    if stamp["format"] > FORMAT:
        raise UserError(
            f"{path} has format {stamp['format']}, and this release reads up to {FORMAT}.",
            "Upgrade pragmeter.",
        )
    return arrow, Stamp(**stamp)
