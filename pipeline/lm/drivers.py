"""What a back end is: a registered class that opens one kind of model."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

from pipeline import registry
from pipeline.errors import UserError
from pipeline.io.files import digest, digest_path, user_path
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.model import LanguageModel
from pipeline.lm.source import Source
from pipeline.lm.spec import Compute, ModelSpec
from pipeline.lm.thinking import ThinkingModel
from pipeline.lm.threads import on_free_cores

if TYPE_CHECKING:
    from pipeline.lm import Model
    from pipeline.lm.probe import Probe

log = logging.getLogger(__name__)
DriverClass = TypeVar("DriverClass", bound=type)


class Driver:
    """The base of every back end."""

    gives: ClassVar[Literal["text", "probabilities", "weights"]]
    option: ClassVar[str] = ""  # the option of conf/model/ that chooses it
    own_keys: ClassVar[tuple[str, ...]] = ()  # keys of a model that our other back ends refuse

    @classmethod
    def required_keys(cls, spec: ModelSpec) -> list[str]:
        """The keys of the model that must be set."""
        return []

    @classmethod
    def open(cls, spec: ModelSpec, compute: Compute, cache: CallCache) -> "Model":
        """The model, ready to answer. Its weights need not be loaded yet."""
        raise NotImplementedError


class LocalDriver(Driver):
    """A back end that gives next-token logits. Text, search and caching are built on top of it."""

    gives: ClassVar[Literal["text", "probabilities", "weights"]] = "probabilities"
    libraries: ClassVar[tuple[str, ...]] = ()  # the packages that compute its answers

    @classmethod
    def open(cls, spec: ModelSpec, compute: Compute, cache: CallCache) -> LanguageModel:
        """See `Driver.open`."""
        return (ThinkingModel if spec.thinking else LanguageModel)(spec, compute, cache)

    @classmethod
    def locate(cls, spec: ModelSpec, cache: CallCache) -> Source:
        """Check that the model exists, and pin it to one version of its files."""
        raise NotImplementedError

    @classmethod
    def fitted(cls, source: Source, compute: Compute, cache: CallCache) -> Source:
        """The source, in whichever type its weights will really be loaded."""
        return source

    @classmethod
    def uses_gpu(cls, compute: Compute) -> bool:
        """Whether the model would run on a GPU, if there were one."""
        return compute.device != "cpu"

    @classmethod
    def trees_at_once(cls, source: Source, compute: Compute) -> int:
        """How many pruned trees `score_likely` grows together."""
        return 24

    @classmethod
    def beams_at_once(cls, source: Source, compute: Compute) -> int:
        """How many beams may be searched together. One prompt's beams always are."""
        return 1

    @classmethod
    def vocabulary(cls, source: Source) -> Vocabulary:
        """Load the tokenizer alone."""
        raise NotImplementedError

    @classmethod
    def engine(cls, source: Source, compute: Compute, cache: CallCache | None) -> object:
        """What scores, searches and samples over token ids."""
        from pipeline.lm.engine import Engine

        log.info("Loading the weights of %s", source.spec.label)
        threads = nullcontext if compute.threads else on_free_cores
        with threads():
            return Engine(source.backend(compute, cache), compute.pass_tokens, threads)

    @classmethod
    def weights(cls, source: Source, compute: Compute, probe: "Probe") -> Backend:
        """Load the weights, and check them with the probe."""
        raise NotImplementedError

    @classmethod
    def plain_pass(cls, source: Source, compute: Compute) -> PlainPass:
        """Load the weights as their own library does, with nothing merged, packed or kept."""
        raise NotImplementedError


def backend(name: str) -> Callable[[DriverClass], DriverClass]:
    """Register a back end, on a subclass of `TokenBackend` or of `TextBackend`.

    Args:
        name: What chooses it, as in `model=NAME`.

    Example:
        >>> @pragmeter.backend("parrot")
        ... class Parrot(pragmeter.TextBackend):
        ...     def reply(self, messages, max_tokens, temperature, seed):
        ...         return messages[-1]["content"]
    """
    if not isinstance(name, str):
        raise UserError("This decorator takes a name.", 'Write @pragmeter.backend("NAME").')

    def register(driver: DriverClass) -> DriverClass:
        if not (isinstance(driver, type) and issubclass(driver, Driver)):
            raise UserError(
                f"The back end {name} is not a class of back end.",
                "Make it a subclass of pragmeter.TokenBackend or of pragmeter.TextBackend.",
            )
        registry.add("back end", name, driver, driver)
        return driver

    return register


def revision_of_plugin(spec: ModelSpec) -> str:
    """A hash of a plugin's code, its model's keys, and any file or folder that `path` names."""
    path = user_path(spec.path) if spec.path else None
    if path and not path.exists():
        raise UserError(f"There is no file or folder at {path}.", "Check model.path.")
    code = registry.entry("back end", spec.backend).code
    keys = spec.model_dump(mode="json", exclude_defaults=True, exclude={"path"})
    return digest([code, keys, path and digest_path(path)])
