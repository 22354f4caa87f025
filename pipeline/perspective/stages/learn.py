"""Train the speaker on one round of its listener's choices, and have it play before and after."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.lm import Model
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.stages.shared import (
    GAMES,
    SCENE_FILES,
    check_eyes,
    in_split,
    labelled,
    players_of,
    read_scenes,
    unused_models,
)
from pipeline.train.plan import check_target

log = logging.getLogger(__name__)

ADAPTER = "speaker_adapter"  # the folder of the trained adapter
ROLE = "speaker_model"  # the setting that names the model to train


def _check(run: Run[PerspectiveStudy]) -> None:
    check_target(run.settings.speaker_model, run.folder / ADAPTER)
    check_eyes(run, ["model"], [*run.settings.play.listeners, run.settings.learning.listener])


def _unused(settings: PerspectiveStudy) -> Iterator[str]:
    listeners = [*settings.play.listeners, settings.learning.listener]
    return unused_models(settings, ["model"], listeners)


@stage(
    data="people.path",
    settings=[*GAMES, "learning"],
    reads=SCENE_FILES["random"],
    writes=[ADAPTER, "perspective_learning.parquet"],
    needs={ROLE: "weights"},
    unused=_unused,
    check=_check,
)
def perspective_learn(run: Run[PerspectiveStudy]) -> None:
    """Train the speaker on its listener's choices."""
    from pipeline.perspective.training.learning import collect, train

    play, learning = run.settings.play, run.settings.learning
    adapter = run.out / ADAPTER
    scenes = read_scenes(run, ["random"])
    tested = in_split(run, scenes, play.split)
    if play.split == "train":
        log.warning(
            "play.split is train, so the speaker is tested on the scenes that it learns from."
        )
    players = players_of(run, scenes, [*play.listeners, learning.listener, learning.speaker])
    examples, counts = collect(players, in_split(run, scenes, "train"), learning)
    log.info(
        "Of %(answers)d answers, %(successes)d are right and %(unreadable)d unreadable.", counts
    )
    before = labelled(run, players.play(tested, ["model"]), scenes)
    run.free_models()

    notes = counts | train(run.lm(ROLE), players, examples, learning, run.job(), adapter)

    def trained_model(role: str) -> Model:
        return run.adapted(adapter, ROLE) if role == ROLE else run.model(role)

    after = replace(players, model=trained_model).play(tested, ["model"])
    tables = [before.assign(trained=False)]
    if len(after):
        tables.append(labelled(run, after, scenes).assign(trained=True))
    games = _without_partly_heard(pd.concat(tables))
    notes |= {
        "objective": learning.objective,
        "feedback": players.name(learning.listener, "listener"),
        "split": play.split,
        "adapter": run.adapted(adapter, ROLE).source.revision,
    }
    run.write("perspective_learning.parquet", games, {"training": notes, **players.people.tests})
    log.info("Use the adapter with speaker_model.adapter=%s", run.folder / ADAPTER)


def _without_partly_heard(games: pd.DataFrame) -> pd.DataFrame:
    """Drop people's games with the trained speaker, if they cover fewer layouts than before.

    In that case, people have heard just the descriptions that training left alone.
    """
    by_people = games["listener"] == "people"
    layouts = games[by_people].groupby("trained")["layout"].nunique()
    if layouts.get(True, 0) >= layouts.get(False, 0):
        return games
    log.warning(
        "People have not heard all of the trained speaker. "
        "Make pages with its adapter, and then run this again."
    )
    return games[~(games["trained"] & by_people)]
