"""The DVC files, written from the stages' declarations by `pragmeter dvc`."""

import io
import logging
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from pipeline import registry
from pipeline.errors import UserError
from pipeline.harness import catalog, configs, plugins
from pipeline.harness.declarations import Stage, Step, Study
from pipeline.harness.settings import roles
from pipeline.io.files import digest
from pipeline.io.text import read_text

log = logging.getLogger(__name__)

WIDTH = 100
# In a checkout, a stage depends on this code and on the folder of its own study.
SHARED_CODE = ("collect", "harness", "io", "lm", "report", "rsa.py", "stats", "train")
_HEADER = "# Written by `pragmeter dvc` from the stages' declarations. Checksum: {checksum}\n"


def render(
    plugin_files: Sequence[str] = (), with_code: bool = True, stages: Sequence[str] | None = None
) -> dict[str, str]:
    """The text of dvc.yaml and of each study's own DVC file, by path.

    Args:
        plugin_files: The setting `plugins`. These files must be loaded.
        with_code: Whether pragmeter's own code is among the project's files.
        stages: The stages of dvc.yaml, if they are not those of the default run.
    """
    steps = catalog.steps_for(stages)
    files = {"dvc.yaml": _File(None, plugin_files, with_code).stages(steps)}
    taking_part = [catalog.study_of(catalog.stages()[step.stage]) for step in steps]
    studies = [study for study in catalog.studies() if study in taking_part]
    if plots := [{title: plot} for study in studies for title, plot in study.plots.items()]:
        files["dvc.yaml"] += "\n" + _as_yaml({"plots": plots})
    for study in catalog.studies():
        if study.own_run:
            path = f"studies/{study.name}/dvc.yaml"
            top = f"# Run it with: dvc repro {path}\nvars: [../../params.yaml]\n\n"
            files[path] = top + _File(study, plugin_files, with_code).stages(study.own_run)
    return {path: _with_header(text) for path, text in files.items()}


def is_unedited(text: str) -> bool:
    """Whether a DVC file is just as `render` wrote it, so that replacing it loses nothing."""
    return text == _with_header(text.partition("\n")[2])


def tracked_keys(steps: Sequence[Step]) -> list[str]:
    """The settings that DVC looks up in params.yaml for these steps."""
    return ["out", *(key for step in steps for key in _params(step))]


def warn_of_unwatched_plugins(stage: Stage, plugin_files: Sequence[str]) -> None:
    """Under DVC, warn of a plugin that the stage runs and that no DVC file depends on."""
    if not (used := _plugins_run_by(stage, plugin_files)):
        return
    files = [*Path().glob("dvc.yaml"), *Path().glob("studies/*/dvc.yaml")]
    text = "".join(map(read_text, files))
    for file in used:
        if file not in text:
            log.warning("DVC will not notice an edit to %s. To mend that, run: pragmeter dvc", file)


class _File:
    """The `stages` of one DVC file.

    Args:
        study: The study whose own file this is, or None for the main one.
        plugin_files: The setting `plugins`.
        with_code: Whether pragmeter's own code is among the project's files.
    """

    def __init__(self, study: Study | None, plugin_files: Sequence[str], with_code: bool) -> None:
        self._study, self._plugin_files, self._with_code = study, plugin_files, with_code
        self._written: list[str] = []  # by the steps so far, with each repeat written out

    def stages(self, steps: Sequence[Step]) -> str:
        """The YAML of all steps, with an empty line between them."""
        entries = [_as_yaml({step.name or step.stage: self._entry(step)}, 2) for step in steps]
        return "stages:\n" + "\n".join(entries)

    def _entry(self, step: Step) -> dict[str, Any]:
        stage = catalog.stage_named(step.stage)
        study_folder = self._study.name if self._study else ""
        folder = "/".join(filter(None, ["${out}", study_folder, step.folder]))
        arguments = {"stages": stage.name, **step.overrides}
        if folder != "${out}":
            arguments["out"] = folder
        # A path may hold spaces, so the shell needs quotes around it.
        words = [f'"{k}={x}"' if "${out}" in x else f"{k}={x}" for k, x in arguments.items()]
        paths = [f"{folder}/{name}" for name in stage.writes]
        entry = {
            "desc": stage.summary,
            "wdir": "../.." if self._study else None,
            "cmd": " ".join(["python -m pipeline", *words]),
            "params": _on_one_line(_params(step)),
            "deps": list(dict.fromkeys(self._dependencies(step, stage, folder))),
            "outs": [_output(path) for path in paths if not path.endswith("metrics.json")],
            "metrics": [_output(path) for path in paths if path.endswith("metrics.json")],
        }
        entry = {key: value for key, value in entry.items() if value}
        self._written += [each for path in paths for each in _repeats(path, step)]
        if step.foreach:
            items = _on_one_line(step.foreach) if isinstance(step.foreach, list) else step.foreach
            return {"foreach": items, "do": entry}
        if step.matrix:
            return {"matrix": {key: _on_one_line(x) for key, x in step.matrix.items()}, **entry}
        return entry

    def _dependencies(self, step: Step, stage: Stage, folder: str) -> Iterator[str]:
        for name in stage.reads + stage.may_read:
            if set(_repeats(f"{folder}/{name}", step)) <= set(self._written):
                yield f"{folder}/{name}"
            elif name in registry.get("stage", stage.name).reads:  # a chapter can do without
                where = f"the study {self._study.name}" if self._study else "stages"
                raise UserError(
                    f"Stage {stage.name} reads {name}, which no earlier step of its DVC file "
                    "writes.",
                    f"Add {catalog.writers()[name].name} before it in {where}.",
                )
        yield from (path for path in self._written if PurePosixPath(path).name in stage.gathers)
        yield from (value for value in step.overrides.values() if value.startswith("${out}"))
        yield from (step.overrides.get(key, f"${{{key}}}") for key in stage.data)
        groups = configs.groups()
        for key in _params(step):
            if (chosen := key.partition(".")[0]) in groups:
                yield f"conf/{groups[chosen]}/${{{chosen}}}.yaml"
        yield from _plugins_run_by(stage, self._plugin_files)
        if self._with_code:
            modules = [piece.function.__module__.split(".") for piece in (stage, *stage.parts)]
            homes = {module[1] for module in modules if module[0] == "pipeline"}
            yield from (f"pipeline/{name}" for name in sorted({*homes, *SHARED_CODE}))


def _params(step: Step) -> list[str]:
    stages = [catalog.stages()[name] for name in (step.stage, *step.settings_of)]
    keys = [key for stage in stages for key in stage.settings + stage.shows]
    if stages[0].plugins or stages[0].parts:
        keys.append("plugins")
    return [key for key in dict.fromkeys(keys) if key not in step.overrides]


def _plugins_run_by(stage: Stage, plugin_files: Sequence[str]) -> list[str]:
    entries = catalog.plugins_of(stage)
    if set(stage.settings) & set(roles()):
        entries += registry.entries("back end")
    return plugins.files_behind(entries, plugin_files)


def _repeats(path: str, step: Step) -> list[str]:
    """A path for each repeat of a step, with `${item}` and `${key}` filled in as DVC does."""
    fillings: list[Mapping[str, Any]] = [{}]
    if isinstance(step.foreach, dict):
        fillings = [{"key": key, "item": item} for key, item in step.foreach.items()]
    elif step.foreach:
        fillings = [{"item": item} for item in step.foreach]
    elif step.matrix:
        names = [f"item.{name}" for name in step.matrix]
        fillings = [dict(zip(names, x, strict=True)) for x in product(*step.matrix.values())]

    def filled(filling: Mapping[str, Any]) -> str:
        texts = {k: str(x).lower() if isinstance(x, bool) else str(x) for k, x in filling.items()}
        return re.sub(r"\$\{([\w.]+)\}", lambda match: texts.get(match[1], match[0]), path)

    return [filled(filling) for filling in fillings]


def _output(path: str) -> Any:
    """Metrics and the data of plots are kept in git, and all else in DVC's cache."""
    if not path.endswith(("metrics.json", "/plots")):
        return path
    options = CommentedMap(cache=False)
    options.fa.set_flow_style()
    return {path: options}


def _on_one_line(items: Sequence[Any]) -> CommentedSeq:
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence


def _as_yaml(content: dict[str, Any], indent: int = 0) -> str:
    writer, stream = YAML(), io.StringIO()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = WIDTH - indent - 20  # a line is broken only after it has passed this width
    writer.dump(content, stream)
    return textwrap.indent(re.sub(r"(?m) +$", "", stream.getvalue()), " " * indent)


def _with_header(text: str) -> str:
    return _HEADER.format(checksum=digest(text)[:8]) + text
