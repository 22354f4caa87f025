"""A game as the model meets it: a target, among objects in some order, in some wording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from pipeline.io import notices
from pipeline.lm import LanguageModel, Model, Question
from pipeline.lm.conversation import messages_of
from pipeline.reference.scenes import GAME, Scene, Thing
from pipeline.reference.speaking.prompts import Prompts

ANSWER_ROOM = 48  # tokens that examples leave free


@dataclass(frozen=True)
class Conversation:
    """What surrounds a game's objects, in a wording of conf/conversations/."""

    message: str
    prefill: str = ""
    written: tuple[tuple[str, str], ...] = ()  # the role and content of each opening turn
    examples: tuple[
        tuple[str, str], ...
    ] = ()  # what was asked, and what was said after the prefill

    def question(self, text: str, model: Model, seed: int = 0) -> Question:
        """All that a model is shown. One that takes no prefill sees none in the examples either.

        The first examples are left out, with a warning, where the model's context has no room for them.
        """
        prefill = self.prefill if model.takes_prefill else ""
        turns = [
            turn
            for asked, said in self.examples
            for turn in [("user", asked), ("assistant", prefill + said)]
        ]
        question = Question(text, seed, earlier=(*self.written, *turns), prefill=prefill)
        if (
            turns
            and isinstance(model, LanguageModel)
            and not model.fits(_as_prompt(question, model), "", ANSWER_ROOM)
        ):
            notices.warn(
                f"{model.spec.label} takes at most {model.text.vocabulary.limit} tokens, so some prompts lose their "
                "first examples. To ask with none, set conversations=none."
            )
            return replace(self, examples=self.examples[1:]).question(text, model, seed)
        return question

    def ask(self, listing: Sequence[Thing], target: Thing) -> str:
        """The user's turn. The objects have numbers if the message names the target by its number."""
        marks = [f"{n + 1}." if "{number}" in self.message else "-" for n in range(len(listing))]
        objects = "\n".join(
            f"{mark} {thing.description}" for mark, thing in zip(marks, listing, strict=True)
        )
        return self.message.format(
            objects=objects, target=target.description, number=listing.index(target) + 1
        )


@dataclass(frozen=True)
class Game:
    """One prompt's worth of a scene."""

    scene: Scene
    target: Thing
    wording: str
    order: int
    listing: Sequence[Thing]
    conversation: Conversation | None = (
        None  # None for a wording of conf/prompt/, which is one message
    )

    @property
    def key(self) -> tuple[str, str, str]:
        """Its values of the `GAME` columns."""
        return self.scene.id, self.target.id, f"{self.wording}/{self.order}"

    @property
    def columns(self) -> dict[str, str]:
        """The columns that its rows share."""
        scene, target_id, variant = self.key
        return {
            "scene": scene,
            "target_id": target_id,
            "target": self.target.description,
            "variant": variant,
        }

    @property
    def other(self) -> Thing:
        """The target of the other-target control: the object listed next."""
        return self.listing[(self.listing.index(self.target) + 1) % len(self.listing)]

    def for_other_target(self) -> "Game":
        """The game of the other-target control."""
        return replace(self, target=self.other)

    def message(self, prompts: Prompts, target: Thing | None = None) -> str:
        """What the speaker is asked, in the last turn."""
        if self.conversation:
            return self.conversation.ask(self.listing, target or self.target)
        return prompts.for_speaker(self.wording, self.listing, target or self.target)

    def prompt(self, lm: LanguageModel, prompts: Prompts) -> str:
        """The text after which a model's utterance is scored."""
        if not self.conversation:
            return lm.prompt(self.message(prompts))
        return _as_prompt(self.question(lm, prompts), lm)

    def question(self, model: Model, prompts: Prompts, seed: int = 0) -> Question:
        """The same, for a model that is to write its own answer."""
        if not self.conversation:
            return Question(self.message(prompts), seed)
        return self.conversation.question(self.message(prompts), model, seed)


def games_of(
    scenes: Iterable[Scene], wordings: Sequence[str], orders: int, seed: int
) -> list[Game]:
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
    own = {game.key: game.prompt(lm, prompts) for game in games}
    other = {game.key: game.for_other_target().prompt(lm, prompts) for game in games}
    scores = lm.score(pairs(utterances, own) + pairs(utterances, other), stop=True)
    table = utterances.copy()
    for suffix, some in [("", scores[: len(table)]), ("_other", scores[len(table) :])]:
        table[f"logprob{suffix}"] = [score.logprob_ended for score in some]
        table[f"logprob_open{suffix}"] = [score.logprob for score in some]
    return table


def pairs(
    utterances: pd.DataFrame, prompts: Mapping[tuple[str, str, str], str]
) -> list[tuple[str, str]]:
    """Each row's utterance, after the prompt of its game."""
    keys = utterances[GAME].itertuples(index=False, name=None)
    return [
        (prompts[key], utterance)
        for key, utterance in zip(keys, utterances["utterance"], strict=True)
    ]


def _as_prompt(question: Question, lm: LanguageModel) -> str:
    return lm.prompt(messages_of(question), prefill=question.prefill)
