"""Each description's strategy (Figure 3) and each failure's kind (Figure 4), by rules or by a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline.lm import Model
from pipeline.lm.options import pick
from pipeline.perspective.playing.geometric import phrases_in
from pipeline.perspective.playing.language import STRATEGIES, UNKNOWN, phrases
from pipeline.perspective.playing.meaning import CLEAR, View, listener_view, speaker_view
from pipeline.perspective.playing.players import Said
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import PerspectivePrompts

# In the order of the options in the prompts.
KINDS = (*STRATEGIES, "none")
ERRORS = (
    "out_of_context",
    "perspective",
    "ambiguity",
    "relative_position",
    "expression",
    "misunderstanding",
)
UNREADABLE = "unreadable_label"
FITS = 0.5  # the truth from which a phrase fits a ball


def label(
    games: pd.DataFrame, scenes: Sequence[Scene], model: Model | None, prompts: PerspectivePrompts
) -> pd.DataFrame:
    """The games with `strategy`, `error` and `labelled_by`. Only a wrong choice has an error. No model means rules."""
    by_name = {scene.scene: scene for scene in scenes}
    said = [
        (by_name[name], text)
        for name, text in zip(games["scene"], games["description"], strict=True)
    ]
    wrong = (games["readable"] & ~games["success"]).to_numpy()
    failed = [x for x, is_wrong in zip(said, wrong, strict=True) if is_wrong]
    if model is None:
        strategies, errors = [strategy_of(x) for x in said], [error_of(x) for x in failed]
    else:
        strategies = _ask(
            model, [prompts.strategy.format(description=text) for _, text in said], KINDS
        )
        errors = _ask(
            model,
            [prompts.error.format(description=text, facts=_facts(x)) for x, text in failed],
            ERRORS,
        )
    games = games.assign(
        strategy=strategies, error="", labelled_by=model.spec.label if model else "rules"
    )
    games.loc[wrong, "error"] = errors
    return games


def strategy_of(said: Said) -> str:
    """An agent's perspective wherever it is named, and otherwise the strategy of the first phrase."""
    used = [phrase.strategy for phrase in phrases_in(said[1], said[0])]
    return next((x for x in used if x in {"listener", "speaker"}), used[0] if used else "none")


def error_of(said: Said) -> str:
    """Why a description failed, from what it means to each agent."""
    scene, heard = said[0], phrases_in(said[1], said[0])
    own, theirs = speaker_view(scene), listener_view(scene)
    named = {phrase.anchor for phrase in heard if phrase.strategy == "objects"} - {"floor", UNKNOWN}
    if not heard or named - {*own.landmarks, *theirs.landmarks}:
        return "expression"
    if _singles_out(theirs, said) and _singles_out(theirs.egocentric, said):
        return "misunderstanding"
    false = [
        x for x in heard if max(own.truth(x)[scene.target], theirs.truth(x)[scene.target]) < FITS
    ]
    if false:
        return (
            "expression"
            if all(phrase.relation == "on" for phrase in false)
            else "relative_position"
        )
    if named - set(theirs.landmarks):
        return "out_of_context"
    return "perspective" if _singles_out(own, said) else "ambiguity"


def _singles_out(view: View, said: Said) -> bool:
    return bool(view.belief(phrases_in(said[1], said[0]))[said[0].target] >= CLEAR)


def _ask(model: Model, messages: Sequence[str], options: Sequence[str]) -> list[str]:
    picks = pick(model, [(message, len(options)) for message in messages])
    return [
        UNREADABLE if np.isnan(x.probs).any() else options[int(x.probs.argmax())] for x in picks
    ]


def _facts(scene: Scene) -> str:
    """The scene in words, so that a model without eyes can label."""
    lines = [
        f"The two face directions that differ by {scene.relative_yaw:.0f} degrees.",
        f"The listener {'sees' if scene.speaker_visible else 'does not see'} the speaker.",
    ]
    for who, view in [("speaker", speaker_view(scene)), ("listener", listener_view(scene))]:
        plain = [x for x in phrases(view.landmarks) if x.strategy in {"candidates", "objects"}]
        fitting = [
            x.text.removeprefix("the ball ")
            for x in plain
            if view.belief([x])[scene.target] >= CLEAR
        ]
        lines.append(f"The {who} sees: {', '.join(view.landmarks) or 'no furniture'}.")
        lines.append(
            f"To the {who}, the target alone is: {'; '.join(fitting) or 'nothing simple'}."
        )
    return "\n".join(lines)
