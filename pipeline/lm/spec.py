"""Which model to run, and how to run it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pipeline import registry
from pipeline.record import Record

if TYPE_CHECKING:
    from pipeline.lm.drivers import Driver


class ModelSpec(Record):
    """An option of conf/model/. Everything here can change a result."""

    backend: str = "transformers"  # or llama.cpp, api, completions, or a plugin's
    name: str | None = None  # a hub id, a folder, or the name that a server knows
    revision: str | None = None
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    matmul: Literal["float32", "bfloat16", "int8"] = "float32"  # transformers: on an x86 processor
    chat: bool = True  # use the chat template, where there is one
    adapter: str | None = None  # transformers: the folder of a LoRA adapter
    remote_code: bool = False  # transformers: run the Python files that come with the model
    path: str | None = None  # llama.cpp: a GGUF file
    file: str | None = None  # llama.cpp: a GGUF file in the hub repository `name`
    thinking: bool | None = None  # None is off for a local model, and leaves a chat server alone
    thinking_tokens: PositiveInt = 2048
    answer_tokens: PositiveInt | None = None  # None leaves the length to the stage or the back end
    tokenizer: str | None = None  # completions: a hub id, folder or GGUF file, if `name` is none
    top_logprobs: PositiveInt | None = None  # completions: the longest list of tokens to ask for
    url: str | None = None  # a server's
    request: dict[str, JsonValue] = {}  # a server: more fields for each request
    key_env: str = "OPENAI_API_KEY"  # api: the environment variable that holds the key
    options: dict[str, JsonValue] = {}  # for a plugin's back end

    @model_validator(mode="after")
    def _keys_suit_the_backend(self) -> Self:
        if registry.entry("back end", self.backend).code:  # a plugin may use any key
            return self
        defaults = type(self).model_fields
        for name, driver in registry.values("back end").items():
            if name == self.backend:
                continue
            for key in driver.own_keys:
                is_set = getattr(self, key) and getattr(self, key) != defaults[key].default
                if is_set and key not in self.driver.own_keys:
                    raise ValueError(
                        f"`{key}` is only for the {name} back end. "
                        f"Choose it with the option {driver.option}."
                    )
        if self.options:
            raise ValueError("`options` is only for a plugin's back end.")
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def driver(self) -> "type[Driver]":
        """The class of the model's back end."""
        return registry.get("back end", self.backend)

    def missing(self) -> str | None:
        """The first key that this back end needs and does not have."""
        required = self.driver.required_keys(self)
        return next((key for key in required if not getattr(self, key)), None)

    @property
    def label(self) -> str:
        """A name for reports and metrics, with no absolute path in it."""
        name = self.path or self.file or self.name or self.backend
        if Path(name).is_absolute():
            name = Path(name).name
        if not self.adapter:
            return name
        last_folders = "/".join(Path(self.adapter).parts[-2:]).lstrip("/")
        return f"{name} + {last_folders}"


def keys_of(location: str) -> dict[str, Any]:
    """The keys of a `ModelSpec` for a hub id, a folder or a .gguf file."""
    if location.lower().endswith(".gguf"):
        return {"backend": "llama.cpp", "path": location}
    return {"name": location}


def _a_size(text: str) -> str:
    if not re.fullmatch(r"[\d.]+[KMG]i?B", text):
        raise ValueError(f"'{text}' is no size, such as 20GiB")
    return text


def cores() -> int:
    """How many cores this process may use. Under Slurm, that is the job's and not the node's."""
    from joblib import cpu_count  # which follows the process's affinity and its container

    of_job = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(of_job)) if of_job.isdecimal() else int(cpu_count())


class Compute(Record):
    """Where and how model calls run. Nothing here changes a result beyond rounding error."""

    device: str = "auto"
    threads: PositiveInt | None = None
    pass_tokens: PositiveInt = 384
    device_map: Literal["auto", "balanced", "sequential"] | dict[str, str | int] | None = None
    max_memory: dict[str, Annotated[str, AfterValidator(_a_size)]] | None = None
    gpu_layers: int = Field(default=0, ge=-1)
    workers: NonNegativeInt = 0
    ray_address: str | None = None
    concurrency: PositiveInt = 4
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 5


@dataclass(frozen=True)
class Question:
    """A message to answer in text. Questions that differ only in `seed` are separate samples."""

    text: str
    seed: int = 0
    images: tuple[Path, ...] = ()
    # The role and content of each turn before `text`, including any system message.
    earlier: tuple[tuple[str, str], ...] = ()
    prefill: str = ""  # how the answer begins
