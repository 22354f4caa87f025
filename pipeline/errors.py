"""The one kind of error that users are meant to see."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

RENAME = "Give yours another name. In a notebook, restart the kernel to forget an older definition."


class UserError(ValueError):
    """Bad input or a bad setting. The command prints it without a traceback."""

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(f"{problem}\n{fix}" if fix else problem)


class Problems(UserError):
    """Gathers errors, so that the user sees them all at once.

    If there are any at the end of its `with` block, they are raised together.
    """

    SHOWN = 100

    def __init__(self) -> None:
        self.found: dict[str, None] = {}

    def add(self, error: UserError) -> None:
        """Keep an error, unless one with the same text is already kept."""
        if isinstance(error, Problems):
            self.found |= error.found
        else:
            self.found[str(error)] = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Keep the error that ends a block, and go on after it."""
        try:
            yield
        except UserError as error:
            self.add(error)

    def __enter__(self) -> "Problems":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, UserError):
            self.add(error)
        if self.found and (error is None or isinstance(error, UserError)):
            raise self from error

    def __repr__(self) -> str:
        return f"Problems({str(self)!r})"

    def __str__(self) -> str:
        if len(self.found) == 1:
            return next(iter(self.found))
        texts = list(self.found)
        lines = [f"{len(texts)} problems."]
        lines += ["- " + text.replace("\n", "\n  ") for text in texts[: self.SHOWN]]
        if len(texts) > self.SHOWN:
            lines.append(f"And {len(texts) - self.SHOWN} more.")
        return "\n".join(lines)


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for a mistyped name: the nearest known one, or else all of them."""
    names = sorted(known)
    if nearest := get_close_matches(word, names, n=1, cutoff=0.7):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}."


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def require_extra(module: str, extra: str) -> None:
    """Stop, with the command that installs it, if an optional dependency is missing."""
    if find_spec(module) is None:
        raise UserError(
            f"This needs the package {module}, which is not installed.",
            f'Run: {sys.executable} -m pip install "pragmeter[{extra}]"',
        )
