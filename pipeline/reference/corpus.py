"""The scenes at a path, in either format."""

from pathlib import Path

from pipeline.errors import UserError, suggest
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Corpus, check_logic
from pipeline.reference.stimuli import read_stimuli
from pipeline.reference.tuna import read_tuna


def is_table(path: Path) -> bool:
    """Whether a corpus is a table, and not TUNA's XML."""
    return not path.is_dir() and path.suffix.lower() not in {".xml", ".zip"}


def read_corpus(path: Path, domain: Domain) -> Corpus:
    """Read a corpus, and make sure that each scene's logic utterances are few enough and distinct."""
    corpus = (read_stimuli if is_table(path) else read_tuna)(path, domain)
    known = [*domain.attributes, *corpus.domain.attributes]
    if unknown := [name for name in domain.preference + domain.contrast if name not in known]:
        raise UserError(
            f"The domain names '{unknown[0]}', which is no attribute of {path}.", suggest(unknown[0], known)
        )
    for scene in corpus.scenes:  # one fault is enough, since its cause is the domain's
        check_logic(scene, corpus.domain, f"{path}: scene '{scene.id}'")
    return corpus
