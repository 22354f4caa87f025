"""The YAML files in which each study gives the shared report its own words."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

_REPORT = Path(__file__).parent


@cache
def by_study(file: str) -> dict[str, dict[str, Any]]:
    """Each study's YAML file of this name, by study. The shared report's own is under `general`."""
    paths = {path.parts[-3]: path for path in sorted(_REPORT.parent.glob(f"*/report/{file}"))}
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return {
        study: yaml.load(path.read_text(encoding="utf-8"), loader)
        for study, path in ({"general": _REPORT / file} | paths).items()
    }


@cache
def names(section: str) -> dict[str, Any]:
    """One section of names.yaml, with the entries of all studies."""
    files = by_study("names.yaml").values()
    return {key: value for file in files for key, value in file.get(section, {}).items()}
