"""The flowers study's metrics and report, from `out` and every folder in it that holds results."""

from pipeline.errors import UserError
from pipeline.io.files import write, write_json
from pipeline.report import flowers_page
from pipeline.report.flowers_study import Study
from pipeline.report.layout import for_terminal
from pipeline.report.values import as_json
from pipeline.stages.catalog import SHAPE
from pipeline.stages.run import Run


def main(run: Run) -> None:
    found = (
        run.gather("flowers_humans.parquet", same=[]),
        run.gather("flowers_train.parquet", same=[*SHAPE, "agents"]),
        run.gather("flowers_llm.parquet", same=[*SHAPE, "players"]),
    )
    if not any(found):
        raise UserError(f"{run.out} holds no results of the flowers game.", "Run the study's stages first, or set out.")
    study, folder = Study(run.settings.flowers, run.settings.players.max_tokens, *found), run.out / "flowers_report"
    for name, content in flowers_page.render(study).items():
        write(folder / name, content)
    write_json(run.out / "flowers_metrics.json", as_json(study.metrics()))
    print(for_terminal([], flowers_page.statements(study), flowers_page.cautions(study), folder / "report.html"))
