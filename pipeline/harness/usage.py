"""The text of `pragmeter --help`.

So that the help appears at once, our stages are read from their source files and not imported.
"""

import ast
import re
import textwrap
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from pipeline.harness.paths import PACKAGED, option_files, stage_files

_HELP = """pragmeter: how pragmatically does a language model communicate?

Usage: pragmeter [-m] [KEY=VALUE ...]            run stages; -m sweeps over lists of values
       pragmeter serve [TASK] [KEY=VALUE ...]    let people take part through a link
       pragmeter init DIR                        start a DVC project of your own
       pragmeter dvc                             update the DVC files after changing plugins

Examples:
  pragmeter model=smollm2-360m out=runs/360m
  pragmeter +experiment=scorecard model=hf model.name=HUB_ID_OR_FOLDER
  pragmeter stages=check corpus.path=data/examples/animals.csv
  pragmeter 'stages=[parse,utterances]' corpus.path=data/tuna.zip
  pragmeter -m rsa.alpha=0.5,1,2,4 out=runs/alpha
  pragmeter serve corpus.path=data/examples/colour_size.csv
  pragmeter plugins=my_speaker.py rsa.speaker=NAME

{stages}

Options, from conf/:
{options}

`pragmeter --cfg job` shows every setting, with its value."""


def help_text(arguments: Sequence[str] = ()) -> str:
    """The usage, with the stages, plugins and options that are there now."""
    by_home = declared_stages()
    summaries = {name: text for stages in by_home.values() for name, text in stages.items()}
    main_run = re.findall(r"stages=(\w+)", (PACKAGED / "dvc.yaml").read_text(encoding="utf-8"))
    main_run = [name for name in main_run if name in summaries]
    groups = {"Stages that run by default": {name: summaries[name] for name in main_run}}
    for home in sorted(by_home, key=lambda home: home != "harness"):
        title = "Other stages" if home == "harness" else f"More stages of the {home} study"
        groups[title] = {name: x for name, x in by_home[home].items() if name not in main_run}
    tasks = declared_stages("task").values()
    groups["Tasks of `pragmeter serve`"] = {name: x for home in tasks for name, x in home.items()}
    groups["From plugins"] = _plugins(arguments)

    options: dict[str, list[str]] = {}
    for group, name in sorted(option_files()):
        options.setdefault("+experiment=" if group == "experiment" else f"{group}=", []).append(
            name
        )
    return _HELP.format(
        stages="\n\n".join(f"{title}:\n{_columns(rows)}" for title, rows in groups.items() if rows),
        options=_columns({key: ", ".join(names) for key, names in options.items()}),
    )


def declared_stages(decorator: str = "stage") -> dict[str, dict[str, str]]:
    """For each of our packages, the first line of each stage's or task's docstring, by name."""
    by_home: dict[str, dict[str, str]] = {}
    for module, file in stage_files().items():
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and _is_declared(node, decorator):
                summary = (ast.get_docstring(node) or "").partition("\n")[0]
                by_home.setdefault(module.split(".")[1], {})[node.name] = summary
    return by_home


def _is_declared(function: ast.FunctionDef, decorator: str) -> bool:
    texts = map(ast.unparse, function.decorator_list)
    return any(text.startswith(f"{decorator}(") and "part_of=" not in text for text in texts)


def _plugins(arguments: Sequence[str]) -> dict[str, str]:
    """What plugins add. Loading them is slow, so that is done only where there may be any."""
    params = Path("params.yaml").read_bytes() if Path("params.yaml").is_file() else b""
    is_in_params = re.search(rb"(?m)^plugins:(?! *\[\])", params)
    is_in_arguments = any(argument.startswith("plugins=") for argument in arguments)
    if not (is_in_params or is_in_arguments or metadata.entry_points(group="pragmeter.plugins")):
        return {}
    from pipeline import registry
    from pipeline.harness.command import prepared

    with prepared(arguments):
        added = [entry for entry in registry.entries() if entry.code and entry.kind != "part"]
    return {
        f"{entry.kind} {entry.name}": entry.value.summary if entry.kind == "stage" else ""
        for entry in added
    }


def _columns(rows: dict[str, str]) -> str:
    return "\n".join(
        textwrap.fill(
            f"  {name:<22} {text}", 100, subsequent_indent=" " * 25, break_on_hyphens=False
        )
        for name, text in rows.items()
    )
