"""Simulated speakers on the ladder. They read only a game's list of objects and its target."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from pipeline.reference.ladder import speakers
from pipeline.reference.ladder.rungs import RUNGS
from pipeline.reference.ladder.settings import LadderSettings
from pipeline.reference.ladder.trials import trials_of
from pipeline.reference.report.ladder_findings import of_ladder
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.sums import Summed
from tests.helpers import FURNITURE, read_yaml

CONVERSATIONS = Conversations(**read_yaml("conf/conversations/default.yaml"))
SETTINGS = LadderSettings(**read_yaml("params.yaml")["ladder"] | {"rungs": RUNGS, "pairs": 27})


def length_only(text, said, game):
    return -0.1 * len(text)


def literal(text, said, game):
    return -np.log(len(text)) if said <= game.target.features else -np.inf


def word_counting(text, said, game):
    """Likes a word of the target's the more, the rarer it is in the list."""
    listed = " ".join(thing.description for thing in game.listing).replace(",", "").split()
    rarity = [
        1.5 - 4 * (listed.count(word) - 1) / len(game.listing)
        for word in text.replace(",", "").split()[1:]
    ]
    return sum(rarity) - 1.5 * ("thing" in text) if said <= game.target.features else -np.inf


def pragmatic(text, said, game):
    identifies = game.scene.truth([said]).sum() == 1 and "type" in dict(said)
    return 9 * identifies - 3 * len(said) if said <= game.target.features else -np.inf


def says_everything(text, said, game):
    return 6 * len(said) if said <= game.target.features else -np.inf


def trials(seed=0, domain=FURNITURE, **changes):
    return trials_of(
        domain,
        CONVERSATIONS,
        list(CONVERSATIONS.wordings),
        SETTINGS.model_copy(update=changes),
        seed,
    )


def climb(speaker, seed=0, noise=0.0, coverage=0.9, asked=None, **changes):
    """The findings on a simulated speaker.

    Its log-weights get fresh noise in every game, as a model's do with every prompt.
    """
    asked, rng, sums = asked or trials(seed, **changes), np.random.default_rng(seed), []
    for trial in asked:
        logic = logic_utterances(trial.game.scene.things, FURNITURE)
        weights = [speaker(text, said, trial.game) for text, said in logic.items()] + rng.normal(
            0, noise, len(logic)
        )
        sums.append(
            Summed(
                dict(zip(logic.values(), log_softmax(weights) + np.log(coverage), strict=True)),
                "",
                0,
            )
        )
    controls = speakers.controls(
        [trial for trial in asked if trial.question == "default"], FURNITURE
    )
    table = pd.DataFrame(
        [*controls, *speakers.of_sums("model", asked, sums)], columns=speakers.COLUMNS
    )
    return of_ladder([table], None, SETTINGS.margin)
