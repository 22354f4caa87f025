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
            with progress(kind, len(distinct), done=len(known)) as bar:
                for batch in compute(todo):
                    answers = {keys[index]: answer for index, answer in batch}
                    self.cache.put(answers)
                    known.update(answers)
                    self.computed += len(answers)
                    bar.update(len(answers))
        return [known[key] for key in keys]


def progress(name: str, total: int, items: Iterable[Any] | None = None, done: int = 0) -> tqdm:
    """A bar for long work, over `items` if they are given. In a log, it is drawn less often."""
    return tqdm(items, name, total, initial=done, delay=1, mininterval=0.2 if sys.stderr.isatty() else 10)
