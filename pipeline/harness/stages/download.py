"""Stage `download`. Each study adds a part, which returns the corpus to fetch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings


@dataclass(frozen=True)
class Download:
    """A public corpus: the setting that takes it, where it goes, and what fetches it there."""

    key: str
    target: Path
    fetch: Callable[[Path], object]


@stage()
def download(run: Run[Settings]) -> None:
    """Fetch the public corpora into data/."""
    failures = []
    for part in run.stage.parts:
        corpus: Download = run.call(part)
        try:
            if not corpus.target.exists():
                corpus.fetch(corpus.target)
            run.show(f"{corpus.target} is ready. Use it with {corpus.key}={corpus.target}")
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
