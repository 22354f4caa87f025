"""Finding a model's files and naming their exact content, without loading them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, cast

from pipeline.errors import UserError, first_line, require_extra
from pipeline.io.files import digest, digest_path, user_path
from pipeline.lm.adapter import ADAPTER_FILES, settings_of, text_files
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.spec import Compute, ModelSpec

if TYPE_CHECKING:
    from pipeline.lm.drivers import LocalDriver

MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".tiktoken", ".py"}
_REMEMBER_HASH_ABOVE = 64 * 2**20


@dataclass(frozen=True)
class Source:
    """A model pinned to one version of its files."""

    spec: ModelSpec
    location: str  # a hub id or an absolute path
    # The hub's commit, or a hash of the local files. With an adapter, "+" and its hash follow.
    revision: str
    adapter: str | None = None  # an absolute path

    @property
    def commit(self) -> str | None:
        """The revision to ask the hub for."""
        return None if Path(self.location).is_absolute() else self.revision.partition("+")[0]

    @property
    def libraries(self) -> str:
        """The installed versions of what computes this model's answers."""
        names = list(self.driver.libraries)
        if self.adapter:
            names.append("peft")
        versions = [f"{name} {_version(name)}" for name in names]
        return ", ".join(versions) or f"the {self.spec.backend} back end"

    @property
    def driver(self) -> "type[LocalDriver]":
        """The back end that loads this model."""
        return cast("type[LocalDriver]", self.spec.driver)

    def vocabulary(self) -> Vocabulary:
        """Load the tokenizer alone."""
        return _vocabulary(self)

    def backend(self, compute: Compute, cache: CallCache | None = None) -> Backend:
        """Load the weights, and check them unless `cache` knows that this model has passed."""
        from pipeline.lm.probe import Probe

        identity = [self.revision, self.spec.dtype, self.spec.remote_code, self.libraries]
        identity += [compute.device, compute.gpu_layers]
        probe = Probe(self.spec.label, self.vocabulary(), identity, cache or CallCache(None))
        return self.driver.weights(self, compute, probe)

    def plain_pass(self, compute: Compute) -> PlainPass:
        """Load the weights as their own library does, with nothing merged, packed or kept."""
        return self.driver.plain_pass(self, compute)


def file_states(spec: ModelSpec) -> list[tuple[Path, int, int]]:
    """The size and time of change of each local file of a model and its adapter.

    A hub model's files are pinned to a commit, so they need no watching.
    """
    places = [user_path(place) for place in (spec.name, spec.path, spec.adapter) if place]
    in_folders = [
        file for place in places for file in sorted(place.glob("*")) if file.suffix in MODEL_FILES
    ]
    files = [file for file in places + in_folders if file.is_file()]
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def locate(spec: ModelSpec, cache: CallCache) -> Source:
    """Check that the model and any adapter exist, and pin them to one version of their files."""
    source = cast("type[LocalDriver]", spec.driver).locate(spec, cache)
    if not spec.adapter:
        return source
    require_extra("peft", "train")
    folder = user_path(spec.adapter)
    _check_adapter(folder)
    files = [folder / name for name in ADAPTER_FILES] + text_files(folder)
    content = digest([file_hash(file, cache) for file in files])
    return replace(source, revision=f"{source.revision}+{content}", adapter=str(folder.absolute()))


def _check_adapter(folder: Path) -> None:
    """Refuse a folder that holds no adapter, or an adapter that does more than change weights."""
    if missing := [name for name in ADAPTER_FILES if not (folder / name).is_file()]:
        raise UserError(
            f"There is no adapter at {folder}: {missing[0]} was not found there.",
            "Give the adapter's folder that a training stage wrote, "
            "or a folder that peft saved with safetensors.",
        )
    settings = settings_of(str(folder))
    if (
        settings.get("num_virtual_tokens")
        or settings.get("alora_invocation_tokens")
        or "xlora_depth" in settings
    ):
        raise UserError(
            f"The adapter {folder} adds tokens to its input or depends on it, "
            "which the scorer does not do.",
            "Use an adapter that only changes weights, as LoRA does.",
        )


def from_hub(spec: ModelSpec, file: str) -> tuple[Path, str]:
    """One file of a model on the hub, and the commit that it comes from."""
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(str(spec.name), file, revision=spec.revision))
    except Exception as error:  # the client raises many unrelated types
        raise UserError(
            f"The model {spec.name} is not a folder here, "
            f"and the hub did not give its {file}: {first_line(error)}",
            "Check the name and the network. "
            "For a gated model, accept its licence and run: hf auth login",
        ) from error
    snapshot = path.parents[len(Path(file).parts) - 1]  # the hub names this folder by the commit
    return path, snapshot.name


@lru_cache(4)  # a source names its files' content, and the jobs of a sweep share it
def _vocabulary(source: Source) -> Vocabulary:
    return source.driver.vocabulary(source)


@lru_cache
def _version(package: str) -> str:
    return metadata.version(package)


def file_hash(file: Path, cache: CallCache) -> str:
    """A file's hash. A large file's hash is remembered until the file is touched in any way."""
    stat = file.stat()
    if stat.st_size < _REMEMBER_HASH_ABOVE:
        return digest_path(file)
    state = [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    key = digest(["file", str(file.resolve()), *state])
    known = cache.get([key])
    if not known:
        known = {key: digest_path(file)}
        cache.put(known)
    return str(known[key])
