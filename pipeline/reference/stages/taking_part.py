"""The tasks in which people describe an object or pick one, and the report on their picks."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.collect.tasks import Task, one_line
from pipeline.errors import UserError
from pipeline.harness.declarations import chapter, stage, task
from pipeline.harness.run import Run
from pipeline.io import notices
from pipeline.io.answers import TEST, answered_by, note_of_tests, read_peoples
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.corpus import read_corpus
from pipeline.reference.corpora.overview import how_it_was_read
from pipeline.reference.measures.sensitivity import ANSWER_TOKENS
from pipeline.reference.production import answers
from pipeline.reference.scenes import Corpus
from pipeline.reference.speaking.games import games_of
from pipeline.reference.stages.shared import CORPUS, CORPUS_DATA, PROMPTING
from pipeline.reference.taking_part import picks as picking
from pipeline.reference.taking_part import trials
from pipeline.reference.taking_part.trials import Showing

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

log = logging.getLogger(__name__)

Said = list[tuple[str, str, str]]  # each description's trial, speaker and text


@task(data="corpus.path", settings=CORPUS)
def describe(run: Run[ReferenceStudy]) -> Task:
    """Describe the marked object."""
    corpus, path = _corpus(run), run.data("corpus.path")
    log.info("\n".join(how_it_was_read(corpus)))
    showings = trials.showings_of(corpus, path)
    return Task(
        folder="describe",
        instructions=trials.DESCRIBE,
        question="What would you call the framed object?",
        trials=list(map(trials.to_describe, showings)),
        practice=[trials.DESCRIBE_PRACTICE],
        columns=["scene", "target", "description"],
        read_as="responses.path",
        report={"stages": "[parse,describe,fit,correlate]", "out": "runs/people"},
        summary=f"People describe {len(showings):,} targets from {path}.",
    )


@task(data=CORPUS_DATA, settings=[*CORPUS, *PROMPTING, "utterances.wordings", "picks.speakers"])
def pick(run: Run[ReferenceStudy]) -> Task:
    """Pick the object that a person or the model has described."""
    corpus, speakers = _corpus(run), run.settings.picks.speakers
    showings = trials.showings_of(corpus, run.data("corpus.path"))
    said = _said_by_people(run, corpus, showings) if "people" in speakers else []
    said += _said_by_model(run, corpus, showings) if "model" in speakers else []
    if not said:
        raise UserError(
            "There are no descriptions to show.",
            "Set responses.path to people's descriptions, or add model to picks.speakers.",
        )
    descriptions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for trial, speaker, text in said:
        descriptions[trial][speaker].append(text)
    names = " and ".join(dict.fromkeys(speaker for _, speaker, _ in said))
    return Task(
        folder="pick",
        instructions=trials.PICK,
        question="Which object is meant?",
        trials=trials.to_pick(showings, descriptions),
        practice=[trials.PICK_PRACTICE],
        columns=["scene", "target", "speaker", "description", "picked"],
        read_as="picks.path",
        report={"stages": "[picks,correlate]", "out": "runs/picks"},
        notice="Some of the phrases were written by a language model." * ("model" in speakers),
        summary=f"People pick the objects of {len(said):,} descriptions by {names}.",
    )


def _corpus(run: Run[ReferenceStudy]) -> Corpus:
    """The scenes as `parse` will read them once there are answers, with no factor in the words."""
    settings = run.settings
    return read_corpus(run.data("corpus.path"), settings.domain, settings.corpus.attributes, [""])


def _said_by_people(run: Run[ReferenceStudy], corpus: Corpus, showings: Sequence[Showing]) -> Said:
    """The descriptions at responses.path, or else those that come with the corpus."""
    rows, finder = answers.read_rows(run.data("responses.path")), answers.TrialFinder(corpus)
    speaker = "test runs" if rows and answered_by(rows[0]) == TEST else "people"
    given = [(finder.find(row)[0], row.get("description")) for row in rows]
    if not rows:
        by_name = {trial["trial"]: trial for trial in corpus.trials.to_dict("records")}
        own = corpus.trials if corpus.answers is None else corpus.answers
        pairs = own[["trial", "description"]].dropna().itertuples(index=False)
        given = [(by_name[trial], text) for trial, text in pairs]
    by_game = {(showing.scene.id, showing.target.id): showing.trial for showing in showings}
    shown = {showing.trial for showing in showings}
    said = [
        (x["trial"] if x["trial"] in shown else by_game[x["scene"], x["target_id"]], speaker, line)
        for x, text in given
        if (line := one_line(text))
    ]
    if not said:
        notices.warn("No person's description is shown, since responses.path has none.")
    return said


def _said_by_model(run: Run[ReferenceStudy], corpus: Corpus, showings: Sequence[Showing]) -> Said:
    """The first line of the model's likeliest answer for each target, in the first wording."""
    settings, model = run.settings, run.model()
    games = games_of(corpus.scenes, settings.utterances.wordings[:1], 1, settings.seed)
    games = settings.conversations.attach(games, corpus.domain, settings.seed)
    questions = [game.question(model, settings.prompt) for game in games]
    texts = {
        (game.scene.id, game.target.id): one_line(text.strip().partition("\n")[0]).strip('"“”')
        for game, text in zip(games, model.answer(questions, ANSWER_TOKENS), strict=True)
    }
    said = [(x.trial, settings.model.label, texts[x.scene.id, x.target.id]) for x in showings]
    if blank := [trial for trial, _, text in said if not text]:
        notices.warn(f"The model wrote nothing for {notices.listed(blank)}, so none is shown.")
    return [description for description in said if description[2]]


@stage(
    data=["corpus.path", "picks.path"],
    settings=[*CORPUS, "prompt", "model", "seed"],
    writes="picks.parquet",
    needs="text",
)
def picks(run: Run[ReferenceStudy]) -> None:
    """Read the objects that people picked, and have the model pick too."""
    path, corpus = run.data("picks.path"), _corpus(run)
    if not (rows := read_peoples(path, picking.COLUMNS)):
        fix = "Set picks.path to the table that `pragmeter serve pick` writes."
        raise UserError(f"{path} has no answers.", fix)
    table = picking.picks_of(rows, corpus)
    table = picking.with_model(table, run.model(), corpus, run.settings.prompt, run.settings.seed)
    if unreadable := table["model"].isna().sum():
        log.warning("The model gave no readable pick for %d of %d rows.", unreadable, len(table))
    run.write("picks.parquet", table, note_of_tests(map(answered_by, rows)))


@chapter(reads=[], may_read="picks.parquet")
def picks_chapter(run: Run[ReferenceStudy]) -> "Chapter":
    """People as listeners, if the stage `picks` has run in this folder."""
    from pipeline.reference.report.picks import chapter_of
    from pipeline.report.chapters import Chapter

    table = run.read_if_fresh("picks.parquet")
    return Chapter() if table is None else chapter_of(table)
