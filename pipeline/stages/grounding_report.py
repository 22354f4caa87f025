"""The grounding study's metrics and report. Each folder in `out` that holds results is a row of its tables."""

from pipeline.errors import UserError
from pipeline.io.files import write, write_json
from pipeline.report import grounding_page
from pipeline.report.grounding_study import FILES, Study
from pipeline.report.layout import for_terminal
from pipeline.report.values import as_json
from pipeline.stages.run import Run


def main(run: Run) -> None:
    found = {part: run.gather(file, same=["cases.path"]) for part, file in FILES.items()}
    if not any(found.values()):
        raise UserError(f"{run.out} holds no grounding results.", "Run the study's stages first, or set out.")
    study, folder = Study(found), run.out / "grounding_report"
    for name, content in grounding_page.render(study).items():
        write(folder / name, content)
    write_json(run.out / "grounding_metrics.json", as_json(study.metrics()))
    print(for_terminal([], grounding_page.statements(study), grounding_page.cautions(study), folder / "report.html"))
