"""From params.yaml and the command line to Hydra, and from Hydra's errors to plain words."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf import OmegaConf

from pipeline.errors import UserError, first_line, suggest
from pipeline.io.files import read_text
from pipeline.lm.spec import ModelSpec
from pipeline.stages.catalog import MAIN, ROLES, STAGES
from pipeline.stages.paths import PACKAGED

PRIMARY = "pragmeter"
GROUPS = {role: f"model@{role}" for role in ROLES} | {"model": "model", "domain": "domain", "prompt": "prompt"}
_PATH_KEY = re.compile(r"out|.*\.(path|dir|name|file|url|adapter)|download\..*")

_HELP = """pragmeter: how pragmatically does a language model communicate?

Usage: pragmeter [-m] [KEY=VALUE ...]

  pragmeter model=smollm2-360m out=runs/360m
  pragmeter model=hf model.name=HUB_ID_OR_FOLDER
  pragmeter stages=[parse,utterances] corpus.path=data/tuna.zip
  pragmeter -m rsa.alpha=0.5,1,2,4

Stages (the first {main} run by default):
{stages}

Options:
$APP_CONFIG_GROUPS
`pragmeter --cfg job` shows every setting. docs/settings.md explains them.
"""


def register_params() -> Path:
    """Make params.yaml the primary config, and return the folder of options. The working directory's win."""
    params = _params()
    choices = {key: params.pop(key) for key in GROUPS}
    for key, choice in choices.items():
        if not isinstance(choice, str):
            folder = f"conf/{GROUPS[key].partition('@')[0]}/"
            raise UserError(f"params.yaml: {key} must be the name of a file in {folder}.", "Put its settings there.")
    stages = "\n".join(f"  {stage.name:<20} {stage.summary}" for stage in STAGES.values())
    silent = [{f"override hydra/{kind}_logging": "none"} for kind in ("job", "hydra")]
    primary = {
        "defaults": ["_self_", *({GROUPS[key]: choice} for key, choice in choices.items()), *silent],
        "stages": [stage.name for stage in MAIN],
        **{role: ModelSpec().model_dump() for role in ROLES},
        "hydra": {
            "run": {"dir": "."},
            "sweep": {"dir": "${out}", "subdir": "."},  # each job names its own folder in there
            "output_subdir": None,
            "searchpath": [f"file://{PACKAGED / 'conf'}"],
            "help": {"app_name": PRIMARY, "template": _HELP.format(main=len(MAIN), stages=stages)},
        },
    }
    ConfigStore.instance().store(PRIMARY, OmegaConf.merge(primary, params), package="_global_")
    for file in Path("conf").rglob("*.yaml"):
        _read_yaml(file)  # Hydra's own message for broken YAML is a traceback
    return Path("conf").absolute() if Path("conf").is_dir() else PACKAGED / "conf"


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """The arguments as Hydra needs them. It takes `-m` only at either end, so that goes first."""
    rest = [argument for argument in arguments if argument not in {"-m", "--multirun"}]
    sweep = len(rest) < len(arguments)
    return ["-m"] * sweep + [_respell(argument, sweep) for argument in rest]


def _respell(argument: str, sweep: bool) -> str:
    """Quote paths, which Hydra's grammar may reject or misread, and spell `judge=` as Hydra needs it."""
    key, equals, value = argument.partition("=")
    if key in ROLES:
        return f"{GROUPS[key]}{equals}{value}"
    if not equals or value[:1] in "'\"" or value == "null":
        return argument
    if key == "compare.runs":
        paths = [value] if Path(value).exists() else value.removeprefix("[").removesuffix("]").split(",")
        return f"{key}=[{','.join(_quoted(path.strip()) for path in paths if path.strip())}]"
    if _PATH_KEY.fullmatch(key):
        swept = sweep and not Path(value).exists()
        return f"{key}={','.join(map(_quoted, value.split(',') if swept else [value]))}"
    return argument


def fixed_keys(arguments: Sequence[str]) -> set[str]:
    """The keys that the command line gives one value, and so does not sweep."""
    overrides = OverridesParser.create().parse_overrides([a for a in arguments if "=" in a and a[0] != "-"])
    return {override.get_key_element() for override in overrides if not override.is_sweep_override()}


def explain(error: Exception) -> str:
    """One clear message for an error of ours, of Hydra's or of the system's."""
    if isinstance(error, OSError) and not isinstance(error, MissingConfigException):
        return f"{error.strerror or error}: {error.filename}" if error.filename else str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).partition("/")
        hint = "\nFor a hub id or a folder, use: model=hf model.name=..." if group == "model" else ""
        return f"There is no {group} named '{option}' in conf/{group}/.\n{suggest(option, error.options)}{hint}"
    if isinstance(error, OverrideParseException):
        return f"Cannot read the argument '{error.override}'.\nWrite KEY=VALUE, or KEY=[A,B] for a list."
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        if unknown[1] == "experiment":
            return "An experiment is added with a plus sign, as in +experiment=thesis."
        specs = {role: ModelSpec().model_dump() for role in ROLES}
        return (
            f"There is no setting named {unknown[1]}.\n{suggest(unknown[1], _keys(_params() | specs | {'stages': 0}))}"
        )
    return str(error).strip()


def _params() -> dict[str, Any]:
    """The packaged params.yaml, so that a key that the user's file lacks has its default, under the user's."""
    params = _read_yaml(PACKAGED / "params.yaml")
    for key, value in (_read_yaml(Path("params.yaml")) if Path("params.yaml").is_file() else {}).items():
        both_sections = isinstance(value, dict) and isinstance(params.get(key), dict)
        params[key] = params[key] | value if both_sections else value
    return params


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        content: Any = OmegaConf.to_container(OmegaConf.create(read_text(path)))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}.", "Check the indentation, colons and quotes.") from error
    except (yaml.YAMLError, AssertionError) as error:
        raise UserError(f"{path} is not YAML: {first_line(error)}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content


def _keys(section: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in section.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def _quoted(text: str) -> str:
    return text if text[:1] in {"'", '"'} or text == "null" else QuotedString(text, Quote.single).with_quotes()
