"""A model's probability of each logic utterance, summed over the utterance's forms.

With few attributes, every form is listed and scored where it is likely. With many, the list would
grow exponentially. The model then goes wherever it is likely to in the scene's words, and each text
that it reaches is checked for being a form. Both ways find the same forms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.lm import LanguageModel
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import GAME, Scene
from pipeline.reference.speaking.forms import FormBook
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts

FLOOR = 1e-3  # a form is not followed further once its probability is below this
MOST_LISTED = 32  # utterances that are true of one object, as with five attributes


@dataclass(frozen=True)
class Summed:
    """Where a model's probability goes among a scene's logic utterances, in any of their forms."""

    # An utterance whose forms all fell below `FLOOR` has -inf, or is absent if none was listed.
    logprobs: dict[Features, float]
    likeliest: str  # the likeliest form, or empty if every form fell below `FLOOR`
    left_out: float  # at most this much probability was on forms that fell below `FLOOR`

    @property
    def coverage(self) -> float:
        """The probability that the utterances hold together."""
        return float(np.exp(list(self.logprobs.values())).sum())


def has_few_utterances(scene: Scene, domain: Domain) -> bool:
    """Whether it costs little to list all of a scene's utterances in all their forms."""
    most_features = max(len(thing.features) for thing in scene.things)
    return domain.count_utterances(most_features) <= MOST_LISTED


def sum_over_forms(
    lm: LanguageModel, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> list[Summed]:
    """Each game's logic utterances, scored in all their forms."""
    book = FormBook(domain)
    is_listed = [has_few_utterances(game.scene, domain) or not lm.explores for game in games]

    def summed_in(listed: bool) -> list[Summed]:
        chosen = [game for game, way in zip(games, is_listed, strict=True) if way == listed]
        asked = [(game.prompt(lm, prompts), game.scene) for game in chosen]
        return (_by_listing if listed else _by_exploring)(lm, asked, book)

    sums = {listed: iter(summed_in(listed)) for listed in sorted(set(is_listed))}
    return [next(sums[listed]) for listed in is_listed]


def _by_listing(
    lm: LanguageModel, asked: Sequence[tuple[str, Scene]], book: FormBook
) -> list[Summed]:
    meanings = {scene: book.meanings(scene.things) for scene in {scene for _, scene in asked}}
    forms = {scene: list(by_form) for scene, by_form in meanings.items()}
    results = lm.score_likely([(prompt, forms[scene]) for prompt, scene in asked], FLOOR)
    return [
        _summed(meanings[scene], result.logprobs, result.left_out)
        for (_, scene), result in zip(asked, results, strict=True)
    ]


def _by_exploring(
    lm: LanguageModel, asked: Sequence[tuple[str, Scene]], book: FormBook
) -> list[Summed]:
    requests = [(prompt, book.samples(scene.things)) for prompt, scene in asked]
    sums = []
    for (_, scene), (logprobs, left_out) in zip(asked, lm.explore(requests, FLOOR), strict=True):
        meanings = book.meanings_among(logprobs, scene.things)
        sums.append(_summed(meanings, [logprobs[form] for form in meanings], left_out))
    return sums


def _summed(meanings: dict[str, Features], logprobs: Sequence[float], left_out: float) -> Summed:
    """Add up the scores of some forms, which are in the order of `meanings`."""
    sums = dict.fromkeys(meanings.values(), -np.inf)
    reached = {form: x for form, x in zip(meanings, logprobs, strict=True) if x > -np.inf}
    for form, logprob in reached.items():
        sums[meanings[form]] = float(np.logaddexp(sums[meanings[form]], logprob))
    return Summed(sums, max(reached, key=reached.__getitem__, default=""), left_out)


def add_sums(
    lm: LanguageModel, scores: pd.DataFrame, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> pd.DataFrame:
    """Add `logprob_summed` and `logprob_summed_other` to the table of `score_utterances`.

    The new columns differ from `logprob` and `logprob_other` only for the logic utterances of a
    game that is a conversation.

    Args:
        lm: The speaker.
        scores: The table that `score_utterances` returned.
        games: The games of that table.
        prompts: The wording of the prompts.
        domain: Gives the forms of each utterance.
    """
    has_logic = scores["source"].isin(["logic", "both"]).any()
    asked = [game for game in games if game.conversation] if has_logic else []
    controls = [game.for_other_target() for game in asked]
    keys = list(scores[[*GAME, "utterance"]].itertuples(index=False, name=None))
    table = scores.copy()
    for suffix, variants in [("", asked), ("_other", controls)]:
        results = sum_over_forms(lm, variants, prompts, domain) if asked else []
        sums = {
            (*game.key, domain.describe(features)): logprob
            for game, summed in zip(asked, results, strict=True)
            for features, logprob in summed.logprobs.items()
        }
        # A sum leaves out the forms below `FLOOR`, but the domain's own form is scored however
        # unlikely it is. So the larger of the two is nearer the truth.
        row_sums = [sums.get(key, -np.inf) for key in keys]
        table[f"logprob_summed{suffix}"] = np.maximum(table[f"logprob{suffix}"], row_sums)
    return table
