"""A game as the model meets it: a target, among objects in some order, in some wording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from pipeline.lm import LanguageModel
from pipeline.reference.prompts import Prompts
from pipeline.reference.scenes import GAME, Scene, Thing


@dataclass(frozen=True)
class Game:
    """One prompt's worth of a scene."""

    scene: Scene
    target: Thing
    wording: str
    order: int
    listing: Sequence[Thing]

    @property
    def key(self) -> tuple[str, str, str]:
        """Its values of the `GAME` columns."""
        return self.scene.id, self.target.id, f"{self.wording}/{self.order}"

    @property
    def columns(self) -> dict[str, str]:
        """The columns that its rows share."""
        scene, target_id, variant = self.key
        return {"scene": scene, "target_id": target_id, "target": self.target.description, "variant": variant}

    @property
    def other(self) -> Thing:
        """The target of the other-target control: the object listed next."""
        return self.listing[(self.listing.index(self.target) + 1) % len(self.listing)]

    def message(self, prompts: Prompts, target: Thing | None = None) -> str:
        """What the speaker is asked."""
        return prompts.for_speaker(self.wording, self.listing, target or self.target)


def games_of(scenes: Iterable[Scene], wordings: Sequence[str], orders: int, seed: int) -> list[Game]:
    """Every target of every scene. A scene's games share their listing, and so their prefix."""
    return [
        Game(scene, target, wording, order, scene.listing(seed, order))
        for scene in scenes
        for wording in dict.fromkeys(wordings)
        for order in range(orders)
        for target in scene.things
        if target.is_target
    ]


def score_utterances(
    lm: LanguageModel, utterances: pd.DataFrame, games: Iterable[Game], prompts: Prompts
) -> pd.DataFrame:
    """Add `logprob_open` (Jian, Eq. 3.4), and `logprob`, which also counts ending the utterance there.

    The `_other` columns are the same two, after the prompt for another target.
    """
    games = list(games)
    own = {game.key: lm.prompt(game.message(prompts)) for game in games}
    other = {game.key: lm.prompt(game.message(prompts, game.other)) for game in games}
    scores = lm.score(pairs(utterances, own) + pairs(utterances, other), stop=True)
    table = utterances.copy()
    for suffix, some in [("", scores[: len(table)]), ("_other", scores[len(table) :])]:
        table[f"logprob{suffix}"] = [score.logprob_ended for score in some]
        table[f"logprob_open{suffix}"] = [score.logprob for score in some]
    return table


def pairs(utterances: pd.DataFrame, prompts: Mapping[tuple[str, str, str], str]) -> list[tuple[str, str]]:
    """Each row's utterance, after the prompt of its game."""
    keys = utterances[GAME].itertuples(index=False, name=None)
    return [(prompts[key], utterance) for key, utterance in zip(keys, utterances["utterance"], strict=True)]
