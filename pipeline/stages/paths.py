"""Where the project's own files are."""

import os
from pathlib import Path

from pipeline.io.files import user_path

_PACKAGE = Path(__file__).parents[1]
# conf/, params.yaml and data/: inside an installed wheel, or at the top of a checkout.
PACKAGED = _PACKAGE / "defaults" if (_PACKAGE / "defaults").is_dir() else _PACKAGE.parent


def data_path(value: str) -> Path:
    """A data path from the settings. The default data is found from any working directory."""
    path = user_path(value)
    is_default = path.as_posix() in {"data/scenes", "data/cases.csv", "data/pairs.csv"}
    return PACKAGED / path if is_default and not path.exists() else path


def cache_folder(value: str | None) -> Path | None:
    """A queued DVC experiment runs in a temporary copy, and DVC_ROOT leads back to the real cache."""
    return None if value is None else Path(os.environ.get("DVC_ROOT", ".")) / user_path(value)
