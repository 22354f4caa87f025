"""The reference study's parts of `download` and `generate`."""

from functools import partial
from pathlib import Path

from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.harness.stages.download import Download
from pipeline.io.download import fetch_commit, fetch_zip, fetch_zip_or_mirror
from pipeline.io.files import write
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora import degen
from pipeline.reference.corpora.generate import generate_trials

SCENES = 7
MIRRORED = ("TUNA_furniture/Corpus", "TUNA_people/Corpus")  # the folders of TUNA's mirror


@stage(
    part_of="download", settings=["download.tuna", "download.tuna_mirror", "download.tuna_commit"]
)
def download_tuna(run: Run[ReferenceStudy]) -> Download:
    """The TUNA corpus, from its official address or else from a mirror."""
    source = run.settings.download
    fetch = partial(fetch_zip, source.tuna)
    if mirror := source.tuna_mirror:
        fetch = partial(fetch_zip_or_mirror, source.tuna, mirror, source.tuna_commit, MIRRORED)
    return Download("corpus.path", Path("data/tuna.zip"), fetch)


@stage(part_of="download", settings=["download.degen", "download.degen_commit", "corpus.path"])
def download_degen(run: Run[ReferenceStudy]) -> Download:
    """The three experiments of Degen et al. (2020).

    A script that copes offline by naming its own sources for the other corpora must still succeed,
    so this corpus is required only by a run that is set to read it.
    """
    source, target = run.settings.download, Path("data/degen")
    fetch = partial(fetch_commit, source.degen, source.degen_commit, degen.PATHS)
    is_read = Path(run.settings.corpus.path).resolve() == target.resolve()
    return Download("+experiment=degen corpus.path", target, fetch, required=is_read)


@stage(part_of="generate", settings=["domain", "seed"], writes="scenes")
def generate_scenes(run: Run[ReferenceStudy]) -> None:
    """Write scenes in TUNA's format."""
    attributes = run.settings.domain.attributes
    if not attributes or not all(attribute.wording for attribute in attributes.values()):
        problem = "generate needs a domain that words the values of all its attributes."
        raise UserError(problem, "Set domain=furniture.")
    for name, xml in generate_trials(run.settings.domain, SCENES, run.settings.seed).items():
        write(run.out / "scenes" / name, xml)
