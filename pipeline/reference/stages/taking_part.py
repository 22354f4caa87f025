"""The tasks in which people describe an object or pick one, and the report on their picks."""

import logging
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
from pipeline.reference.taking_part.trials import Said, Showing

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

log = logging.getLogger(__name__)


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
    by_trial = {showing.trial: showing for showing in showings}
    names = " and ".join(dict.fromkeys(description.speaker for description in said))
    notice = "Some of the phrases were written by a language model."
    return Task(
        folder="pick",
        instructions=trials.PICK,
        question="Which object is meant?",
        trials=[trials.to_pick(by_trial[description.trial], description) for description in said],
        practice=[trials.PICK_PRACTICE],
        columns=["scene", "target", "speaker", "describer", "description", "picked"],
        read_as="picks.path",
        report={"stages": "[picks,correlate]", "out": "runs/picks"},
        notice=notice if "model" in speakers else "",
        summary=f"People pick the objects of {len(said):,} descriptions by {names}.",
    )


def _corpus(run: Run[ReferenceStudy]) -> Corpus:
    """The scenes as `parse` will read them once there are answers, with no factor in the words."""
    settings = run.settings
    return read_corpus(run.data("corpus.path"), settings.domain, settings.corpus.attributes, [""])


def _said_by_people(
    run: Run[ReferenceStudy], corpus: Corpus, showings: Sequence[Showing]
) -> list[Said]:
    """The descriptions at responses.path, or else those that come with the corpus."""
    rows = answers.read_rows(run.data("responses.path"))
    speaker = "test runs" if rows and answered_by(rows[0]) == TEST else "people"
    given = answers.answers_of(rows, corpus)
    if given.empty:
        given = corpus.trials.assign(participant="", status="")
    if by_position := (given["status"] == "position").sum():
        notices.warn(
            f"{by_position} descriptions use position, which no page has, and are left out."
        )
    given = given[given["status"] != "position"].dropna(subset="description")

    # A published corpus has many trials for each target, of which one is shown.
    shown = {(showing.scene.id, showing.target.id): showing.trial for showing in showings}
    games = corpus.trials[["trial", "scene", "target_id"]].itertuples(index=False)
    names = {trial: shown[scene, target] for trial, scene, target in games}
    names |= {showing.trial: showing.trial for showing in showings}
    said = [
        Said(names[trial], speaker, one_line(text), name)
        for trial, text, name in given[["trial", "description", "participant"]].to_numpy()
    ]
    if not said:
        notices.warn("No person's description is shown, since responses.path has none.")
    return said


def _said_by_model(
    run: Run[ReferenceStudy], corpus: Corpus, showings: Sequence[Showing]
) -> list[Said]:
    """The first line of the model's likeliest answer for each target, in the first wording."""
    settings, model = run.settings, run.model()
    games = games_of(corpus.scenes, settings.utterances.wordings[:1], 1, settings.seed)
    games = settings.conversations.attach(games, corpus.domain, settings.seed)
    questions = [game.question(model, settings.prompt) for game in games]
    texts = {
        (game.scene.id, game.target.id): one_line(text.strip().partition("\n")[0]).strip('"“”')
        for game, text in zip(games, model.answer(questions, ANSWER_TOKENS), strict=True)
    }
    said = [Said(x.trial, settings.model.label, texts[x.scene.id, x.target.id]) for x in showings]
    if blank := [description.trial for description in said if not description.text]:
        notices.warn(f"The model wrote nothing for {notices.listed(blank)}, so none is shown.")
    return [description for description in said if description.text]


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
