"""Stage `generate`. Each study adds a part, which writes that study's generated data."""

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings


@stage()
def generate(run: Run[Settings]) -> None:
    """Write generated data. With seed=0 and out=data, it is the default data."""
    for part in run.stage.parts:
        run.call(part)
