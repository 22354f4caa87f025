"""The modular speaker: a model writes calls to functions of perception and geometry.

A program is read as a list of calls from a fixed set. Nothing in it is ever run as code.
"""

import re
from typing import NamedTuple

from pipeline.perspective.playing.language import STRATEGIES, Phrase, phrases
from pipeline.perspective.playing.meaning import CLEAR, FITS, View, listener_view, speaker_view
from pipeline.perspective.scenes import Scene

PROGRAM_TOKENS = 64
# Model-written facts, and a program for them. It shows the form, and is not a good program.
EXAMPLE = (
    "The speaker sees: table, door. The two face directions that differ by 10 degrees.",
    "stand(speaker)\nfind(objects)\nkeep(true)\nsay(first)",
)
_STRATEGY_OF = dict(zip(("balls", "objects", "listener", "speaker"), STRATEGIES, strict=True))
_ARGUMENTS = {
    "stand": ("speaker", "listener"),
    "find": tuple(_STRATEGY_OF),
    "keep": ("true", "unique", "shared"),
    "say": ("first", "shortest"),
}
_CALL = re.compile(r"""(\w+) *\( *["']?(\w*)["']? *\)""")


class Outcome(NamedTuple):
    """What a program says or, if it says nothing, why."""

    description: str = ""
    fault: str = ""


def facts(scene: Scene) -> str:
    """What the model is told of a scene, before it writes."""
    return (
        f"The speaker sees: {', '.join(speaker_view(scene).landmarks) or 'no furniture'}. "
        f"The two face directions that differ by {scene.relative_yaw:.0f} degrees."
    )


def run(program: str, scene: Scene) -> Outcome:
    """Follow a program's calls, up to its first `say`. Text between the calls is passed over."""
    views = {"speaker": speaker_view(scene), "listener": listener_view(scene)}
    view = views["speaker"]
    ways: list[Phrase] = []
    for name, argument in _CALL.findall(program.lower()):
        if argument not in _ARGUMENTS.get(name, ()):
            return Outcome(fault="an unknown call")
        if name == "stand":
            view = views[argument]
        elif name == "find":
            in_sight = [x for x in views["speaker"].landmarks if x in view.landmarks]
            ways += [x for x in phrases(in_sight) if x.strategy == _STRATEGY_OF[argument]]
        elif name == "keep" and argument == "shared":
            ways = [x for x in ways if len({int(y.truth(x).argmax()) for y in views.values()}) == 1]
        elif name == "keep":
            ways = [x for x in ways if _fits(x, view, scene.target, alone=argument == "unique")]
        elif not ways:
            return Outcome(fault="nothing left to say")
        else:
            texts = [phrase.text for phrase in ways]
            return Outcome(texts[0] if argument == "first" else min(texts, key=len))
    return Outcome(fault="no call of say")


def _fits(phrase: Phrase, view: View, target: int, alone: bool) -> bool:
    is_true = view.truth(phrase)[target] >= FITS
    return bool(is_true and (not alone or view.belief([phrase])[target] >= CLEAR))
