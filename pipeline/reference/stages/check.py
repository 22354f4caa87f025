"""The reference study's part of `check`: read the scenes and utterances, and count the work."""

from collections.abc import Iterator, Sequence

from pipeline.errors import Problems, UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.check import Inspection
from pipeline.lm import LanguageModel
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.overview import (
    how_it_was_read,
    warn_of_idle_prior,
    warn_of_unread_descriptions,
    warn_of_unread_words,
)
from pipeline.reference.corpora.own_utterances import read_utterances
from pipeline.reference.ladder import trials as ladder
from pipeline.reference.measures.sensitivity import trials_of
from pipeline.reference.scenes import Corpus, logic_utterances
from pipeline.reference.speaking.games import Game, games_of
from pipeline.reference.speaking.pairs import generate_pairs, pair_domain
from pipeline.reference.stages.shared import CORPUS, PROMPTING


@stage(
    part_of="check",
    validates=[
        *("corpus.path", "utterances.path", *CORPUS, *PROMPTING),
        *("judge", "utterances", "rsa", "sensitivity", "ladder"),
    ],
)
def check_scenes(run: Run[ReferenceStudy]) -> Inspection:
    """Read the scenes and the user's utterances, and see that every prompt fits the model."""
    settings = run.settings
    # An unknown wording has already been reported with the other settings.
    wordings = [name for name in settings.utterances.wordings if name in settings.wordings]
    lines: list[str] = []
    games: list[Game] = []
    own: dict[str, list[str]] = {}
    corpus = None
    with Problems() as problems:
        with problems.noting():
            path = run.data("corpus.path")
            corpus = read_corpus(path, settings.domain, settings.corpus.attributes)
            games = games_of(corpus.scenes, wordings, settings.utterances.orders, settings.seed)
            games = settings.conversations.attach(games, corpus.domain, settings.seed)
            settings.rsa.check_prior(corpus.domain)
            warn_of_idle_prior(corpus, settings.rsa.prior or ())
        with problems.noting():
            own = read_utterances(run.data("utterances.path"), corpus.trials if corpus else None)
        with problems.noting():
            lines += _scenes(run, corpus, games, own) if corpus else []
        with problems.noting():
            if "prompt" in settings.rsa.meanings:
                run.lm("judge")
        if isinstance(lm := run.model(), LanguageModel):
            for game in games:
                if not lm.fits(game.prompt(lm, settings.prompt), game.target.description, 1):
                    problems.add(_too_long(game, lm))
    return Inspection(lines, _as_asked(run, games[0]) if games else "")


def _too_long(game: Game, lm: LanguageModel) -> UserError:
    return UserError(
        f"The prompt of scene '{game.scene.id}' is longer than the {lm.text.vocabulary.limit} "
        f"tokens that {lm.spec.label} takes.",
        "Show fewer objects.",
    )


def _as_asked(run: Run[ReferenceStudy], game: Game) -> str:
    model = run.model()
    if isinstance(model, LanguageModel):
        return game.prompt(model, run.settings.prompt)
    question = game.question(model, run.settings.prompt)
    return "\n".join([*(f"{role}: {text}" for role, text in question.earlier), question.text])


def _scenes(
    run: Run[ReferenceStudy], corpus: Corpus, games: Sequence[Game], own: dict[str, list[str]]
) -> Iterator[str]:
    settings, sources = run.settings, run.settings.utterances.sources
    if not sources and not own:
        raise UserError(
            "utterances.sources is empty, and so is utterances.path.", "Fill one of them."
        )
    yield f"Scenes: {corpus.summary}. Units for intervals: {len({scene.unit for scene in corpus.scenes})}."
    yield from how_it_was_read(corpus)
    warn_of_unread_descriptions(corpus)
    if "rule" in settings.rsa.meanings:
        texts = (text for given in own.values() for text in given)
        warn_of_unread_words(texts, corpus.domain, settings.rsa.rule, "your utterances")
    yield "Work ahead, cached or not:"
    logic = {
        s.id: logic_utterances(s.things, corpus.domain) if "logic" in sources else {}
        for s in corpus.scenes
    }
    scored = sum(len({*logic[game.scene.id], *own.get(game.scene.id, ())}) for game in games)
    yield f"  {len(games):,} games, with {scored:,} utterances to score for the target and for the control"
    if "topk" in sources:
        yield f"  {len(games):,} searches of {sum(settings.utterances.beams.values())} beams, most of a run's time"
    if "prompt" in settings.rsa.meanings:
        asked = sum(
            len(scene.things) * len({*logic[scene.id], *own.get(scene.id, ())})
            for scene in corpus.scenes
        )
        yield f"  {asked:,} questions to the judge, and more for any top-k utterances"
    domain = pair_domain(settings.domain, run.data("corpus.path"), settings.corpus.attributes)
    pairs = generate_pairs(domain, settings.sensitivity.repeats, settings.seed)
    trials = trials_of(pairs, settings.sensitivity, settings.seed)
    scored = sum(domain.count_utterances(len(game.target.features)) for _, _, game in trials)
    yield f"  {len(trials):,} games on {len(pairs)} generated pairs, with {scored:,} utterances to score"
    wordings = settings.conversations.among(settings.sensitivity.wordings)
    if climbed := ladder.trials_of(
        domain, settings.conversations, wordings, settings.ladder, settings.seed
    ):
        yield f"  {len(climbed):,} games on the ladder, with {settings.ladder.samples} free descriptions of each"
