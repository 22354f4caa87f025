"""Stage `download`. Each study adds a part, which returns the corpus to fetch."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    """A public corpus.

    Attributes:
        key: The setting that takes it.
        target: Where it goes.
        fetch: What fetches it there.
        required: Whether a failure to fetch it fails the stage, or is only a warning.
    """

    key: str
    target: Path
    fetch: Callable[[Path], object]
    required: bool = True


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
            if corpus.required:
                failures.append(str(error))
            else:
                log.warning("%s", error)
    if failures:
        raise UserError("\n".join(failures))
