"""Reading the scenes at a path, from a table, TUNA's XML or Degen et al.'s files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import UserError, suggest
from pipeline.io import notices
from pipeline.reference.corpora import degen
from pipeline.reference.corpora.stimuli import read_stimuli
from pipeline.reference.corpora.tuna import read_tuna
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Corpus, check_logic


def is_table(path: Path) -> bool:
    """Whether a corpus is a user's table, and not TUNA's XML or Degen et al.'s files."""
    is_xml = path.suffix.lower() in {".xml", ".zip"}
    return not (path.is_dir() or is_xml or degen.files_in(path))


def read_corpus(
    path: Path, domain: Domain, attributes: Sequence[str] | None = None, said: Sequence[str] = ()
) -> Corpus:
    """Read a corpus, and check that each scene's logic utterances are few enough and distinct.

    Args:
        path: A table with a row for each object, a folder, zip or file of TUNA's XML, or a
            folder or file of Degen et al.'s data.
        domain: The words for the objects.
        attributes: The columns of a table that are spoken. By default, all with no other role.
        said: People's descriptions, which help to tell a table's factors from its attributes.
    """
    if degen.files_in(path):
        return degen.read_degen(path, domain)
    if attributes is not None and not is_table(path):
        raise UserError(
            f"corpus.attributes chooses among the columns of a table, and {path} holds XML.",
            "Set it to null. "
            "To hide an attribute of XML, list it under `position` in the domain file.",
        )
    if is_table(path):
        corpus = read_stimuli(path, domain, attributes, said)
    else:
        corpus = read_tuna(path, domain)
    known = [*domain.attributes, *corpus.domain.attributes, *corpus.roles]
    named = [*domain.preference, *domain.contrast, *domain.levels]
    if unknown := [name for name in named if name not in known]:
        raise UserError(
            f"The domain names '{unknown[0]}', which is no attribute of {path}.",
            suggest(unknown[0], known),
        )
    # Stop at the first fault, since its cause lies in the domain and not in one scene.
    for scene in corpus.scenes:
        check_logic(scene, corpus.domain, f"{path}: scene '{scene.id}'")
    _warn_of_equal_objects(path, corpus)
    return corpus


def _warn_of_equal_objects(path: Path, corpus: Corpus) -> None:
    targets = set(zip(corpus.trials["scene"], corpus.trials["target_id"], strict=True))
    target_warnings, distractor_warnings = [], []
    for scene in corpus.scenes:
        counts = Counter(thing.features for thing in scene.things)
        twins = [thing for thing in scene.things if counts[thing.features] > 1]
        twin_targets = [thing for thing in twins if (scene.id, thing.id) in targets]
        if twin_targets:
            target_warnings.append(
                f"{path}: in scene '{scene.id}', the target '{twin_targets[0].description}' "
                "is the same as another object, so no description can identify it. "
                "Check for a row given twice, or an attribute that is not spoken."
            )
        elif twins:
            distractor_warnings.append(
                f"{path}: scene '{scene.id}' has the same distractor "
                f"{counts[twins[0].features]} times: '{twins[0].description}'. "
                "Each counts as an object, so delete any row that is repeated by mistake."
            )
    notices.warn_of_first(target_warnings)
    if len(distractor_warnings) > max(3, len(corpus.scenes) / 4):  # too many to be slips
        notices.note(f"{len(distractor_warnings)} scenes have identical distractors.")
    else:
        notices.warn_of_first(distractor_warnings, most=1)
