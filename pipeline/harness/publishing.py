"""Writing the report and the metrics of a study that has a report of its own."""

from types import ModuleType
from typing import Any

from pipeline.harness.run import Run
from pipeline.io.files import write, write_json
from pipeline.report.values import as_metrics


def publish(run: Run[Any], name: str, page: ModuleType, study: Any) -> None:
    """Write NAME_report/ and NAME_metrics.json, and show the findings.

    Args:
        run: The report's stage.
        name: The study's name.
        page: A module with the functions `render`, `statements` and `cautions`.
        study: What those functions take. It has the method `metrics`.
    """
    from pipeline.report.layout import for_terminal

    folder, cautions = f"{name}_report", [". ".join(pair) for pair in run.not_by_people.items()]
    cautions += [*page.cautions(study), *run.model_cautions]
    for file, content in page.render(study, cautions).items():
        write(run.out / folder / file, content)
    write_json(run.out / f"{name}_metrics.json", as_metrics(study.metrics()))
    report = run.folder / folder / "report.html"
    run.show(for_terminal([], page.statements(study), cautions, report))
