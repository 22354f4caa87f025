"""Fetching public corpora. A download appears whole or not at all."""

import io
import os
import shutil
import subprocess
import tempfile
import urllib.request
import zipfile
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from pipeline.errors import UserError, first_line
from pipeline.io.files import write

TIMEOUT_SECONDS = 60


def fetch_zip(url: str, target: Path) -> None:
    """Download a zip and test it."""
    content = io.BytesIO()
    try:
        with (
            urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(content, "write", total=response.length, desc=target.name) as sink,
        ):
            shutil.copyfileobj(response, sink)
        if damaged := zipfile.ZipFile(content).testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
        raise UserError(
            f"Could not download {url}: {first_line(error)}.",
            f"Get the zip another way, and save it as {target}.",
        ) from error
    write(target, content.getvalue())


def fetch_commit(url: str, commit: str, paths: Sequence[str], target: Path) -> None:
    """Copy some paths of a git repository, as they are at one commit."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".download-") as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        git = ["git", "-c", "core.autocrlf=false"]
        git += [f"--git-dir={Path(scratch, 'git')}", f"--work-tree={files}"]
        commands = [
            [*git, "init"],
            [*git, "remote", "add", "--", "origin", url],
            [*git, "fetch", "--depth=1", "--filter=blob:none", "--", "origin", commit],
            [*git, "checkout", "FETCH_HEAD", "--", *paths],
        ]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        try:
            for command in commands:
                subprocess.run(command, check=True, capture_output=True, text=True, env=environment)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = str(getattr(error, "stderr", "") or error).strip().splitlines()[-1]
            raise UserError(
                f"Could not fetch {url}: {cause}",
                f"Get commit {commit} another way, and put its files in {target}.",
            ) from error
        files.rename(target)
