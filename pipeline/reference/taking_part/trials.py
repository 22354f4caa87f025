"""A corpus's scenes as trials for people. The instructions and the practice are model-written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from pipeline.collect.pictures import Picture
from pipeline.collect.tasks import Option, Trial
from pipeline.errors import Problems, UserError
from pipeline.reference.corpora.corpus import is_table
from pipeline.reference.scenes import Corpus, Scene, Thing

# By trial and then by speaker, what was said of the trial's target
Descriptions = Mapping[str, Mapping[str, Sequence[str]]]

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
        pictures: One for each of the scene's objects, or None for each.
    """

    trial: str
    name: str
    scene: Scene
    target: Thing
    pictures: Sequence[Picture | None]

    @property
    def cells(self) -> dict[str, str]:
        """What names it in a table of answers. A scene with one target needs no `target`."""
        return {"scene": self.name, "target": self.trial[len(self.name) + 1 :]}


def showings_of(corpus: Corpus, path: Path) -> list[Showing]:
    """The trials of the corpus at a path, in the order of their conditions.

    A published corpus repeats its scenes for each of its own participants, and those count once.
    """
    trials, scenes = corpus.trials, {scene.id: scene for scene in corpus.scenes}
    if not is_table(path):
        trials = trials.drop_duplicates(["scene", "target_id"])
    pictures = _pictures(corpus, path.parent)
    showings = []
    for row in trials.sort_values(["condition", "trial"]).to_dict("records"):
        scene = scenes[row["scene"]]
        target = scene.things[scene.index(row["target_id"])]
        shown = pictures.get(row["item"]) or [None] * len(scene.things)
        showings.append(Showing(row["trial"], row["item"], scene, target, shown))
    return sorted(showings, key=lambda showing: showing.scene.unit)


def to_describe(showing: Showing) -> Trial:
    """The trial in which a person describes the target."""
    options = [
        Option(thing.description, picture, is_marked=thing is showing.target)
        for thing, picture in zip(showing.scene.things, showing.pictures, strict=True)
    ]
    return Trial("write", showing.name, showing.scene.unit, options=options, cells=showing.cells)


def to_pick(showings: Sequence[Showing], descriptions: Descriptions) -> list[Trial]:
    """The trials in which a person picks the object of a description.

    A speaker with fewer descriptions of a target repeats them, so that all are heard equally often.
    """
    by_turn = []
    for showing in showings:
        said = {who: texts for who, texts in descriptions.get(showing.trial, {}).items() if texts}
        turns = max(map(len, said.values()), default=0)
        for speaker, texts in said.items():
            for turn, text in enumerate(islice(cycle(texts), turns)):
                by_turn.append((turn, _to_pick(showing, speaker, text)))
    return [trial for _, trial in sorted(by_turn, key=lambda pair: pair[0])]


def _to_pick(showing: Showing, speaker: str, text: str) -> Trial:
    options = [
        Option(
            thing.description,
            picture,
            is_right=thing.features == showing.target.features,
            cells={"picked": thing.description},
        )
        for thing, picture in zip(showing.scene.things, showing.pictures, strict=True)
    ]
    cells = showing.cells | {"speaker": speaker, "description": text}
    return Trial(
        "choose",
        showing.name,
        showing.scene.unit,
        passage=f"“{text}”",
        options=options,
        cells=cells,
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
    return {name: [by_file.get(file) for _, file in cells] for name, cells in corpus.images.items()}
