"""Answering requests from the cache, and computing the rest with progress shown and saved."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tqdm import tqdm

from pipeline.io.files import digest
from pipeline.lm.cache import CallCache

SCORER_VERSION = 1  # raise it when a change in this package changes any answer

Batch = Iterable[tuple[int, Any]]  # answers, each with the index of its request


class Calls:
    """One model's view of the cache."""

    def __init__(self, cache: CallCache, identity: object) -> None:
        self.cache = cache
        self.fingerprint = digest([SCORER_VERSION, identity])
        self.computed = self.reused = 0

    def answer(
        self, kind: str, requests: Sequence[object], compute: Callable[[list[int]], Iterable[Batch]]
    ) -> list[Any]:
        """An answer to each request. `compute` gets the indices of those that are new, each once."""
        keys = [digest([self.fingerprint, kind, request]) for request in requests]
        distinct = {key: index for index, key in enumerate(keys)}
        known = self.cache.get(list(distinct))
        self.reused += len(known)
        if todo := [index for key, index in distinct.items() if key not in known]:
            interval = 0.2 if sys.stderr.isatty() else 10
            with tqdm(desc=kind, total=len(distinct), initial=len(known), delay=1, mininterval=interval) as bar:
                for batch in compute(todo):
                    answers = {keys[index]: answer for index, answer in batch}
                    self.cache.put(answers)
                    known.update(answers)
                    self.computed += len(answers)
                    bar.update(len(answers))
        return [known[key] for key in keys]
