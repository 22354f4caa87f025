"""The back ends that come with pragmeter. Each imports its library only when it is used."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.errors import UserError, first_line, require_extra
from pipeline.io.files import digest, user_path
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.drivers import Driver, LocalDriver, backend
from pipeline.lm.endpoint import Endpoint
from pipeline.lm.memory import in_a_type_that_fits, trees_that_fit
from pipeline.lm.model import LanguageModel
from pipeline.lm.remote.echo import GIVE_TOKENIZER, Bytes, EchoEngine, EchoModel
from pipeline.lm.remote.engine import ServerEngine
from pipeline.lm.server import ChatServer
from pipeline.lm.source import MODEL_FILES, Source, file_hash, from_hub, locate
from pipeline.lm.spec import Compute, ModelSpec, keys_of

if TYPE_CHECKING:
    from pipeline.lm.probe import Probe

NO_TOKENIZER = "server"  # as `model.tokenizer`, it leaves tokenising to the server
_BEAMS_IN_A_TREES_ROOM = 24  # so many beams hold about as many nodes as one pruned tree


@backend("transformers")
class Transformers(LocalDriver):
    """A model on the hub, or in a folder that `save_pretrained` wrote."""

    gives = "weights"
    option = "hf"
    own_keys = ("adapter", "remote_code", "matmul")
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
    def fitted(cls, source: Source, compute: Compute, cache: CallCache) -> Source:
        return in_a_type_that_fits(source, compute, cache)

    @classmethod
    def trees_at_once(cls, source: Source, compute: Compute) -> int:
        return min(super().trees_at_once(source, compute), trees_that_fit(source, compute))

    @classmethod
    def beams_at_once(cls, source: Source, compute: Compute) -> int:
        return _BEAMS_IN_A_TREES_ROOM * cls.trees_at_once(source, compute)

    @classmethod
    def vocabulary(cls, source: Source) -> Vocabulary:
        from pipeline.lm.hf.vocabulary import HubVocabulary

        remote_code = source.spec.remote_code
        return HubVocabulary(source.location, source.commit, remote_code, source.adapter)

    @classmethod
    def weights(cls, source: Source, compute: Compute, probe: "Probe") -> Backend:
        from pipeline.lm.fused.load import load_fused

        if fused := load_fused(source, compute, probe):
            return fused
        from pipeline.lm.hf.load import load_backend  # which takes seconds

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

    @classmethod
    def trees_at_once(cls, source: Source, compute: Compute) -> int:
        return 8  # llama.cpp holds only 128 branches between passes

    @classmethod
    def beams_at_once(cls, source: Source, compute: Compute) -> int:
        return 120

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        is_on_the_hub = (spec.name or spec.file) and not spec.path
        return ["name", "file"] if is_on_the_hub else ["path"]

    @classmethod
    def locate(cls, spec: ModelSpec, cache: CallCache) -> Source:
        require_extra("llama_cpp", "llama")
        if spec.path is None:
            first, *others = _parts_of(str(spec.file))
            file, commit = from_hub(spec, first)
            for part in others:
                from_hub(spec.model_copy(update={"revision": commit}), part)
            return Source(spec, str(file), f"{commit}/{first}")
        parts = [user_path(part) for part in _parts_of(spec.path)]
        if missing := [part for part in parts if not part.is_file()]:
            fix = "Check model.path." if len(parts) == 1 else "Put all the parts in one folder."
            raise UserError(f"There is no GGUF file at {missing[0]}.", fix)
        hashes = [file_hash(part, cache) for part in parts]
        return Source(spec, str(parts[0].absolute()), digest(hashes))

    @classmethod
    def uses_gpu(cls, compute: Compute) -> bool:
        return compute.gpu_layers != 0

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


def _parts_of(name: str) -> list[str]:
    """All files of a GGUF model. A large one has parts such as NAME-00002-of-00003.gguf."""
    if not (part := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", name)):
        return [name]
    return [f"{part[1]}-{n:05}-of-{part[2]}.gguf" for n in range(1, max(int(part[2]), 1) + 1)]


@backend("api")
class Api(Driver):
    """A model behind an OpenAI-compatible server."""

    gives = "text"
    option = "api"
    own_keys = ("url", "request")

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        return ["url", "name"]

    @classmethod
    def open(cls, spec: ModelSpec, compute: Compute, cache: CallCache) -> ChatServer:
        return ChatServer(spec, compute, cache)


@backend("completions")
class Completions(LocalDriver):
    """A model behind a server that scores text. At most its tokenizer is loaded here."""

    option = "completions"
    own_keys = ("url", "request", "tokenizer", "top_logprobs", "remote_code")

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        return ["url", "name"]

    @classmethod
    def open(cls, spec: ModelSpec, compute: Compute, cache: CallCache) -> LanguageModel:
        Endpoint(spec, compute)  # which refuses a bad address
        compute = compute.model_copy(update={"workers": 0})
        if spec.tokenizer != NO_TOKENIZER:
            return super().open(spec, compute, cache)
        if spec.thinking:
            raise UserError("model.thinking needs the model's chat template.", GIVE_TOKENIZER)
        return EchoModel(spec, compute, cache)

    @classmethod
    def locate(cls, spec: ModelSpec, cache: CallCache) -> Source:
        served = digest([spec.url, spec.name, spec.revision, spec.request, spec.top_logprobs])
        if spec.tokenizer == NO_TOKENIZER:
            return Source(spec, str(spec.url), served)
        try:
            files = locate(_tokenizer_of(spec), cache)
        except UserError as error:
            raise UserError(
                f"A server that scores text needs its model's tokenizer here. {first_line(error)}",
                f"{GIVE_TOKENIZER} Or set it to {NO_TOKENIZER}, which asks the model without its "
                "chat template.",
            ) from error
        return Source(spec, files.location, f"{files.revision}+{served}")

    @classmethod
    def vocabulary(cls, source: Source) -> Vocabulary:
        if source.spec.tokenizer == NO_TOKENIZER:
            return Bytes()
        return replace(source, spec=_tokenizer_of(source.spec)).vocabulary()

    @classmethod
    def engine(cls, source: Source, compute: Compute, cache: CallCache | None) -> object:
        if source.spec.tokenizer == NO_TOKENIZER:
            return EchoEngine(source.spec, compute)
        return ServerEngine(source.spec, compute, source.vocabulary())

    @classmethod
    def plain_pass(cls, source: Source, compute: Compute) -> PlainPass:
        """The model's own files, run here, to check the server against."""
        if source.spec.tokenizer == NO_TOKENIZER:
            raise UserError("A server is checked against its model's own files.", GIVE_TOKENIZER)
        return replace(source, spec=_tokenizer_of(source.spec)).plain_pass(compute)


def _tokenizer_of(spec: ModelSpec) -> ModelSpec:
    """The local model whose tokenizer a server's model has."""
    return ModelSpec(**keys_of(str(spec.tokenizer or spec.name)), remote_code=spec.remote_code)
