"""Score every game's utterances with the language model."""

from pipeline.reference.games import games_of, score_utterances
from pipeline.stages.run import Run
from pipeline.stages.scenes import read_scenes


def main(run: Run) -> None:
    settings = run.settings
    scenes, _ = read_scenes(run)
    games = games_of(scenes.values(), settings.utterances.wordings, settings.utterances.orders, settings.seed)
    run.write("llm_scores.parquet", score_utterances(run.lm(), run.read("utterances.parquet"), games, settings.prompt))
