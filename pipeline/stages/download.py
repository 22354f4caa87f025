"""Fetch the public corpora that are missing from data/."""

from functools import partial
from pathlib import Path

from pipeline.errors import UserError
from pipeline.flowers import humans
from pipeline.grounding import meetup
from pipeline.io.download import fetch_commit, fetch_zip
from pipeline.stages.run import Run


def main(run: Run) -> None:
    where = run.settings.download
    meetup_paths = [meetup.CASES, meetup.DIALOGUES, meetup.ROOMS, meetup.QUADRUPLES, meetup.ACTS]
    failures = []
    for key, target, fetch in [
        ("corpus.path", Path("data/tuna.zip"), partial(fetch_zip, where.tuna)),
        ("cases.path", Path("data/meetup"), partial(fetch_commit, where.meetup, where.meetup_commit, meetup_paths)),
        (
            "flowers.path",
            Path("data/flowers"),
            partial(fetch_commit, where.flowers, where.flowers_commit, humans.FILES),
        ),
    ]:
        try:
            if not target.exists():
                fetch(target)
            print(f"{target} is ready. Use it with {key}={target}")
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
