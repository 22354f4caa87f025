"""Running stages and opening models from Python, as the command would."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from pipeline.errors import UserError, first_line
from pipeline.harness import composing, configs, yaml_files
from pipeline.harness.job import run_job
from pipeline.harness.paths import option_files
from pipeline.harness.plugins import load_installed, loaded
from pipeline.harness.results import Result
from pipeline.harness.settings import roles
from pipeline.io import notices
from pipeline.io.files import user_path
from pipeline.io.text import assuming
from pipeline.lm import Compute, LanguageModel, ModelSpec, keys_of, open_model

PathLike = str | os.PathLike[str]


def run(
    stages: str | Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    plugins: PathLike | Iterable[PathLike] | None = None,
) -> Result:
    """Run stages, as the command does, and return their results.

    The working directory's params.yaml and conf/ apply, if it has them. Bad input raises
    `UserError`, which is a ValueError. Messages go to the logger named `pipeline`.

    Args:
        stages: The stages to run. By default, they are those of `dvc repro`.
        settings: Values by their keys, such as {"rsa.alpha": 2}. A model may be a preset, a hub
            id, a folder or a .gguf file. The key `experiment` takes a file of conf/experiment/.
        out: The output folder. By default, it is the setting `out`.
        plugins: Python files that add studies, stages, speakers, measures or back ends. They
            are loaded for this run only.

    Example:
        >>> settings = {"corpus.path": "data/examples/animals.csv"}
        >>> result = pragmeter.run(["parse"], settings, out="runs/animals")
        >>> result.table("objects")["object"].iloc[0]
        'a large, black, striped cat'
    """
    if not isinstance(settings, Mapping | None):
        problem = f"settings is {settings!r:.80}."
        raise UserError(problem, 'Give a dict, such as {"rsa.alpha": 2}.')
    named = {"stages": stages, "out": out, "plugins": plugins}
    given = {**(settings or {}), **{key: x for key, x in named.items() if x is not None}}
    values = {str(key).lstrip("+"): _plain(key, value) for key, value in given.items()}
    shown: list[str] = []
    encoding = str(values.get("encoding") or configs.declared_encoding() or "")
    with notices.each_once(), assuming(encoding):
        files = values["plugins"] if "plugins" in values else configs.declared_plugins()
        with loaded(configs.as_list(files)), _callers_state_kept():
            config = _composed(values)
            with loaded(configs.plugins_in(config)), assuming(str(config.get("encoding") or "")):
                folder = run_job(config, show=shown.append)
            return Result(folder.absolute(), "\n".join(shown).strip("\n"))


def load_model(
    name: PathLike,
    *,
    cache: PathLike | None = None,
    device: str = "auto",
    dtype: str | None = None,
    adapter: PathLike | None = None,
) -> LanguageModel:
    """Open a language model. Its weights load at the first call that the cache cannot answer.

    Args:
        name: A preset of conf/model/, a hub id, a folder, or a .gguf file. It may also be
            a back end of your own, once you have imported its file or run its cell.
        cache: The folder in which to keep the model's answers. By default, none are kept.
        device: `auto`, or a torch device such as `cpu` or `cuda`.
        dtype: `float32`, `bfloat16` or `float16`. By default it is the preset's, or `float32`.
        adapter: The folder of a LoRA adapter.

    Example:
        >>> lm = pragmeter.load_model("smollm2-135m")
        >>> prompt = lm.prompt("What colour is grass? Reply with one word.")
        >>> green, blue = lm.score([(prompt, "Green"), (prompt, "Blue")])
        >>> green.logprob > blue.logprob
        True
    """
    load_installed()
    name = os.fspath(name)
    keys = keys_of(name)
    if _is_preset(name):
        file = option_files().get(("model", name))
        keys = yaml_files.read(file) if file else configs.plugin_models()[name]
    given = {"dtype": dtype, "adapter": adapter and os.fspath(adapter)}
    try:
        spec = ModelSpec.model_validate(keys | {key: x for key, x in given.items() if x})
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "its settings"
        raise UserError(f"Cannot open {name}, because of {key}: {problem['msg']}") from error
    folder = None if cache is None else Path(cache)
    return cast(LanguageModel, open_model(spec, Compute(device=device), folder))


@contextmanager
def _callers_state_kept() -> Iterator[None]:
    """A notebook's style of figures, and its settings of torch, neither matter nor change."""
    from matplotlib import rc_context, rc_file_defaults

    with rc_context(), ExitStack() as afterwards:
        rc_file_defaults()
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            afterwards.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def _composed(values: dict[str, Any]) -> DictConfig:
    """Hydra chooses the files of conf/. All other values are then set without being parsed."""
    group_keys, choices, plain = composing.group_keys(), [], {}
    for key, value in values.items():
        if key == "experiment":
            choices.append(f"+experiment={composing.quoted(str(value))}")
        elif key in group_keys and isinstance(value, str):
            if key in roles() and not _is_preset(value) and _is_a_location(value):
                plain[key] = keys_of(value)
                value = ModelSpec(**keys_of(value)).driver.option
            choices.append(f"{group_keys[key]}={composing.quoted(value)}")
        else:
            plain[key] = value
    config = composing.compose(choices)
    for key in sorted(plain, key=lambda key: key.count(".")):
        try:
            OmegaConf.update(config, key, _uninterpolated(plain[key]), force_add=True)
        except (OmegaConfBaseException, ValueError, TypeError) as error:
            raise UserError(f"Cannot set {key}: {first_line(error)}") from error
    return config


def _is_preset(name: str) -> bool:
    """A model's folder wins over a preset of the same name."""
    is_known = ("model", name) in option_files() or name in configs.plugin_models()
    return is_known and not (user_path(name) / "config.json").is_file()


def _is_a_location(name: str) -> bool:
    """Whether a model's name is a path or a hub id, and so no mistyped preset."""
    return "/" in name or name.lower().endswith(".gguf") or user_path(name).exists()


def _plain(key: str, value: Any) -> Any:
    """A value as YAML would hold it: paths become text, and tuples and arrays become lists."""

    def converted(other: Any) -> Any:
        if hasattr(other, "tolist"):
            return other.tolist()
        return os.fspath(other) if isinstance(other, os.PathLike) else list(other)

    try:
        return to_jsonable_python(value, fallback=converted)
    except (TypeError, ValueError) as error:
        fix = "Give a number, text, a path, a list or a dict."
        raise UserError(f"Setting {key} is {value!r:.80}.", fix) from error


def _uninterpolated(value: Any) -> Any:
    """A value whose text stays text, even where it has OmegaConf's `${`."""
    if isinstance(value, dict):
        return {key: _uninterpolated(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_uninterpolated(item) for item in value]
    return value.replace("${", "\\${") if isinstance(value, str) else value
