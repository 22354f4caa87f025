"""A corpus's scenes as trials for people. The instructions and the practice are model-written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.collect.pictures import Picture
from pipeline.collect.tasks import Option, Trial
from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.reference.corpora.columns import IMAGE
from pipeline.reference.corpora.corpus import is_table
from pipeline.reference.production.design import MOST_LEVELS
from pipeline.reference.scenes import FACTOR, Corpus, Scene, Thing

DESCRIBE = """\
# What to do

You will see groups of objects. One object in each group has a frame around it.

Imagine that another person sees the same objects, in another order and with no frame.
Write what you would call the framed object, so that this person can pick it out.
"""
PICK = """\
# What to do

You will see groups of objects, each with a phrase that was written about one of them.
Choose the object that you think is meant. If you are unsure, guess.
"""
_FRUIT = ("a pear", "a lemon", "a cherry")
DESCRIBE_PRACTICE = Trial(
    "write",
    options=[Option(text, is_marked=text == "a lemon") for text in _FRUIT],
    explanation="The other person sees the objects in another order, so places are of no help.",
)
PICK_PRACTICE = Trial(
    "choose",
    passage="“the sour yellow fruit”",
    options=[Option(text, is_right=text == "a lemon", cells={"picked": text}) for text in _FRUIT],
)


@dataclass(frozen=True)
class Showing:
    """A scene with one target, under the name that the user's table gives it.

    Attributes:
        trial: Its name in the corpus's table of trials.
        name: The name of its scene in the user's table.
        factors: Its condition, and its level of each factor that has only a few.
        pictures: One for each of the scene's objects, or None for each.
    """

    trial: str
    name: str
    scene: Scene
    target: Thing
    factors: Mapping[str, str]
    pictures: Sequence[Picture | None]

    @property
    def cells(self) -> dict[str, str]:
        """What names it in a table of answers. A scene with one target needs no `target`."""
        return {"scene": self.name, "target": self.trial[len(self.name) + 1 :]}


def showings_of(corpus: Corpus, path: Path) -> list[Showing]:
    """The trials of the corpus at a path.

    A published corpus repeats its scenes for each of its own participants, and those count once.
    """
    trials, scenes = corpus.trials, {scene.id: scene for scene in corpus.scenes}
    if not is_table(path):
        trials = trials.drop_duplicates(["scene", "target_id"])
    pictures = _pictures(corpus, path.parent)
    named = [name for name in trials if name.startswith(FACTOR) and name != FACTOR + IMAGE]
    factors = ["condition", *(name for name in named if trials[name].nunique() <= MOST_LEVELS)]
    showings = []
    for row in trials.to_dict("records"):
        scene = scenes[row["scene"]]
        target = scene.things[scene.index(row["target_id"])]
        shown = pictures.get(row["item"]) or [None] * len(scene.things)
        levels = {name: str(row[name]) for name in factors}
        showings.append(Showing(row["trial"], row["item"], scene, target, levels, shown))
    return showings


def to_describe(showing: Showing) -> Trial:
    """The trial in which a person describes the target."""
    options = [
        Option(thing.description, picture, is_marked=thing is showing.target)
        for thing, picture in zip(showing.scene.things, showing.pictures, strict=True)
    ]
    name, group = showing.name, showing.scene.unit
    return Trial(
        "write", name, group, factors=showing.factors, options=options, cells=showing.cells
    )


class Said(NamedTuple):
    """A description of a trial's target. `describer` is the participant who gave it, if one did."""

    trial: str
    speaker: str
    text: str
    describer: str = ""


def to_pick(showing: Showing, said: Said) -> Trial:
    """The trial in which a person picks the object of a description.

    A speaker's descriptions of one target share a slot, so all speakers are heard equally often.
    """
    options = [
        Option(
            thing.description,
            picture,
            is_right=thing.features == showing.target.features,
            cells={"picked": thing.description},
        )
        for thing, picture in zip(showing.scene.things, showing.pictures, strict=True)
    ]
    about = {"speaker": said.speaker, "describer": said.describer, "description": said.text}
    return Trial(
        "choose",
        showing.name,
        showing.scene.unit,
        slot=f"{showing.trial} {said.speaker}",
        factors={**showing.factors, "speaker": said.speaker},
        passage=f"“{said.text}”",
        options=options,
        cells=showing.cells | about,
    )


def _pictures(corpus: Corpus, folder: Path) -> dict[str, list[Picture | None]]:
    """The pictures of each item that has any. Their paths start from the table's folder."""
    by_file: dict[str, Picture] = {}
    with Problems() as problems:
        for name, cells in corpus.images.items():
            for place, file in cells:
                with problems.noting():
                    if not file and any(other for _, other in cells):
                        raise UserError(
                            f"{place}: this object has no image, and others of scene '{name}' do.",
                            "Give a picture to all of a scene's objects, or to none.",
                        )
                    if file and file not in by_file:
                        by_file[file] = Picture.at(folder / file.replace("\\", "/"), place)
    pictures = {name: [by_file.get(x) for _, x in cells] for name, cells in corpus.images.items()}
    if uneven := [name for name, xs in pictures.items() if len({max(x.size) for x in xs if x}) > 1]:
        notices.warn(
            f"The pictures of a scene differ in size, and are shown so: {notices.listed(uneven)}. "
            "If that is not meant, save them at one size."
        )
    return pictures
