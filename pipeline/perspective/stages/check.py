"""The perspective study's part of `check`."""

from pipeline.errors import Problems
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.playing.people import read_answers
from pipeline.perspective.stages.scenes import own_rooms


@stage(part_of="check", validates=["rooms.path", "people.path"])
def check_rooms(run: Run[PerspectiveStudy]) -> None:
    """Read the user's rooms and people's answers."""
    with Problems() as problems:
        with problems.noting():
            own_rooms(run)
        read_answers(run.data("people.path"), [])
