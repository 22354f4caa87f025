"""`pragmeter init DIR`: a DVC project of the user's own, which runs on the installed package."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io.files import files_under, user_path, write
from pipeline.stages.paths import DEFAULT_DATA, PACKAGED

_COPIED = ("params.yaml", "conf", *DEFAULT_DATA, "dvc.yaml", "studies")
_IGNORED = {
    ".gitignore": (
        *("/.cache/", "/.venv/", "/dvc_plots/", "/runs/", "/data/tuna.zip", "/data/meetup/", "/data/flowers/"),
        *("/outputs/**", "!/outputs/**/", "!/outputs/**/*metrics.json", "!/outputs/plots/*"),
    ),
    ".dvcignore": (".DS_Store", "site-packages"),  # an installed pragmeter holds a dvc.yaml too
}
_NEXT = """Made a pragmeter project in {folder}. Next, with this environment active:

  cd {quoted}
  pragmeter stages=check    # after you edit params.yaml; data/examples/ shows the tables that it takes
  dvc repro"""


def init(arguments: Sequence[str]) -> str:
    """Write the project, and return what to do next. No file of the user's is replaced."""
    if len(arguments) != 1 or not arguments[0] or arguments[0].startswith("-"):
        raise UserError("init takes the name of one folder.", "Run: pragmeter init DIR")
    folder = user_path(arguments[0])
    if not shutil.which("git"):
        raise UserError("init needs git, which is not installed.", "Install git, and run this again.")
    files = _files()
    if taken := [name for name in files if (folder / name).exists() and (folder / name).read_bytes() != files[name]]:
        raise UserError(f"{folder / taken[0]} exists, and init replaces nothing.", "Choose another folder.")
    for name, content in files.items():
        write(folder / name, content)
    _start_repositories(folder)
    for name, patterns in _IGNORED.items():
        lines = (folder / name).read_bytes().splitlines() if (folder / name).exists() else []
        write(folder / name, b"\n".join([*lines, *(x.encode() for x in patterns if x.encode() not in lines), b""]))
    return _NEXT.format(folder=folder, quoted=shlex.quote(str(folder)))


def _files() -> dict[str, bytes]:
    files = {}
    for top in (PACKAGED / name for name in _COPIED):
        for path in files_under(top) if top.is_dir() else [top]:
            content = path.read_bytes()
            if path.name == "dvc.yaml":  # the package's code is no file of this project
                content = re.sub(rb"(?m)^( +- pipeline/|# tests/).*\n", b"", content)
                content = re.sub(rb"(?m)^ +deps:\n(?! +- )", b"", content)
            if path.suffix != ".lock":
                files[path.relative_to(PACKAGED).as_posix()] = content
    return files


def _start_repositories(folder: Path) -> None:
    def run(*command: str, check: bool = True) -> bool:
        environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if check and done.returncode:
            raise UserError(
                f"`{shlex.join(command)}` failed in {folder}: {done.stderr.strip()}", "Then run init again."
            )
        return not done.returncode

    # A folder that an outer repository ignores needs one of its own, or DVC refuses it.
    if not run("git", "rev-parse", check=False) or run("git", "check-ignore", "params.yaml", check=False):
        run("git", "init")
    if not (folder / ".dvc").exists():
        run(sys.executable, "-m", "dvc", "init", *([] if (folder / ".git").exists() else ["--subdir"]))
        write(folder / ".dvc/config", "[core]\n    analytics = false\n    check_update = false\n")
