"""Train the speaker on one round of its listener's choices, and have it play before and after."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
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

ADAPTER, ROLE = "speaker_adapter", "speaker_model"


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

    play, learning, adapter = run.settings.play, run.settings.learning, run.out / ADAPTER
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
    trained = replace(
        players, model=lambda role: run.adapted(adapter, ROLE) if role == ROLE else run.model(role)
    )
    after = trained.play(tested, ["model"])
    games = pd.concat(
        [
            before.assign(trained=False),
            labelled(run, after, scenes).assign(trained=True) if len(after) else None,
        ]
    )
    heard = games[games["listener"] == "people"].groupby("trained")["layout"].nunique()
    if heard.get(True, 0) < heard.get(
        False, 0
    ):  # they have heard just the descriptions that training left alone
        games = games[~(games["trained"] & (games["listener"] == "people"))]
        log.warning(
            "People have not heard all of the trained speaker. Make pages with its adapter, and then run this again."
        )
    notes |= {
        "objective": learning.objective,
        "feedback": players.name(learning.listener, "listener"),
    }
    notes |= {"split": play.split, "adapter": run.adapted(adapter, ROLE).source.revision}
    run.write("perspective_learning.parquet", games, {"training": notes})
    log.info("Use the adapter with speaker_model.adapter=%s", run.folder / ADAPTER)
