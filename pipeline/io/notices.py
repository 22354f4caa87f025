"""What the readers tell a user about their files. Within one job, each thing is said once."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

_levels_by_text: ContextVar[dict[str, int]] = ContextVar("notices")


@contextmanager
def each_once() -> Iterator[None]:
    """Within this block no notice is repeated, however many stages read the same file."""
    token = _levels_by_text.set(dict(_levels_by_text.get({})))
    try:
        yield
    finally:
        _levels_by_text.reset(token)


@contextmanager
def only_errors_from(library: str) -> Iterator[None]:
    """Within this block, the logger of another library gives no warnings."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def note(text: str) -> None:
    """Say how something was read."""
    _give(logging.INFO, text)


def warn(text: str) -> None:
    """Say that something may have been read in another way than the user meant."""
    _give(logging.WARNING, text)


def warn_of_first(texts: Sequence[str], most: int = 3) -> None:
    """Give the first few of many warnings of one kind, and count the rest."""
    for text in texts[: most - 1]:
        warn(text)
    if len(texts) >= most:
        unshown = len(texts) - most
        more = f" There are {unshown:,} more like it." if unshown else ""
        warn(texts[most - 1] + more)


def count_warnings() -> int:
    """How many warnings have been given within `each_once`."""
    return list(_levels_by_text.get({}).values()).count(logging.WARNING)


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few distinct names in quotes, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(f"'{name!s:.60}'" for name in distinct[:most]) + more


def _give(level: int, text: str) -> None:
    given = _levels_by_text.get({})
    if text not in given:
        given[text] = level
        log.log(level, text)
