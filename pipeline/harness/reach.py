"""Keeping a stage to the settings that it has declared."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

from pipeline.errors import UserError, suggest
from pipeline.harness.declarations import Stage

Section = TypeVar("Section", bound=BaseModel)

CHANGE_NO_RESULT = ("cache", "compute")  # so every stage may read them


def declared_settings(settings: Section, stage: Stage) -> Section:
    """A copy of the settings in which any key that the stage has not declared raises an error."""
    keys = [*stage.settings, *stage.shows, *stage.validates, *CHANGE_NO_RESULT]
    return _narrowed(settings, keys, stage.name, prefix="")


def undeclared(stage: str, action: str, name: str, argument: str) -> UserError:
    """The error for a stage that reaches for something that it has not declared."""
    return UserError(
        f"Stage {stage} {action} {name}, which it has not declared.",
        f'Add "{name}" to {argument}=[...] in its decorator.',
    )


def _narrowed(section: Section, keys: Iterable[str], stage: str, prefix: str) -> Section:
    known = getattr(type(section), "model_fields", {})
    inner_keys: dict[str, list[str]] = {}
    for key in keys:
        name, _, rest = key.partition(".")
        if name not in known:
            problem = f"Stage {stage} declares {prefix}{key}, which is no setting."
            raise UserError(problem, suggest(name, known) if known else f"Declare {prefix[:-1]}.")
        inner_keys.setdefault(name, []).append(rest)
    values = {}
    for name, inner in inner_keys.items():
        values[name] = getattr(section, name)
        if "" not in inner:  # only some keys of this section are declared
            values[name] = _narrowed(values[name], inner, stage, f"{prefix}{name}.")
    narrow = _guarded(type(section), stage, prefix).model_construct()
    vars(narrow).clear()  # the class's own defaults must not stand in for a user's values
    vars(narrow).update(values)
    return narrow


@cache
def _guarded(section: type[Section], stage: str, prefix: str) -> type[Section]:
    """A subclass of a section that explains why one of its fields is missing."""

    def missing(self: Any, name: str) -> Any:
        if name in section.model_fields:
            raise undeclared(stage, "reads the setting", prefix + name, "settings")
        return section.__getattr__(self, name)  # type: ignore[attr-defined]

    return type(section.__name__, (section,), {"__getattr__": missing, "__module__": __name__})
