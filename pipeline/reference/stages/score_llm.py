"""Score every game's utterances with the language model."""

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.speaking.games import games_of, score_utterances
from pipeline.reference.speaking.sums import add_sums
from pipeline.reference.stages.shared import PROMPTING, VARIANTS, read_scenes, unused_in_games


@stage(
    settings=[*PROMPTING, *VARIANTS],
    reads=["objects.parquet", "utterances.parquet"],
    writes="llm_scores.parquet",
    unused=unused_in_games,
)
def score_llm(run: Run[ReferenceStudy]) -> None:
    """Score the utterances with the language model."""
    settings = run.settings
    scenes, domain = read_scenes(run)
    games = games_of(
        scenes.values(), settings.utterances.wordings, settings.utterances.orders, settings.seed
    )
    games = settings.conversations.attach(games, domain, settings.seed)
    scores = score_utterances(run.lm(), run.read("utterances.parquet"), games, settings.prompt)
    run.write("llm_scores.parquet", add_sums(run.lm(), scores, games, settings.prompt, domain))
