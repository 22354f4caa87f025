"""Storing scenes together with the domain that words them."""

from collections.abc import Iterable
from typing import Any

from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, from_table, to_table
from pipeline.stages.run import Run


def write_scenes(run: Run, file: str, scenes: Iterable[Scene], domain: Domain, notes: dict[str, Any]) -> None:
    """A table of scenes adds its own attributes and values to the chosen domain, so later stages need this one."""
    run.write(file, to_table(scenes, domain), notes, legend=domain.model_dump_json())


def read_scenes(run: Run, file: str = "objects.parquet") -> tuple[dict[str, Scene], Domain]:
    """What `write_scenes` wrote: the scenes by id, and their domain."""
    objects = run.read(file)
    domain = Domain.model_validate_json(run.stamps[file].legend)
    return from_table(objects, domain), domain
