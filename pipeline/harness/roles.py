"""The models that a stage calls, what it needs of them, and their files."""

from pathlib import Path
from typing import get_args

from pipeline.errors import UserError
from pipeline.harness import catalog
from pipeline.harness.declarations import Need, Stage
from pipeline.harness.settings import Settings, roles
from pipeline.io.files import is_litter, user_path
from pipeline.lm import ModelSpec

_NOT_OF_A_MODEL = {".log", ".out", ".md", ".parquet", ".html"}


def used_by(stage: Stage, settings: Settings) -> list[str]:
    """The keys of the models that a stage calls, under the present settings."""
    in_use = stage.settings_in_use(settings)
    return [role for role in roles() if role in in_use]


def check_backend(spec: ModelSpec, role: str, need: Need, stage: str) -> None:
    """Stop if the back end of a role cannot give what the stage needs."""
    if need == "weights" and spec.thinking:
        problem = f"Stage {stage} works inside the {role}, and has no place for its reasoning."
        raise UserError(problem, f"Set {role}.thinking=null.")
    if need == "weights" and spec.matmul != "float32":
        problem = f"Stage {stage} works inside the {role}, which {role}.matmul does not allow."
        raise UserError(problem, f"Set {role}.matmul=float32.")
    if get_args(Need).index(spec.driver.gives) >= get_args(Need).index(need):
        return
    if need == "weights":
        raise UserError(
            f"Stage {stage} works inside the {role}, which the {spec.backend} back end "
            "does not allow.",
            f"Choose a transformers model, as with {role}=hf {role}.name=HUB_ID_OR_FOLDER.",
        )
    kind = "a chat server" if spec.backend == "api" else f"on the {spec.backend} back end"
    raise UserError(
        f"Stage {stage} needs probabilities, and the {role} is {kind}, which gives text.",
        f"{catalog.for_text_models()} If the server scores text, as vLLM and llama.cpp do, "
        f"use {role}=completions.",
    )


def local_files(spec: ModelSpec) -> list[Path]:
    """The files of a model and its adapter that could change. A hub model's files are pinned."""
    if spec.backend == "api":
        return []
    places = [user_path(place) for place in (spec.name, spec.path, spec.adapter) if place]
    files = [file for place in places for file in (place.iterdir() if place.is_dir() else [place])]
    return [
        file
        for file in files
        if file.is_file() and file.suffix not in _NOT_OF_A_MODEL and not is_litter(file.name)
    ]
