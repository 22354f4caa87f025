"""Build the utterances of every game."""

import logging
from collections.abc import Iterator
from itertools import chain

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.overview import warn_of_unread_words
from pipeline.reference.corpora.own_utterances import read_utterances
from pipeline.reference.scenes import GAME, SOURCES, from_source
from pipeline.reference.speaking.games import games_of
from pipeline.reference.speaking.utterances import build_utterances, search_topk
from pipeline.reference.stages.shared import PROMPTING, VARIANTS, read_scenes, unused_in_games

log = logging.getLogger(__name__)


def _unused(settings: ReferenceStudy) -> Iterator[str]:
    yield from unused_in_games(settings)
    if "topk" not in settings.utterances.sources:
        yield "model"


@stage(
    data="utterances.path",
    settings=[
        *PROMPTING,
        *VARIANTS,
        "encoding",
        "utterances.sources",
        "utterances.beams",
        "utterances.max_tokens",
    ],
    reads=["objects.parquet", "trials.parquet"],
    writes="utterances.parquet",
    unused=_unused,
)
def utterances(run: Run[ReferenceStudy]) -> None:
    """Build logic and top-k utterances, and read your own."""
    settings, options = run.settings, run.settings.utterances
    scenes, domain = read_scenes(run)
    own_utterances = read_utterances(run.data("utterances.path"), run.read("trials.parquet"))
    texts = chain.from_iterable(own_utterances.values())
    warn_of_unread_words(texts, domain, "wide", "your utterances")
    games = games_of(scenes.values(), options.wordings, options.orders, settings.seed)
    games = settings.conversations.attach(games, domain, settings.seed)
    beams = None
    if "topk" in options.sources:
        beams = search_topk(run.lm(), games, settings.prompt, options)
    table, dropped = build_utterances(games, domain, options, beams, own_utterances)
    counts = {
        "games": len(games),
        **{source: len(from_source(table, source)) for source in SOURCES},
        **dropped,
    }
    log.info(
        "%(games)d games have %(logic)d logic, %(topk)d top-k and %(own)d of your own utterances. "
        "Dropped: %(unfinished)d unfinished beams and %(fragments)d fragments.",
        counts,
    )
    if table.empty:
        raise UserError(
            "No game has an utterance.",
            "Add logic to utterances.sources, or give utterances.path. "
            "For top-k, raise utterances.max_tokens.",
        )
    if empty := len(games) - len(table.drop_duplicates(GAME)):
        log.warning("%d games have no utterance, and are left out.", empty)
    run.write("utterances.parquet", table, {"utterances": counts})
