"""Using only the cores that other processes leave free.

The threads of a pass wait for each other after every product. If one of them shares its core with
another process, all of them wait for its turn, and a pass takes many times longer than on one.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from pipeline.lm.spec import cores

_SHORTEST_LOOK = 0.5  # seconds; the system counts the use of a core in hundredths


class _Reading(NamedTuple):
    clock: float
    cores: int  # on which this process may run
    by_others: float  # the seconds that other processes have had on those cores


def _read() -> _Reading:
    times = psutil.cpu_times(percpu=True)
    allowed = getattr(psutil.Process(), "cpu_affinity", lambda: range(len(times)))()
    ours = [times[core] for core in allowed if core < len(times)] or times
    busy = sum(core.user + getattr(core, "nice", 0) + core.system for core in ours)
    return _Reading(time.monotonic(), len(ours), busy - time.process_time())


class FreeCores:
    """Counts the cores that were free since it last looked."""

    def __init__(self) -> None:
        self._last = _read()
        self._free = self._last.cores

    def __call__(self) -> int:
        if time.monotonic() - self._last.clock >= _SHORTEST_LOOK:
            last, self._last = self._last, _read()
            taken = (self._last.by_others - last.by_others) / (self._last.clock - last.clock)
            self._free = max(1, min(round(self._last.cores - max(taken, 0)), cores()))
        return self._free


_free_cores = FreeCores()


@contextmanager
def on_free_cores() -> Iterator[None]:
    """Give torch no more threads than there are free cores."""
    import torch

    before, free = torch.get_num_threads(), _free_cores()
    if free >= before:
        yield
        return
    torch.set_num_threads(free)
    try:
        yield
    finally:
        torch.set_num_threads(before)
