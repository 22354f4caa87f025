"""Stage `scorecard`. Each study adds a part, which counts its work before any of it is done."""

import logging
from collections.abc import Sequence

from pipeline.harness import catalog
from pipeline.harness.declarations import SCORECARD, stage
from pipeline.harness.run import Run
from pipeline.harness.settings import Settings
from pipeline.io.files import write, write_json
from pipeline.report.scorecard import Measured, Row, Task
from pipeline.report.values import as_metrics

log = logging.getLogger(__name__)

TRIALS = "scorecard.parquet"
PAGE = "scorecard_report/report.html"


@stage(
    settings="model", needs="text", writes=[TRIALS, "scorecard_metrics.json", "scorecard_report"]
)
def scorecard(run: Run[Settings]) -> None:
    """Test speaking, listening and more, and write one page on the model."""
    from pipeline.report.scorecard import page
    from pipeline.report.scorecard.card import Card

    plan = _plan(run)
    log.info("%s", _in_words(plan))
    measured: list[Measured] = []
    for step in plan:
        if isinstance(step, Task):
            log.info("Measuring %s.", step.name)
        measured += step.measure() if isinstance(step, Task) else [(step, [])]
    card = Card.of(run.settings.model.label, measured)
    run.write(TRIALS, card.trials, legend=card.legend)
    write_json(run.out / "scorecard_metrics.json", as_metrics(card.metrics()))
    for name, content in page.render(card, run.model_cautions).items():
        write(run.out / "scorecard_report" / name, content)
    run.show(page.for_terminal(card, run.model_cautions, run.folder / PAGE))


@stage(validates="model", needs="text")
def scorecard_plan(run: Run[Settings]) -> None:
    """Say how many calls the scorecard would make, and make none."""
    run.show(_in_words(_plan(run)))


def _plan(run: Run[Settings]) -> list[Task | Row]:
    """The work to do, and the rows that cannot be measured. All input is read here."""
    return [step for part in catalog.stages()[SCORECARD].parts for step in run.call(part)]


def _in_words(plan: Sequence[Task | Row]) -> str:
    calls = sum(step.calls for step in plan if isinstance(step, Task))
    lines = [f"The scorecard makes up to {calls:,} calls to the model, cached or not:"]
    for step in plan:
        outlook = f"{step.calls:,}" if isinstance(step, Task) else f"none. {step.missing}"
        lines.append(f"  {step.name}: {outlook}")
    lines.append("For fewer, lower scorecard.items. An interrupted run goes on from the cache.")
    return "\n".join(lines)
