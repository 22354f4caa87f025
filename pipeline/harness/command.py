"""From the command line to Hydra, which runs one job or a sweep."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unicodedata import normalize

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from pipeline.errors import UserError, require_extra
from pipeline.harness import catalog, composing, configs, plugins
from pipeline.harness.composing import quoted
from pipeline.harness.job import run_job
from pipeline.io import notices
from pipeline.io.files import digest
from pipeline.io.text import assuming

# The keys whose values are paths or free text, which are taken as they are typed
_TEXT_KEY = re.compile(
    r"out|.*\.(path|dir|name|file|url|adapter)|download\..*"
    r"|serve\.(host|consent|instructions|debrief|question|code|return_url)"
)
_LISTS_OF_PATHS = ("compare.runs", "plugins")


def run(arguments: Sequence[str]) -> None:
    """Compose the configuration, and run the stages once for each job."""
    was_set = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises its errors, for us to word
    try:
        if "hydra/launcher=slurm" in arguments:
            require_extra("submitit", "slurm")
        with prepared(arguments):
            sys.argv[1:] = for_hydra(arguments)
            _launch()
    finally:
        if not was_set:
            del os.environ["HYDRA_FULL_ERROR"]


@contextmanager
def prepared(arguments: Sequence[str]) -> Iterator[None]:
    """Show messages, and apply the two settings that are needed before the others can be read."""
    encoding, plugin_files = _last_value("encoding", arguments), _last_value("plugins", arguments)
    # A name that is no encoding is reported with the other settings.
    encoding = encoding or configs.declared_encoding()
    with _showing_messages(), notices.each_once(), assuming(encoding):
        files = configs.declared_plugins() if plugin_files is None else _paths(plugin_files)
        with plugins.loaded([file.strip("'\"") for file in files]):
            yield


def _launch() -> None:
    failed: list[UserError] | None = None if "-m" in sys.argv else []
    with composing.registered():
        fixed_keys = _fixed_keys(sys.argv[1:])
        # All configs are in Hydra's store. Hydra also searches one package, and would take any
        # folder in it for a group of options, so it is given a package that has no folders.
        launcher = hydra.main("stages", composing.PRIMARY, version_base="1.3")
        launcher(lambda config: _job(config, fixed_keys, failed))()
    if failed:
        raise failed[0]


def _job(config: DictConfig, fixed_keys: set[str], failed: list[UserError] | None) -> None:
    """Run one job, perhaps in another process.

    Hydra names a job that raises. That helps only in a sweep, so a lone job's error goes to
    `failed` instead.
    """
    is_sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    encoding, files = str(config.get("encoding") or ""), configs.plugins_in(config)
    try:
        with _showing_messages(), notices.each_once(), assuming(encoding), plugins.loaded(files):
            run_job(config, _job_folder(fixed_keys) if is_sweep else "")
    except UserError as error:
        if failed is None:
            raise
        failed.append(error)


def _job_folder(fixed_keys: set[str]) -> str:
    """The swept values, such as `rsa.alpha=2`, with a hash where they do not make a safe name."""
    overrides = HydraConfig.get().overrides.task
    swept = ",".join(x for x in overrides if x.partition("=")[0] not in fixed_keys)
    as_typed = swept.replace("model@", "")
    safe = re.sub(r"[^\w.,=@+-]+", "_", as_typed)
    if safe == as_typed and len(safe) <= 100:
        return safe or "job"
    return f"{safe[-90:]}-{digest(swept)[:8]}"


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


@contextmanager
def _showing_messages() -> Iterator[None]:
    log, handler = logging.getLogger("pipeline"), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    handlers, propagate, level = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.handlers, log.propagate = handlers, propagate
        log.setLevel(level)


def _last_value(key: str, arguments: Sequence[str]) -> str | None:
    given = [x.partition("=")[2].strip("'\"") for x in arguments if x.startswith(f"{key}=")]
    return given[-1] if given else None


def _paths(value: str) -> list[str]:
    """One path, or several with commas between them and perhaps brackets around them."""
    if value and Path(value).exists():
        return [value]
    paths = value.removeprefix("[").removesuffix("]").split(",")
    return [path.strip() for path in paths if path.strip()]


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """The arguments as Hydra needs them. It takes `-m` only at either end, so that goes first."""
    rest = [argument for argument in arguments if argument not in {"-m", "--multirun"}]
    is_sweep = len(rest) < len(arguments)
    group_keys = composing.group_keys()
    respelt = [_respell(argument, is_sweep, group_keys) for argument in rest]
    return ["-m", *respelt] if is_sweep else respelt


def _respell(argument: str, is_sweep: bool, group_keys: dict[str, str]) -> str:
    """Quote paths, which Hydra's grammar may misread, and spell a model's key as Hydra needs it."""
    key, equals, value = argument.partition("=")
    if key in group_keys:
        return normalize("NFC", f"{group_keys[key]}{equals}{value}")
    if not equals or value[:1] in "'\"" or value == "null":
        return argument
    if key in _LISTS_OF_PATHS:
        return f"{key}=[{','.join(map(quoted, _paths(value)))}]"
    if _TEXT_KEY.fullmatch(key) or any(key in stage.data for stage in catalog.stages().values()):
        is_swept = is_sweep and not Path(value).exists()
        return f"{key}={','.join(map(quoted, value.split(',') if is_swept else [value]))}"
    return normalize("NFC", argument)  # as the cells of a table are


def _fixed_keys(arguments: Sequence[str]) -> set[str]:
    """The keys that the command line gives one value, and so does not sweep."""
    given = [argument for argument in arguments if "=" in argument and argument[0] != "-"]
    overrides = OverridesParser.create().parse_overrides(given)
    return {x.get_key_element() for x in overrides if not x.is_sweep_override()}
