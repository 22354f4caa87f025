"""Labelling descriptions' strategies (Figure 3) and failures' kinds (Figure 4)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline.lm import Model
from pipeline.lm.options import pick
from pipeline.perspective.playing.geometric import phrases_in
from pipeline.perspective.playing.language import STRATEGIES, UNKNOWN, Phrase, phrases
from pipeline.perspective.playing.meaning import CLEAR, FITS, View, listener_view, speaker_view
from pipeline.perspective.playing.players import Said
from pipeline.perspective.scenes import Scene
from pipeline.perspective.settings import PerspectivePrompts

# Both lists of labels are in the order of the options in the prompts.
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


def label(
    games: pd.DataFrame,
    scenes: Sequence[Scene],
    model: Model | None = None,
    prompts: PerspectivePrompts | None = None,
) -> pd.DataFrame:
    """The games with the columns `strategy`, `error`, `paper_error`, `ambiguous`, `labelled_by`.

    Args:
        games: A table from `Players.play`. Only a game with a wrong choice gets an error.
        scenes: The scenes that the games name.
        model: The model that labels, or None to label by rules.
        prompts: What that model is asked.
    """
    by_name = {scene.scene: scene for scene in scenes}
    turns = [
        (by_name[name], text)
        for name, text in zip(games["scene"], games["description"], strict=True)
    ]
    wrong = (games["readable"] & ~games["success"]).to_numpy()
    failed = [turn for turn, is_wrong in zip(turns, wrong, strict=True) if is_wrong]
    if model is None or prompts is None:
        strategies = [strategy_of(turn) for turn in turns]
        errors = [error_of(turn) for turn in failed]
    else:
        messages = [prompts.strategy.format(description=text) for _, text in turns]
        strategies = _ask(model, messages, KINDS)
        messages = [
            prompts.error.format(description=text, facts=_facts(scene)) for scene, text in failed
        ]
        errors = _ask(model, messages, ERRORS)
    labeller = model.spec.label if model else "rules"
    games = games.assign(strategy=strategies, error="", labelled_by=labeller)
    games.loc[wrong, "error"] = errors
    return games.assign(paper_error=paper_errors(games), ambiguous=list(map(is_ambiguous, turns)))


def paper_errors(games: pd.DataFrame) -> pd.Series:
    """Each game's error in the categories of section B.3.

    There, perspective is at fault only if the speaker names its own. Words that name no viewpoint,
    and mean another ball from the listener's, are ambiguous.
    """
    names_no_view = (games["error"] == "perspective") & (games["strategy"] != "speaker")
    return games["error"].mask(names_no_view, "ambiguity")


def is_ambiguous(said: Said) -> bool:
    """Whether a description fails to single out one ball, and the same one in both views."""
    scene, description = said
    heard = phrases_in(description, scene)
    meant, taken = (view(scene).belief(heard) for view in (speaker_view, listener_view))
    return bool(np.minimum(meant, taken).max() < CLEAR)


def strategy_of(said: Said) -> str:
    """An agent's perspective if any phrase takes one, and otherwise the first phrase's strategy."""
    scene, description = said
    strategies = [phrase.strategy for phrase in phrases_in(description, scene)]
    for strategy in strategies:
        if strategy in {"listener", "speaker"}:
            return strategy
    return strategies[0] if strategies else "none"


def error_of(said: Said) -> str:
    """Why a description failed, judged from what the description means to each agent."""
    scene, description = said
    heard = phrases_in(description, scene)
    as_speaker, as_listener = speaker_view(scene), listener_view(scene)

    def singles_out(view: View) -> bool:
        return bool(view.belief(heard)[scene.target] >= CLEAR)

    def false_for_both(phrase: Phrase) -> bool:
        truths = [view.truth(phrase)[scene.target] for view in (as_speaker, as_listener)]
        return bool(max(truths) < FITS)

    named = {phrase.anchor for phrase in heard if phrase.strategy == "objects"} - {"floor", UNKNOWN}
    seen_by_neither = named - {*as_speaker.landmarks, *as_listener.landmarks}
    if not heard or seen_by_neither:
        return "expression"
    if singles_out(as_listener) and singles_out(as_listener.egocentric):
        return "misunderstanding"
    false_relations = {phrase.relation for phrase in heard if false_for_both(phrase)}
    if false_relations:
        return "expression" if false_relations == {"on"} else "relative_position"
    if named - set(as_listener.landmarks):
        return "out_of_context"
    return "perspective" if singles_out(as_speaker) else "ambiguity"


def _ask(model: Model, messages: Sequence[str], options: Sequence[str]) -> list[str]:
    """The option that the model picks for each message, or UNREADABLE."""
    answers = pick(model, [(message, len(options)) for message in messages])
    return [
        UNREADABLE if np.isnan(answer.probs).any() else options[int(answer.probs.argmax())]
        for answer in answers
    ]


def _facts(scene: Scene) -> str:
    """The scene in words, so that a model without eyes can label."""
    lines = [
        f"The two face directions that differ by {scene.relative_yaw:.0f} degrees.",
        f"The listener {'sees' if scene.speaker_visible else 'does not see'} the speaker.",
    ]
    for who, view in [("speaker", speaker_view(scene)), ("listener", listener_view(scene))]:
        fitting = [
            phrase.text.removeprefix("the ball ")
            for phrase in phrases(view.landmarks)
            if phrase.strategy in {"candidates", "objects"}
            and view.belief([phrase])[scene.target] >= CLEAR
        ]
        lines += [
            f"The {who} sees: {', '.join(view.landmarks) or 'no furniture'}.",
            f"To the {who}, the target alone is: {'; '.join(fitting) or 'nothing simple'}.",
        ]
    return "\n".join(lines)
