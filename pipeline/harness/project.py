"""A DVC project of the user's own: `pragmeter init` starts one, and `pragmeter dvc` updates it."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML

from pipeline.errors import UserError
from pipeline.harness import catalog, configs, dvc_files
from pipeline.harness.command import prepared
from pipeline.harness.paths import DEFAULT_DATA, PACKAGED
from pipeline.harness.settings import schema
from pipeline.io.files import files_under, keep_copy, user_path, write
from pipeline.io.text import read_text

_COPIED = ("params.yaml", "conf", *DEFAULT_DATA, "examples")
_NOT_IN_GIT = (
    *("/.cache/", "/.venv/", "/dvc_plots/", "/runs/", "__pycache__/"),
    *("/outputs/**", "!/outputs/**/", "!/outputs/**/*metrics.json", "!/outputs/plots/*"),
)
_NOT_FOR_DVC = (".DS_Store", "site-packages")  # an installed pragmeter holds a dvc.yaml too
_NEXT = """Made a pragmeter project in {folder}. Next, with this environment active:

  cd {quoted}
  pragmeter stages=check    # after you edit params.yaml; data/examples/ has tables to start from
  dvc repro"""


def init(arguments: Sequence[str]) -> str:
    """Write the project, and return what to do next. No file of the user's is replaced."""
    if len(arguments) != 1 or not arguments[0] or arguments[0].startswith("-"):
        raise UserError("init takes the name of one folder.", "Run: pragmeter init DIR")
    folder = user_path(arguments[0])
    if not shutil.which("git"):
        raise UserError(
            "init needs git, which is not installed.", "Install git, and run this again."
        )
    files = _packaged_files()
    params = _with_tracked_keys(files["params.yaml"].decode())  # those of installed plugins
    texts = {"params.yaml": params, **dvc_files.render(with_code=False)}
    files |= {name: text.encode() for name, text in texts.items()}
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            problem = f"{folder / name} exists, and init replaces nothing."
            raise UserError(problem, "Choose another folder.")
    for name, content in files.items():
        write(folder / name, content)
    _start_repositories(folder)
    downloads = [f"/{path}" for study in catalog.studies() for path in study.downloads]
    ignored = {".gitignore": (*_NOT_IN_GIT, *downloads), ".dvcignore": _NOT_FOR_DVC}
    for name, patterns in ignored.items():
        lines = (folder / name).read_bytes().splitlines() if (folder / name).exists() else []
        lines += [pattern.encode() for pattern in patterns if pattern.encode() not in lines]
        write(folder / name, b"\n".join([*lines, b""]))
    return _NEXT.format(folder=folder, quoted=shlex.quote(str(folder)))


def update_dvc(arguments: Sequence[str]) -> str:
    """Bring the working directory's DVC files up to date with its plugins, and say what changed.

    It also adds to params.yaml, conf/ and data/ whatever DVC will look for there and not find.
    """
    if arguments:
        fix = "List your plugins in params.yaml, and then run: pragmeter dvc"
        raise UserError("`pragmeter dvc` takes no arguments.", fix)
    if not configs.PARAMS.is_file():
        fix = "Run this in a project's folder, or start a project with: pragmeter init DIR"
        raise UserError("There is no params.yaml here.", fix)
    with prepared([]):
        params = configs.params()
        stages = configs.as_list(params.get("stages")) or None
        is_checkout = Path("pipeline/harness").is_dir()
        files = dvc_files.render(configs.declared_plugins(), is_checkout, stages)
        files["params.yaml"] = _with_tracked_keys(read_text(configs.PARAMS), stages)
        unknown_keys = [key for key in params if key not in schema().model_fields]
        options = {
            f"conf/model/{name}.yaml": yaml.safe_dump(content).encode()
            for name, content in configs.plugin_models().items()
        }
        folders = ("conf/", "data/empty/")
        defaults = {name: x for name, x in _packaged_files().items() if name.startswith(folders)}
    said = []
    for path in sorted(Path().glob("studies/*/dvc.yaml")):
        if path.as_posix() not in files and dvc_files.is_unedited(read_text(path)):
            path.unlink()
            said.append(f"Removed {path}, since no plugin declares that study any more.")
    for key in unknown_keys:
        said.append(f"No study or plugin has the setting {key}. Take it out of params.yaml.")
    for name, content in (options | defaults).items():
        if not Path(name).exists():
            write(Path(name), content)
            said.append(f"Wrote {name}.")
    for name, text in files.items():
        path = Path(name)
        old_text = read_text(path) if path.exists() else None
        if text == old_text:
            continue
        said.append(f"Wrote {name}.")
        if path.name == "dvc.yaml" and old_text and not dvc_files.is_unedited(old_text):
            copy = keep_copy(path, "old")
            said.append(f"  The earlier file may hold your own edits, so it is kept as {copy}.")
        write(path, text)
    return "\n".join(said) or "The DVC files are up to date."


def _packaged_files() -> dict[str, bytes]:
    tops = [PACKAGED / name for name in _COPIED]
    paths = [path for top in tops for path in (files_under(top) if top.is_dir() else [top])]
    return {
        path.relative_to(PACKAGED).as_posix(): path.read_bytes()
        for path in paths
        if path.suffix != ".pyc"
    }


def _with_tracked_keys(params: str, stages: list[str] | None = None) -> str:
    """The text of a params.yaml, with the default of each key that DVC needs and would miss."""
    steps = [*catalog.steps_for(stages), *(step for x in catalog.studies() for step in x.own_run)]
    editor, stream = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 4096
    editor.representer.add_representer(type(None), yaml.SafeDumper.represent_none)
    values: Any = editor.load(params) or {}
    defaults, is_changed = configs.defaults(), False
    for key in dvc_files.tracked_keys(steps):
        section, default = values, defaults
        for name in key.split("."):
            if not isinstance(section, dict) or name not in default:
                break
            if name not in section:
                section[name], is_changed = default[name], True
            section, default = section[name], default[name]
    editor.dump(values, stream)
    return stream.getvalue() if is_changed else params


def _start_repositories(folder: Path) -> None:
    def run(*command: str, check: bool = True) -> bool:
        environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if check and done.returncode:
            raise UserError(
                f"`{shlex.join(command)}` failed in {folder}: {done.stderr.strip()}",
                "Then run init again.",
            )
        return not done.returncode

    # A folder that an outer repository ignores needs one of its own, or DVC refuses it.
    is_in_git = run("git", "rev-parse", check=False)
    if not is_in_git or run("git", "check-ignore", "params.yaml", check=False):
        run("git", "init")
    if not (folder / ".dvc").exists():
        options = [] if (folder / ".git").exists() else ["--subdir"]
        run(sys.executable, "-m", "dvc", "init", *options)
        write(folder / ".dvc/config", "[core]\n    analytics = false\n    check_update = false\n")
