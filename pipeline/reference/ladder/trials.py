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

# What the model does given only the format, and what it can do given examples that say only what is needed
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
        """A row of ladder.parquet for each attribute under test, given how often a speaker mentions each."""
        pair, game = self.contrast, self.game
        for attribute, needing in pair.needed_in.items():
            yield {
                **{
                    "speaker": speaker,
                    "question": self.question,
                    "rung": pair.rung,
                    "matched": pair.matched,
                },
                **{
                    "design": pair.design,
                    "pair": pair.id,
                    "wording": game.wording,
                    "scene": game.scene.id,
                },
                **{
                    "objects": "; ".join(x.description for x in game.listing),
                    "target": game.target.description,
                },
                **{"attribute": attribute, "needed": game.scene == pair.scenes[needing]},
                **{"mentioned": mentioned[attribute], **more},
            }


def trials_of(
    domain: Domain,
    conversations: Conversations,
    wordings: Sequence[str],
    settings: LadderSettings,
    seed: int,
) -> list[Trial]:
    """Every trial of the chosen rungs. The wordings take the pairs in turn, so more wordings cost no more."""
    trials = []
    for rung in (rung for rung in RUNGS if rung in settings.rungs and wordings):
        for matched in versions(rung, domain):
            vocabulary, taught = conversations.vocabulary_for(domain), {}
            for name in wordings:
                examples = need_examples(
                    rung, matched, vocabulary, settings.examples, f"{seed}/{name}"
                )
                taught[name] = conversations.wordings[name].after(examples)
            asked = [
                (contrast, game)
                for n, contrast in enumerate(contrasts(rung, matched, domain, settings.pairs, seed))
                for game in contrast.games(_turn_of(n, wordings, f"{seed}/{rung}"))
            ]
            games = conversations.attach([game for _, game in asked], domain, seed)
            for (contrast, _), game in zip(asked, games, strict=True):
                trials.append(Trial("default", contrast, game))
                trials.append(
                    Trial("taught", contrast, replace(game, conversation=taught[game.wording]))
                )
    return trials


def _turn_of(pair: int, wordings: Sequence[str], seed: str) -> str:
    """Each round of the wordings is shuffled, so that none keeps to one condition or one position of the target."""
    rounds, place = divmod(pair, len(wordings))
    return random.Random(f"{seed}/{rounds}").sample(wordings, len(wordings))[place]


def need_examples(
    rung: Rung, matched: bool, vocabulary: Domain, count: int, seed: str
) -> list[Example]:
    """Scenes of a rung's own kind, each with a shortest description. Half are first scenes of their pairs."""
    rng = random.Random(seed)
    pool = contrasts(rung, matched, vocabulary, max(count, 3 * len(DEGEN)), rng.getrandbits(32))
    examples = []
    for n, contrast in enumerate(rng.sample(pool, count)):
        scene = contrast.scenes[n % 2]
        said = rng.choice(shortest_descriptions(scene, target_of(scene), vocabulary))
        examples.append((scene.things, target_of(scene), vocabulary.describe(said)))
    return rng.sample(examples, count)
