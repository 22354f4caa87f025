"""Where the project's own files are. This imports nothing slow, since the help needs it."""

import os
from pathlib import Path

from pipeline.io.files import digest_path, files_under, user_path

PACKAGE = Path(__file__).parents[1]
# conf/, params.yaml, data/ and dvc.yaml: inside an installed wheel, or at the top of a checkout.
PACKAGED = PACKAGE / "defaults" if (PACKAGE / "defaults").is_dir() else PACKAGE.parent
DEFAULT_DATA = (
    "data/scenes",
    "data/utterances.csv",
    "data/cases.csv",
    "data/pairs.csv",
    "data/people.csv",
    "data/rooms",
    "data/examples",
    "data/empty",
)


def stage_files() -> dict[str, Path]:
    """The modules in each `stages` folder of the package, by the name that imports them."""
    return {
        ".".join(["pipeline", *file.relative_to(PACKAGE).with_suffix("").parts]): file
        for file in sorted(PACKAGE.glob("*/stages/[!_.]*.py"))
    }


def data_path(value: str) -> Path:
    """A data path from the settings. The default data is found from any working directory."""
    path = user_path(value)
    is_default = any(path.is_relative_to(default) for default in DEFAULT_DATA)
    if is_default and not path.exists() and (PACKAGED / path).exists():
        return PACKAGED / path
    return path


def option_files() -> dict[tuple[str, str], Path]:
    """The files of conf/, by group and name. The working directory's win over the packaged ones."""
    return {
        ("/".join(path.relative_to(top).parts[:-1]), path.stem): path
        for top in (PACKAGED / "conf", Path("conf"))
        for path in files_under(top)
        if path.suffix == ".yaml"
    }


def cache_folder(value: str | None) -> Path | None:
    """The cache's folder. A queued DVC experiment runs in a copy, and DVC_ROOT leads back here."""
    return None if value is None else Path(os.environ.get("DVC_ROOT", ".")) / user_path(value)


def config_hashes() -> dict[Path, str]:
    """A hash of each file of settings in the working directory."""
    files = (Path("params.yaml"), *files_under(Path("conf")))
    return {path: digest_path(path) for path in files if path.is_file()}


def under_dvc() -> bool:
    """Whether this process is the command of a DVC stage."""
    return "DVC_STAGE" in os.environ
