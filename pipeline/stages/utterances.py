"""Build the utterances of every game."""

import logging

from pipeline.errors import UserError
from pipeline.reference.games import games_of
from pipeline.reference.scenes import from_source, from_table
from pipeline.reference.utterances import build_utterances, search_topk
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    settings, own = run.settings, run.settings.utterances
    scenes = from_table(run.read("objects.parquet"), settings.domain)
    games = games_of(scenes.values(), own.wordings, own.orders, settings.seed)
    beams = search_topk(run.lm(), games, settings.prompt, own) if "topk" in own.sources else None
    table, dropped = build_utterances(games, settings.domain, own, beams)
    counts = {
        "games": len(games),
        **{source: len(from_source(table, source)) for source in ("logic", "topk")},
        **dropped,
    }
    log.info(
        "%(games)d games have %(logic)d logic and %(topk)d top-k utterances. "
        "Dropped: %(unfinished)d unfinished beams and %(fragments)d fragments.",
        counts,
    )
    if table.empty:
        raise UserError(
            "No beam became an utterance.", "Raise utterances.max_tokens, or add logic to utterances.sources."
        )
    run.write("utterances.parquet", table, {"utterances": counts})
