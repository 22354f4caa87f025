"""The perspective study's metrics and report, from `out` and every folder in it that holds results."""

from pipeline.errors import UserError
from pipeline.perspective.scenes import from_table
from pipeline.report import perspective_page
from pipeline.report.perspective_study import Study
from pipeline.stages.catalog import SCENE_FILES, SCENES
from pipeline.stages.run import Run
from pipeline.stages.study import publish

FILES = ("perspective_games.parquet", "perspective_adversary.parquet", "perspective_learning.parquet")


def main(run: Run) -> None:
    games, adversaries, learning = (run.gather(file, same=SCENES) for file in FILES)
    if not (games or adversaries or learning):
        raise UserError(f"{run.out} holds no results of the perspective study.", "Run its stages first, or set out.")
    file = SCENE_FILES["random"][0]
    study = Study(games, adversaries, learning, from_table(run.read(file)) if run.has(file) else [], run.out)
    publish(run, "perspective", perspective_page, study)
