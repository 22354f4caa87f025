"""Reading a file of settings as people save it."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pipeline.errors import UserError, first_line
from pipeline.io import limits
from pipeline.io.text import read_text


def read(path: Path) -> dict[str, Any]:
    """The settings in a YAML file."""
    return parse(path, read_text(path, limits.YAML_FILE))


def parse(path: Path, text: str) -> dict[str, Any]:
    """The settings in a file's text. `path` is for messages."""
    return deepcopy(_parsed(path, text))


@lru_cache(maxsize=64)  # one run asks for the defaults several times
def _parsed(path: Path, text: str) -> dict[str, Any]:
    # Text that was pasted from a web page may be indented with no-break spaces.
    text = re.sub("(?m)^[ \xa0]+|(?<=:)\xa0", lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_size(path, text)
        content: Any = OmegaConf.to_container(OmegaConf.create(text))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = "Check the colons and quotes, and indent with spaces, never tabs."
        raise UserError(f"{path}{line}: {error.problem}.", fix) from error
    except UserError:
        raise
    except (yaml.YAMLError, AssertionError, OmegaConfBaseException, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {path} as settings: {first_line(error)}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content


def _check_size(path: Path, text: str) -> None:
    """Count values and levels before any is built, since a few aliases can stand for millions."""
    count, sizes = 0, {}
    open_levels: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            open_levels.append((event.anchor, count))
            # An alias inside its own anchor would never end.
            sizes[event.anchor] = limits.YAML_VALUES.most
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_levels.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        limits.NESTING.check(len(open_levels), path)
        limits.YAML_VALUES.check(count, path)
