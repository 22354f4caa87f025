"""The grounding study's parts of `check`, `download` and `generate`."""

from functools import partial
from pathlib import Path

from pipeline.errors import Problems, UserError
from pipeline.grounding import GroundingStudy, meetup
from pipeline.grounding.cases import Case, read_cases
from pipeline.grounding.generate import generate_cases
from pipeline.grounding.perplexity import as_scored, fits
from pipeline.grounding.stages.shared import CASES, SCORING, read_test_cases
from pipeline.grounding.training.generate_training import generate_pairs
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.check import Inspection
from pipeline.harness.stages.download import Download
from pipeline.io.download import fetch_commit
from pipeline.io.files import write
from pipeline.lm import LanguageModel


@stage(part_of="check", validates=["cases.path", "pairs.path", *CASES, *SCORING])
def check_cases(run: Run[GroundingStudy]) -> Inspection:
    """Read the test cases and the training pairs, and see that every case fits the model."""
    cases: list[Case] = []
    with Problems() as problems:
        with problems.noting():
            cases = read_test_cases(run)
        with problems.noting():
            read_cases(run.data("pairs.path"))
        lm = run.model()
        if isinstance(lm, LanguageModel):
            settings = run.settings.grounding
            for case in cases:
                scored, _ = as_scored(lm, case, settings.chat, settings.truncate)
                if not fits(lm, scored):
                    problems.add(_too_long(case, lm))
    words = sum(len(case.context.split()) for case in cases)
    return Inspection([f"  {len(cases):,} dialogue cases, of {words:,} words"])


def _too_long(case: Case, lm: LanguageModel) -> UserError:
    limit = f"the {lm.text.vocabulary.limit} tokens that {lm.spec.label} takes"
    fix = "Shorten it, or set grounding.truncate=true."
    if case.dialogue:
        fix = "Set grounding.rooms=last, which is much shorter, or grounding.truncate=true."
    return UserError(f"Case {case.id} is longer than {limit}.", fix)


@stage(part_of="download", settings=["download.meetup", "download.meetup_commit"])
def download_meetup(run: Run[GroundingStudy]) -> Download:
    """The cases and dialogues that Mohapatra et al. released."""
    source = run.settings.download
    paths = [meetup.CASES, meetup.DIALOGUES, meetup.ROOMS, meetup.QUADRUPLES, meetup.ACTS]
    fetch = partial(fetch_commit, source.meetup, source.meetup_commit, paths)
    return Download("cases.path", Path("data/meetup"), fetch)


@stage(part_of="generate", settings="seed", writes=["cases.csv", "pairs.csv"])
def generate_dialogues(run: Run[GroundingStudy]) -> None:
    """Write test cases and training pairs."""
    seed = run.settings.seed
    for name, table in [("cases.csv", generate_cases(seed)), ("pairs.csv", generate_pairs(seed))]:
        write(run.out / name, table.to_csv(index=False, lineterminator="\n"))
