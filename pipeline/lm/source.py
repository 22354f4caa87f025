"""Finding a model's files and naming their exact content, without loading them."""

from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import UserError, first_line, require_extra
from pipeline.io.files import digest, digest_path, user_path
from pipeline.lm.backend import Backend, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.spec import Compute, ModelSpec

_MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".tiktoken", ".py"}
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
_REMEMBER_HASH_ABOVE = 64 * 2**20


@dataclass(frozen=True)
class Source:
    """A model pinned to one version of its files."""

    spec: ModelSpec
    location: str  # a hub id or an absolute path
    revision: str  # the hub's commit, or a hash of local files; then + and the adapter's hash, if it has one
    adapter: str | None = None  # an absolute path

    @property
    def commit(self) -> str | None:
        """The revision to ask the hub for."""
        return None if Path(self.location).is_absolute() else self.revision.partition("+")[0]

    def vocabulary(self) -> Vocabulary:
        """Load the tokenizer alone."""
        if self.spec.backend == "llama.cpp":
            from pipeline.lm.llama.vocabulary import LlamaVocabulary

            return LlamaVocabulary(self.location)
        from pipeline.lm.hf.vocabulary import HubVocabulary

        return HubVocabulary(self.location, self.commit, self.spec.remote_code)

    def backend(self, compute: Compute) -> Backend:
        """Load the weights."""
        if self.spec.backend == "llama.cpp":
            from pipeline.lm.llama.backend import LlamaBackend

            return LlamaBackend(self.location, compute)
        from pipeline.lm.hf.load import load_backend

        return load_backend(self, compute)


def locate(spec: ModelSpec, cache: CallCache) -> Source:
    """Check that the model exists, and pin it."""
    source = _locate_weights(spec, cache)
    if not spec.adapter:
        return source
    require_extra("peft", "train")
    folder = user_path(spec.adapter)
    if missing := [name for name in ADAPTER_FILES if not (folder / name).is_file()]:
        raise UserError(
            f"There is no adapter at {folder}: {missing[0]} was not found there.",
            "Give the adapter's folder that a training stage wrote, or a folder that peft saved with safetensors.",
        )
    content = digest([_hash(folder / name, cache) for name in ADAPTER_FILES])
    return replace(source, revision=f"{source.revision}+{content}", adapter=str(folder.absolute()))


def _locate_weights(spec: ModelSpec, cache: CallCache) -> Source:
    if spec.backend == "llama.cpp":
        require_extra("llama_cpp", "llama")
        if spec.path is None:
            file, commit = _from_hub(spec, str(spec.file))
            return Source(spec, str(file), f"{commit}/{spec.file}")
        file = user_path(spec.path)
        if not file.is_file():
            raise UserError(f"There is no GGUF file at {file}.", "Check model.path.")
        # A large model comes in parts, named NAME-00001-of-00003.gguf and so on.
        stem, split, _ = file.name.partition("-00001-of-")
        parts = sorted(f for f in file.parent.iterdir() if f.name.startswith(f"{stem}-0")) if split else [file]
        return Source(spec, str(file.absolute()), digest([_hash(part, cache) for part in parts]))

    folder = user_path(str(spec.name))
    if (folder / "config.json").is_file():
        files = {file.name: _hash(file, cache) for file in folder.iterdir() if file.suffix in _MODEL_FILES}
        return Source(spec, str(folder.absolute()), digest(files))
    if folder.exists() or folder.is_absolute() or str(spec.name).startswith("."):
        raise UserError(
            f"There is no model at {folder}: no config.json was found there.",
            "Give the folder that save_pretrained wrote, or a hub id. For a GGUF file, use model=gguf.",
        )
    return Source(spec, str(spec.name), _from_hub(spec, "config.json")[1])


def _from_hub(spec: ModelSpec, file: str) -> tuple[Path, str]:
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(str(spec.name), file, revision=spec.revision))
    except Exception as error:  # the client raises many unrelated types
        raise UserError(
            f"The model {spec.name} is not a folder here, and the hub did not give its {file}: {first_line(error)}",
            "Check the name and the network. For a gated model, accept its licence and run: hf auth login",
        ) from error
    return path, path.parents[len(Path(file).parts) - 1].name


def _hash(file: Path, cache: CallCache) -> str:
    """A file's hash. That of a large file is remembered until the file is touched in any way."""
    stat = file.stat()
    if stat.st_size < _REMEMBER_HASH_ABOVE:
        return digest_path(file)
    key = digest(["file", str(file.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    if not (known := cache.get([key])):
        known = {key: digest_path(file)}
        cache.put(known)
    return str(known[key])
