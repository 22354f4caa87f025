"""The choices study's parts of `check` and `download`."""

from functools import partial
from pathlib import Path

from pipeline.choices import ChoicesStudy
from pipeline.choices.sets import franke, hu
from pipeline.choices.stages.shared import ASKING, EXAMPLE, questionnaire_of
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.check import Inspection
from pipeline.harness.stages.download import Download
from pipeline.io.download import fetch_commit


@stage(part_of="check", validates=["choices.path", "choices.answers", *ASKING])
def check_choices(run: Run[ChoicesStudy]) -> Inspection:
    """Read a user's items, and see that each fits the model. The default run asks none."""
    if run.settings.choices.path == EXAMPLE:
        return Inspection()
    questionnaire = questionnaire_of(run)
    items, calls = len(questionnaire.items), questionnaire.calls
    return Inspection([f"  {items:,} items for the stage choices, in {calls:,} calls"])


@stage(part_of="download", settings=["download.hu", "download.hu_commit"])
def download_hu(run: Run[ChoicesStudy]) -> Download:
    """The prompts and people's answers of Hu et al."""
    source = run.settings.download
    fetch = partial(fetch_commit, source.hu, source.hu_commit, hu.PATHS)
    return Download("choices.path", Path("data/hu"), fetch, required=False)


@stage(part_of="download", settings=["download.franke", "download.franke_commit"])
def download_franke(run: Run[ChoicesStudy]) -> Download:
    """The games and people's answers of Franke et al., without the participants' platform ids."""
    source, clean = run.settings.download, franke.drop_platform_ids
    fetch = partial(fetch_commit, source.franke, source.franke_commit, franke.PATHS, clean=clean)
    return Download("choices.path", Path("data/franke"), fetch, required=False)
