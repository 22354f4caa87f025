"""Pair every speaker with every listener, and label their games."""

from pipeline.stages.perspective import check_eyes, in_split, labelled, players_of, read_scenes
from pipeline.stages.run import Run


def check(run: Run) -> None:
    check_eyes(run, run.settings.play.speakers, run.settings.play.listeners)


def main(run: Run) -> None:
    play = run.settings.play
    scenes = read_scenes(run, play.placements)
    players = players_of(run, scenes, [*play.speakers, *play.listeners])
    games = labelled(run, players.play(in_split(run, scenes, play.split), play.speakers), scenes)
    notes = {"people": players.people.counts, "max_tokens": play.max_tokens if "model" in play.speakers else None}
    run.write("perspective_games.parquet", games, notes)
