"""Answering requests from the cache, and computing the rest with progress shown and saved."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from pipeline.io.files import digest
from pipeline.lm.cache import CallCache

log = logging.getLogger(__name__)

# When a change in this package changes any answer, raise this number and extend `migration.py`.
SCORER_VERSION = 2
UNRECORDED = "versions that were not recorded"

Batch = Iterable[tuple[int, Any]]  # answers, each with the index of its request


class Calls:
    """One model's view of the cache."""

    def __init__(self, cache: CallCache, identity: object) -> None:
        self.cache = cache
        # The fingerprint also names checkpoints, so it stays the same when the scorer changes.
        self.fingerprint = digest([1, identity])
        self.computed = self.reused = 0
        # How many answers came from each set of library versions.
        self.made_by: Counter[str] = Counter()

    def answer(
        self,
        kind: str,
        requests: Sequence[object],
        compute: Callable[[list[int]], Iterable[Batch]],
        serves: Callable[[int, Any], bool] = lambda index, answer: True,
    ) -> list[Any]:
        """An answer to each request, from the cache if it is there.

        Args:
            kind: The kind of call, such as "score". It is part of each key.
            requests: The requests, as JSON values.
            compute: Is given the index of each distinct request that the cache lacks, and yields
                the answers in batches. Each batch is saved as it comes.
            serves: Whether the cached answer to a request will do. If not, it is computed again.
        """
        keys = [self._key(kind, request) for request in requests]
        distinct = {key: index for index, key in enumerate(keys)}
        known = self._recall(kind, {key: requests[index] for key, index in distinct.items()})
        known = {key: answer for key, answer in known.items() if serves(distinct[key], answer)}
        self.reused += len(known)
        if todo := [index for key, index in distinct.items() if key not in known]:
            with progress(kind, len(distinct), done=len(known)) as bar:
                for batch in compute(todo):
                    answers = {keys[index]: answer for index, answer in batch}
                    self._keep(answers)
                    self._count_made(len(answers))
                    known.update(answers)
                    self.computed += len(answers)
                    bar.update(len(answers))
        return [known[key] for key in keys]

    def offer(self, kind: str, answers: Mapping[Any, Any]) -> None:
        """Keep answers that came with other work, by their requests, unless the cache has them."""
        by_key = {self._key(kind, request): answer for request, answer in answers.items()}
        known = self.cache.get(list(by_key))
        self._keep({key: answer for key, answer in by_key.items() if key not in known})

    def _key(self, kind: str, request: object) -> str:
        return digest([self.fingerprint, kind, request])

    def _recall(self, kind: str, requests: Mapping[str, object]) -> dict[str, Any]:
        return self.cache.get(list(requests))

    def _keep(self, answers: Mapping[str, Any]) -> None:
        self.cache.put(answers)

    def _count_made(self, answers: int) -> None:
        """Note in `made_by` that some answers were computed."""


class ScorerCalls(Calls):
    """The calls of a local model. Each answer is stored with the library versions that made it.

    Args:
        cache: Where answers are kept.
        identity: Names the model's weights, as a JSON value.
        libraries: The installed versions.
        still_right: Given a kind and a request, says whether the answer of the scorer's first
            version still holds.
        unchanged: Whether the model's files are still those that `identity` names.
    """

    def __init__(
        self,
        cache: CallCache,
        identity: object,
        libraries: str,
        still_right: Callable[[str, Any], bool],
        unchanged: Callable[[], bool],
    ) -> None:
        super().__init__(cache, identity)
        self._libraries, self._still_right, self.unchanged = libraries, still_right, unchanged

    def _key(self, kind: str, request: object) -> str:
        return digest([SCORER_VERSION, self.fingerprint, kind, request])

    def _recall(self, kind: str, requests: Mapping[str, object]) -> dict[str, Any]:
        entries = self.cache.get(list(requests))
        missing = {key: request for key, request in requests.items() if key not in entries}
        entries |= self._migrate(kind, missing)
        makers = Counter(libraries for _, libraries in entries.values())
        for libraries in sorted(makers.keys() - self.made_by.keys() - {self._libraries}):
            log.info(
                "Some cached answers were made with %s. Installed now: %s.",
                libraries,
                self._libraries,
            )
        self.made_by += makers
        return {key: answer for key, (answer, _) in entries.items()}

    def _count_made(self, answers: int) -> None:
        self.made_by[self._libraries] += answers

    def _keep(self, answers: Mapping[str, Any]) -> None:
        if self.cache.path and not self.unchanged():
            # Either version of the files may have given these answers.
            log.warning(
                "The model's files have changed since it was opened, "
                "so its answers are no longer cached."
            )
            self.cache = CallCache(None)
        self.cache.put({key: [answer, self._libraries] for key, answer in answers.items()})

    def _migrate(self, kind: str, requests: Mapping[str, object]) -> dict[str, Any]:
        """Copy the first version's answers that are still right, and leave the originals."""
        if self.cache.path is None or not requests:
            return {}
        # The first version's keys are those of the base class.
        new_key_of = {Calls._key(self, kind, request): key for key, request in requests.items()}
        old_answers = self.cache.get(list(new_key_of))
        entries = {}
        for old_key, answer in old_answers.items():
            key = new_key_of[old_key]
            if self._still_right(kind, requests[key]):
                entries[key] = [answer, UNRECORDED]
        if outdated := len(old_answers) - len(entries):
            log.info(
                "%d cached answers of an earlier release may differ now, and are computed again.",
                outdated,
            )
        if entries:
            self.cache.put(entries)
        return entries


def progress(name: str, total: int, items: Iterable[Any] | None = None, done: int = 0) -> tqdm:
    """A bar for long work, over `items` if they are given. In a log, it is drawn less often."""
    seconds_between_draws = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, name, total, initial=done, delay=1, mininterval=seconds_between_draws)
