"""A game as the model meets it: a target, among objects in some order, in some wording."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from pipeline.io import notices
from pipeline.lm import LanguageModel, Model, Question
from pipeline.lm.conversation import messages_of
from pipeline.reference.scenes import GAME, Scene, Thing
from pipeline.reference.speaking.prompts import Prompts, object_list

ANSWER_ROOM = 48  # tokens of the model's context that the examples must leave free for the answer


@dataclass(frozen=True)
class Conversation:
    """What surrounds a game's objects, in a wording of conf/conversations/."""

    message: str
    prefill: str = ""
    written: tuple[tuple[str, str], ...] = ()  # the role and content of each opening turn
    # For each example, what was asked, and what was answered after the prefill.
    examples: tuple[tuple[str, str], ...] = ()

    def question(self, text: str, model: Model, seed: int = 0) -> Question:
        """All that a model is shown, when the user's last turn is `text`.

        A model that takes no prefill sees none in the examples either. If the model's context has
        no room for all the examples, the first ones are left out, with a warning.
        """
        prefill = self.prefill if model.takes_prefill else ""
        turns = []
        for asked, answer in self.examples:
            turns += [("user", asked), ("assistant", prefill + answer)]
        question = Question(text, seed, earlier=(*self.written, *turns), prefill=prefill)
        if not self.examples or not isinstance(model, LanguageModel):
            return question
        if model.fits(_as_prompt(question, model), "", ANSWER_ROOM):
            return question
        notices.warn(
            f"{model.spec.label} takes at most {model.text.vocabulary.limit} tokens, so some "
            "prompts lose their first examples. To ask with none, set conversations=none."
        )
        return replace(self, examples=self.examples[1:]).question(text, model, seed)

    def ask(self, listing: Sequence[Thing], target: Thing) -> str:
        """The user's turn. The objects are numbered if the message names the target by number."""
        objects = object_list(listing, numbered="{number}" in self.message)
        return self.message.format(
            objects=objects, target=target.description, number=listing.index(target) + 1
        )


@dataclass(frozen=True)
class Game:
    """A scene as one prompt shows it: with one target, in one wording and one order of objects."""

    scene: Scene
    target: Thing
    wording: str
    order: int
    listing: Sequence[Thing]
    # None for a wording of conf/prompt/, which is a single message.
    conversation: Conversation | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        """The game's values in the `GAME` columns."""
        return self.scene.id, self.target.id, f"{self.wording}/{self.order}"

    @property
    def columns(self) -> dict[str, str]:
        """The columns that all of the game's rows share."""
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
        """The other-target control: this game, but with the next object as its target."""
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
        """The question for a model that is to write its own answer."""
        if not self.conversation:
            return Question(self.message(prompts), seed)
        return self.conversation.question(self.message(prompts), model, seed)


def games_of(
    scenes: Iterable[Scene], wordings: Sequence[str], orders: int, seed: int
) -> list[Game]:
    """A game for every target of every scene, in every wording and order.

    A scene's games in one order share their listing, and so their prompts start alike.

    Args:
        scenes: The scenes to play.
        wordings: Names of wordings, from conf/prompt/ or conf/conversations/.
        orders: How many times each scene's objects are shuffled.
        seed: The seed of the shuffles.
    """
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
    """Add the model's log probabilities to a table of utterances.

    `logprob_open` is that of the utterance's words (Jian, Eq. 3.4), and `logprob` also counts
    ending the utterance there. The `_other` columns hold these two scores after the prompt for
    another target.

    Args:
        lm: The speaker.
        utterances: A table with the `GAME` columns and `utterance`.
        games: The games that the table names.
        prompts: The wording of the prompts.
    """
    games = list(games)
    target_prompts = {game.key: game.prompt(lm, prompts) for game in games}
    other_prompts = {game.key: game.for_other_target().prompt(lm, prompts) for game in games}
    requests = pairs(utterances, target_prompts) + pairs(utterances, other_prompts)
    all_scores = lm.score(requests, stop=True)
    table = utterances.copy()
    for suffix, scores in [("", all_scores[: len(table)]), ("_other", all_scores[len(table) :])]:
        table[f"logprob{suffix}"] = [score.logprob_ended for score in scores]
        table[f"logprob_open{suffix}"] = [score.logprob for score in scores]
    return table


def pairs(
    utterances: pd.DataFrame, prompts: Mapping[tuple[str, str, str], str]
) -> list[tuple[str, str]]:
    """For each row of the table, the prompt of the row's game and the row's utterance."""
    keys = utterances[GAME].itertuples(index=False, name=None)
    return [
        (prompts[key], utterance)
        for key, utterance in zip(keys, utterances["utterance"], strict=True)
    ]


def _as_prompt(question: Question, lm: LanguageModel) -> str:
    return lm.prompt(messages_of(question), prefill=question.prefill)
