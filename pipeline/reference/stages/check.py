"""The reference study's part of `check`: read the scenes and utterances, and count the work."""

from collections.abc import Iterator, Sequence
from itertools import chain

from pipeline.errors import Problems, UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.check import Inspection
from pipeline.lm import LanguageModel
from pipeline.lm.remote.cost import Work
from pipeline.lm.thinking import THOUGHT
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.overview import (
    how_it_was_read,
    warn_of_idle_prior,
    warn_of_unread_descriptions,
    warn_of_unread_words,
)
from pipeline.reference.corpora.own_utterances import read_utterances
from pipeline.reference.ladder import trials as ladder
from pipeline.reference.measures.sensitivity import trials_of
from pipeline.reference.production import answers
from pipeline.reference.scenes import Corpus, logic_utterances
from pipeline.reference.speaking.games import Game, games_of
from pipeline.reference.speaking.pairs import generate_pairs
from pipeline.reference.stages.shared import (
    CORPUS,
    CORPUS_DATA,
    PROMPTING,
    corpus_and_answers,
    domain_of_pairs,
)


@stage(
    part_of="check",
    validates=[
        *(*CORPUS_DATA, "utterances.path", *CORPUS, *PROMPTING),
        *("judge", "responses.conditions", "utterances", "rsa", "sensitivity", "ladder"),
    ],
)
def check_scenes(run: Run[ReferenceStudy]) -> Inspection:
    """Read the scenes and the user's utterances, and see that every prompt fits the model."""
    settings = run.settings
    # An unknown wording has already been reported with the other settings.
    wordings = [name for name in settings.utterances.wordings if name in settings.wordings]
    lines: list[str] = []
    games: list[Game] = []
    own_utterances: dict[str, list[str]] = {}
    corpus = None
    with Problems() as problems:
        with problems.noting():
            corpus, responses = corpus_and_answers(run)
            lines += [f"People: {answers.in_words(responses)}"] if len(responses) else []
            games = games_of(corpus.scenes, wordings, settings.utterances.orders, settings.seed)
            games = settings.conversations.attach(games, corpus.domain, settings.seed)
            settings.rsa.check_prior(corpus.domain)
            warn_of_idle_prior(corpus, settings.rsa.prior or ())
        with problems.noting():
            trials = corpus.trials if corpus else None
            own_utterances = read_utterances(run.data("utterances.path"), trials)
        with problems.noting():
            if corpus:
                lines += _overview(run, corpus, own_utterances)
                lines.append("Work ahead, cached or not:")
                work = Work()
                lines += _work_on_corpus(run, corpus, games, own_utterances, work)
                lines += _work_on_pairs(run, work)
                if settings.model.url and games:
                    typical = list(logic_utterances(games[0].scene.things, corpus.domain))
                    lines.append(work.in_words(run.model(), _as_asked(run, games[0]), typical))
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
    """A game's prompt as the model gets it, or as a list of turns for a chat server."""
    model = run.model()
    if isinstance(model, LanguageModel):
        return game.prompt(model, run.settings.prompt).replace(THOUGHT, "[its reasoning]")
    question = game.question(model, run.settings.prompt)
    earlier_turns = [f"{role}: {text}" for role, text in question.earlier]
    return "\n".join([*earlier_turns, question.text])


def _overview(
    run: Run[ReferenceStudy], corpus: Corpus, own_utterances: dict[str, list[str]]
) -> Iterator[str]:
    """Lines on how the corpus was read. Text that the rule cannot read gets a warning."""
    settings = run.settings
    if not settings.utterances.sources and not own_utterances:
        raise UserError(
            "utterances.sources is empty, and so is utterances.path.", "Fill one of them."
        )
    units = {scene.unit for scene in corpus.scenes}
    yield f"Scenes: {corpus.summary}. Units for intervals: {len(units)}."
    yield from how_it_was_read(corpus)
    warn_of_unread_descriptions(corpus)
    if "rule" in settings.rsa.meanings:
        texts = chain.from_iterable(own_utterances.values())
        warn_of_unread_words(texts, corpus.domain, settings.rsa.rule, "your utterances")


def _work_on_corpus(
    run: Run[ReferenceStudy],
    corpus: Corpus,
    games: Sequence[Game],
    own_utterances: dict[str, list[str]],
    work: Work,
) -> Iterator[str]:
    """Lines on the model's work, and the judge's, on the corpus's scenes. It is added to `work`."""
    settings = run.settings
    sources = settings.utterances.sources
    utterance_counts = {}
    for scene in corpus.scenes:
        logic = logic_utterances(scene.things, corpus.domain) if "logic" in sources else {}
        utterance_counts[scene.id] = len({*logic, *own_utterances.get(scene.id, ())})
    to_score = sum(utterance_counts[game.scene.id] for game in games)
    work.scored += to_score
    yield (
        f"  {len(games):,} games, with {to_score:,} utterances to score "
        "for the target and for the control"
    )
    if "topk" in sources:
        beams = sum(settings.utterances.beams.values())
        work.searched += len(games) * beams * settings.utterances.max_tokens
        yield f"  {len(games):,} searches of {beams} beams"
    if "prompt" in settings.rsa.meanings:
        questions = sum(len(scene.things) * utterance_counts[scene.id] for scene in corpus.scenes)
        yield f"  {questions:,} questions to the judge, and more for any top-k utterances"


def _work_on_pairs(run: Run[ReferenceStudy], work: Work) -> Iterator[str]:
    """Lines on the model's work in the `sensitivity` and `ladder` stages, also added to `work`."""
    settings = run.settings
    domain = domain_of_pairs(run)
    pairs = generate_pairs(domain, settings.sensitivity.repeats, settings.seed)
    trials = trials_of(pairs, settings.sensitivity, settings.seed)
    to_score = sum(domain.count_utterances(len(game.target.features)) for _, _, game in trials)
    yield (
        f"  {len(trials):,} games on {len(pairs)} generated pairs, "
        f"with {to_score:,} utterances to score"
    )
    wordings = settings.conversations.among(settings.sensitivity.wordings)
    ladder_trials = ladder.trials_of(
        domain, settings.conversations, wordings, settings.ladder, settings.seed
    )
    descriptions = len(ladder_trials) * settings.ladder.samples
    work.scored += to_score + to_score * len(ladder_trials) // max(len(trials), 1)
    work.written += descriptions
    work.sampled += descriptions + len(trials) * settings.sensitivity.samples
    if ladder_trials:
        yield (
            f"  {len(ladder_trials):,} games on the ladder, "
            f"with {settings.ladder.samples} free descriptions of each"
        )
