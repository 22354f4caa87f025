"""What a model is asked on the ladder: each pair of scenes, under each of the two questions."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.reference.domain import Domain
from pipeline.reference.ladder.rungs import (
    DEGEN,
    RUNGS,
    Contrast,
    Rung,
    contrasts,
    shortest_descriptions,
    target_of,
    versions,
)
from pipeline.reference.ladder.settings import LadderSettings
from pipeline.reference.speaking.conversations import Conversations, Example
from pipeline.reference.speaking.games import Game

# `default` asks what the model does when it is shown only the format. `taught` asks what it can do
# after examples that say only what is needed.
QUESTIONS = ("default", "taught")


@dataclass(frozen=True)
class Trial:
    """One scene of a pair, as a model meets it."""

    question: str
    contrast: Contrast
    game: Game

    def rows(
        self, speaker: str, mentioned: dict[str, float], **more: object
    ) -> Iterator[dict[str, object]]:
        """A row of ladder.parquet for each attribute under test.

        Args:
            speaker: The speaker's name.
            mentioned: How often the speaker mentions each attribute.
            more: The values of further columns.
        """
        pair, game = self.contrast, self.game
        for attribute, needing in pair.needed_in.items():
            yield {
                "speaker": speaker,
                "question": self.question,
                "rung": pair.rung,
                "matched": pair.matched,
                "design": pair.design,
                "pair": pair.id,
                "wording": game.wording,
                "scene": game.scene.id,
                "objects": "; ".join(thing.description for thing in game.listing),
                "target": game.target.description,
                "attribute": attribute,
                "needed": game.scene == pair.scenes[needing],
                "mentioned": mentioned[attribute],
                **more,
            }


def trials_of(
    domain: Domain,
    conversations: Conversations,
    wordings: Sequence[str],
    settings: LadderSettings,
    seed: int,
) -> list[Trial]:
    """Every trial of the chosen rungs.

    Args:
        domain: The attributes of the objects, and their words.
        conversations: The wordings that show examples, and the vocabulary of those examples.
        wordings: The names of the wordings. They take the pairs in turn, so more cost no more.
        settings: The rungs, and the numbers of pairs and of examples.
        seed: Decides the scenes, the examples and the wording of each pair.
    """
    if not wordings:
        return []
    trials = []
    for rung in (rung for rung in RUNGS if rung in settings.rungs):
        for matched in versions(rung, domain):
            vocabulary = conversations.vocabulary_for(domain)
            teaching = {}  # for each wording, the conversation whose examples follow need
            for name in wordings:
                examples = need_examples(
                    rung, matched, vocabulary, settings.examples, f"{seed}/{name}"
                )
                teaching[name] = conversations.wordings[name].after(examples)
            asked = [
                (contrast, game)
                for n, contrast in enumerate(contrasts(rung, matched, domain, settings.pairs, seed))
                for game in contrast.games(_wording_of(n, wordings, f"{seed}/{rung}"))
            ]
            games = conversations.attach([game for _, game in asked], domain, seed)
            for (contrast, _), game in zip(asked, games, strict=True):
                taught_game = replace(game, conversation=teaching[game.wording])
                trials += [Trial("default", contrast, game), Trial("taught", contrast, taught_game)]
    return trials


def _wording_of(pair: int, wordings: Sequence[str], seed: str) -> str:
    """The wording whose turn it is at this pair.

    Each round is shuffled, so that no wording keeps to one condition or one position of the target.
    """
    round_number, place = divmod(pair, len(wordings))
    shuffled = random.Random(f"{seed}/{round_number}").sample(wordings, len(wordings))
    return shuffled[place]


def need_examples(
    rung: Rung, matched: bool, vocabulary: Domain, count: int, seed: str
) -> list[Example]:
    """Scenes of a rung's own kind, each with a shortest description.

    Half are the first scenes of their pairs, and half are the second.
    """
    rng = random.Random(seed)
    pool = contrasts(rung, matched, vocabulary, max(count, 3 * len(DEGEN)), rng.getrandbits(32))
    examples = []
    for n, contrast in enumerate(rng.sample(pool, count)):
        scene = contrast.scenes[n % 2]
        target = target_of(scene)
        features = rng.choice(shortest_descriptions(scene, target, vocabulary))
        examples.append((scene.things, target, vocabulary.describe(features)))
    return rng.sample(examples, count)
