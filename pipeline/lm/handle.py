"""What an open model holds: its files, its cache, its tokeniser, and where its weights run."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib import metadata
from typing import Any

from pipeline.lm.backend import Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.calls import Batch, ScorerCalls
from pipeline.lm.migration import FirstVersion
from pipeline.lm.prompting import Prompter
from pipeline.lm.remembered import RememberedVocabulary
from pipeline.lm.replies import Tally
from pipeline.lm.runner import Cluster, Local
from pipeline.lm.source import file_states, locate
from pipeline.lm.spec import Compute, ModelSpec
from pipeline.lm.text import Tokeniser

log = logging.getLogger(__name__)


class ModelHandle(Prompter):
    """Loads the weights only for work that the cache lacks. `LanguageModel` adds the calls."""

    def __init__(self, spec: ModelSpec, compute: Compute, cache: CallCache) -> None:
        files = file_states(spec)  # noted before the files are hashed
        source = locate(spec, cache)
        self.source = source.driver.fitted(source, compute, cache)
        self.spec, self.compute = self.source.spec, compute
        self._runner = (
            Cluster(self.source, compute) if compute.workers else Local(self.source, compute, cache)
        )
        identity = [spec.backend, self.source.revision, self.spec.dtype]
        if spec.remote_code:
            identity.append("own code")
        if spec.matmul != "float32":
            identity.append(spec.matmul)
        self._remembered: RememberedVocabulary | None = None
        self._caution, self.tally = "", Tally(self.spec)
        # Nothing here refers back to `self`, so that dropping a model frees its weights at once.
        self.calls = ScorerCalls(
            cache,
            identity,
            self.source.libraries,
            still_right=FirstVersion(self.source).still_right,
            unchanged=lambda: file_states(spec) == files,
        )

    def describe(self) -> dict[str, Any]:
        """What a run records of its model. The device is where the latest cached work was done."""
        key = self.calls.fingerprint
        cautions = {"cautions": self.cautions} if self.cautions else {}
        matmul = {} if self.spec.matmul == "float32" else {"matmul": self.spec.matmul}
        return (
            cautions
            | matmul
            | {
                "name": self.spec.label,
                "backend": self.spec.backend,
                "revision": self.source.revision,
                "dtype": self.spec.dtype
                if self.spec.backend == "transformers"
                else "as in the file",
                "device": self.calls.cache.get([key]).get(key),
            }
        )

    def map(self, method: str, jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Run jobs wherever the weights are, and yield each job's number with its result.

        Args:
            method: What to call, such as `engine.score`.
            jobs: The arguments of each call.
        """
        yield from self._runner.map(method, jobs)
        # Note where the work was done, for `describe`.
        owner = method.partition(".")[0]
        [(_, device)] = self._runner.map(f"{owner}.device", [()])
        self.calls.cache.put({self.calls.fingerprint: device})
        if owner == "engine":
            [(_, caution)] = self._runner.map("engine.caution", [()])
            if caution and caution != self._caution:
                log.info("%s", caution)
                self._caution = caution
                self.calls.cache.put({f"{self.calls.fingerprint} caution": caution})

    @property
    def cautions(self) -> list[str]:
        """What a report should say of how the model ran, now or when its answers were cached."""
        key = f"{self.calls.fingerprint} caution"
        caution = self._caution or self.calls.cache.get([key]).get(key)
        return ([caution] if caution else []) + self.tally.cautions()

    def abilities(self) -> str:
        """What a probe shows that a server can do. Nothing needs saying of a local model."""
        if not self.spec.url:
            return ""
        [(_, abilities)] = self._runner.map("engine.abilities", [()])
        return str(abilities)

    def close(self) -> None:
        """Free the weights. They load again if they are needed."""
        self._runner.close()
        self._save_vocabulary()

    @cached_property
    def text(self) -> Tokeniser:
        """The model's way from text to tokens. It loads no tokenizer for what the cache holds."""
        if self.calls.cache.path is None:
            return self._tokeniser
        identity = [self.calls.fingerprint, self.source.libraries, metadata.version("transformers")]
        self._remembered = RememberedVocabulary(
            self.source.vocabulary, identity, self.calls.cache, self.calls.unchanged
        )
        return self._tokeniser_of(self._remembered)

    @cached_property
    def _tokeniser(self) -> Tokeniser:
        """As `text`, for requests that are being computed, whose tokens are not worth caching."""
        return self._tokeniser_of(self.source.vocabulary())

    def _tokeniser_of(self, vocabulary: Vocabulary) -> Tokeniser:
        return Tokeniser(vocabulary, self.spec.chat, bool(self.spec.thinking))

    def _answer(
        self, kind: str, requests: Sequence[object], compute: Callable[[list[int]], Iterator[Batch]]
    ) -> list[Any]:
        """As `Calls.answer`. What it took to write the requests' prompts is stored first."""
        self._save_vocabulary()
        return self.calls.answer(kind, requests, compute)

    def _save_vocabulary(self) -> None:
        if self._remembered:
            self._remembered.save()
