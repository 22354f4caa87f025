"""The back ends that come with pragmeter. Each imports its library only when it is used."""

from typing import TYPE_CHECKING

from pipeline.errors import UserError, require_extra
from pipeline.io.files import digest, user_path
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.drivers import Driver, LocalDriver, backend
from pipeline.lm.server import ChatServer
from pipeline.lm.source import MODEL_FILES, Source, file_hash, from_hub
from pipeline.lm.spec import Compute, ModelSpec

if TYPE_CHECKING:
    from pipeline.lm.probe import Probe


@backend("transformers")
class Transformers(LocalDriver):
    """A model on the hub, or in a folder that `save_pretrained` wrote."""

    gives = "weights"
    option = "hf"
    own_keys = ("adapter", "remote_code")
    libraries = ("transformers", "torch")

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        return ["name"]

    @classmethod
    def locate(cls, spec: ModelSpec, cache: CallCache) -> Source:
        folder = user_path(str(spec.name))
        if (folder / "config.json").is_file():
            files = [file for file in folder.iterdir() if file.suffix in MODEL_FILES]
            hashes = {file.name: file_hash(file, cache) for file in files}
            return Source(spec, str(folder.absolute()), digest(hashes))
        if folder.exists() or folder.is_absolute() or str(spec.name).startswith("."):
            raise UserError(
                f"There is no model at {folder}: no config.json was found there.",
                "Give the folder that save_pretrained wrote, or a hub id. "
                "For a GGUF file, use model=gguf.",
            )
        _, commit = from_hub(spec, "config.json")
        return Source(spec, str(spec.name), commit)

    @classmethod
    def vocabulary(cls, source: Source) -> Vocabulary:
        from pipeline.lm.hf.vocabulary import HubVocabulary

        remote_code = source.spec.remote_code
        return HubVocabulary(source.location, source.commit, remote_code, source.adapter)

    @classmethod
    def weights(cls, source: Source, compute: Compute, probe: "Probe") -> Backend:
        from pipeline.lm.hf.load import load_backend

        return load_backend(source, compute, probe)

    @classmethod
    def plain_pass(cls, source: Source, compute: Compute) -> PlainPass:
        from pipeline.lm.hf.load import load_weights
        from pipeline.lm.hf.plain import HubPlainPass

        return HubPlainPass(load_weights(source, compute), source.vocabulary())


@backend("llama.cpp")
class LlamaCpp(LocalDriver):
    """A GGUF file, here or on the hub."""

    option = "gguf"
    own_keys = ("path", "file")
    libraries = ("llama-cpp-python",)
    trees_at_once = 8  # llama.cpp holds only 128 branches between passes

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        is_on_the_hub = (spec.name or spec.file) and not spec.path
        return ["name", "file"] if is_on_the_hub else ["path"]

    @classmethod
    def locate(cls, spec: ModelSpec, cache: CallCache) -> Source:
        require_extra("llama_cpp", "llama")
        if spec.path is None:
            file, commit = from_hub(spec, str(spec.file))
            return Source(spec, str(file), f"{commit}/{spec.file}")
        file = user_path(spec.path)
        if not file.is_file():
            raise UserError(f"There is no GGUF file at {file}.", "Check model.path.")
        # A large model comes in parts, named NAME-00001-of-00003.gguf and so on.
        stem, is_split, _ = file.name.partition("-00001-of-")
        parts = [file]
        if is_split:
            parts = sorted(x for x in file.parent.iterdir() if x.name.startswith(f"{stem}-0"))
        hashes = [file_hash(part, cache) for part in parts]
        return Source(spec, str(file.absolute()), digest(hashes))

    @classmethod
    def vocabulary(cls, source: Source) -> Vocabulary:
        from pipeline.lm.llama.vocabulary import LlamaVocabulary

        return LlamaVocabulary(source.location)

    @classmethod
    def weights(cls, source: Source, compute: Compute, probe: "Probe") -> Backend:
        from pipeline.lm.llama.backend import load_gguf

        return load_gguf(source.location, compute, probe)

    @classmethod
    def plain_pass(cls, source: Source, compute: Compute) -> PlainPass:
        from pipeline.lm.llama.backend import LlamaBackend
        from pipeline.lm.llama.vocabulary import LlamaVocabulary

        return LlamaBackend(source.location, compute, LlamaVocabulary(source.location)).plain


@backend("api")
class Api(Driver):
    """A model behind an OpenAI-compatible server."""

    gives = "text"
    option = "api"
    own_keys = ("url",)

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        return ["url", "name"]

    @classmethod
    def open(cls, spec: ModelSpec, compute: Compute, cache: CallCache) -> ChatServer:
        return ChatServer(spec, compute, cache)
