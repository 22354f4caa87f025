"""Have the model describe the targets that people described."""

import logging

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.lm import LanguageModel
from pipeline.reference import ReferenceStudy
from pipeline.reference.production import model
from pipeline.reference.speaking.games import games_of
from pipeline.reference.stages.shared import PROMPTING, VARIANTS, read_experiments, unused_in_games

log = logging.getLogger(__name__)


@stage(
    settings=[*PROMPTING, *VARIANTS, "describe", "responses.conditions"],
    reads=["objects.parquet", "trials.parquet"],
    may_read="responses.parquet",
    writes="descriptions.parquet",
    needs="text",
    unused=unused_in_games,
)
def describe(run: Run[ReferenceStudy]) -> None:
    """Have the model describe the targets that people described."""
    settings, options = run.settings, run.settings.utterances
    experiments = read_experiments(run, settings.responses.conditions)
    scenes, domain = experiments[0].scenes, experiments[0].domain
    chosen = model.chosen_games(experiments, settings.describe.scenes, settings.seed)
    games = games_of(scenes.values(), options.wordings, options.orders, settings.seed)
    games = [game for game in games if (game.scene.id, game.target.id) in chosen]
    games = settings.conversations.attach(games, domain, settings.seed)
    log.info("The model plays %d games. To play fewer, set describe.scenes.", len(games))
    speaker = run.model()
    if isinstance(speaker, LanguageModel):
        table = model.score(speaker, games, settings.prompt, domain)
    else:
        samples = settings.describe.samples
        table = model.sample(speaker, games, settings.prompt, domain, samples, settings.seed)
    run.write("descriptions.parquet", table, {"describe": {"games": len(games)}})
