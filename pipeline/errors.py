"""The one kind of error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class UserError(ValueError):
    """Bad input or a bad setting. The command prints it without a traceback."""

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(f"{problem}\n{fix}" if fix else problem)


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for a mistyped name: the nearest known one, or else all of them."""
    names = sorted(known)
    if nearest := get_close_matches(word, names, n=1, cutoff=0.7):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}."


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def require_extra(module: str, extra: str) -> None:
    """Stop, with the command that installs it, if an optional dependency is missing."""
    if find_spec(module) is None:
        raise UserError(
            f"This needs the package {module}, which is not installed.",
            f"In the pragmeter checkout, run: pip install -c constraints.txt -e '.[{extra}]'",
        )
