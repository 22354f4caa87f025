"""`pragmeter serve`: from the command line to the task that a study declares."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from pipeline.collect.tasks import Task
from pipeline.errors import UserError, require_extra, suggest
from pipeline.harness import catalog, command, composing
from pipeline.harness.declarations import Stage
from pipeline.harness.job import settings_of
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings
from pipeline.harness.workspace import Workspace
from pipeline.io.answers import ANSWERS
from pipeline.io.files import user_path

_USAGE = "Run: pragmeter serve [TASK] [KEY=VALUE ...]"


def serve(arguments: Sequence[str]) -> None:
    """Serve a task until the user stops the command. The first argument may name the task."""
    name = arguments[0] if arguments and "=" not in arguments[0] else None
    overrides = list(arguments[1:] if name else arguments)
    if options := [argument for argument in arguments if argument.startswith("-")]:
        raise UserError(f"`pragmeter serve` has no option {options[0]}.", _USAGE)
    for module in ("starlette", "uvicorn", "markdown_it"):
        require_extra(module, "serve")
    from pipeline.collect import server

    with command.prepared(overrides):
        declared = _chosen(name, overrides)
        settings = settings_of(composing.compose(command.for_hydra(overrides)))
        workspace = Workspace(settings, user_path(settings.out))
        try:
            task: Task = declared.function(Run[Settings](workspace, declared))
            if not task.live:
                workspace.close()  # any model has said all that it needs to
            report = _report_command(task, overrides, Path(settings.serve.dir))
            server.serve(task, settings.serve, settings.seed, report)
        finally:
            workspace.close()


def _chosen(name: str | None, overrides: Sequence[str]) -> Stage:
    """The named task, or else the first whose data the command names, or else the first of all."""
    tasks = catalog.tasks()
    if name is not None:
        if name not in tasks:
            raise UserError(f"There is no task named '{name}'.", suggest(name, tasks))
        return tasks[name]
    keys = set(map(_key, overrides))
    with_data = [task for task in tasks.values() if keys.intersection(task.data)]
    return (with_data or list(tasks.values()))[0]


def _report_command(task: Task, overrides: Sequence[str], folder: Path) -> str:
    """The command that reports on a task's answers, with the settings that the user has given."""
    answers = folder / (task.read_path or f"{task.folder}/{ANSWERS}")
    words = {key: f"{key}={value}" for key, value in task.report.items()}
    for override in overrides:
        key = _key(override)
        if not key.startswith("serve.") and (key == "out" or key not in words):
            words[key] = override
    words[task.read_as] = f"{task.read_as}={answers.as_posix()}"
    return shlex.join(["pragmeter", *words.values()])


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+")
