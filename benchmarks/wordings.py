"""The coverage and truthfulness of each conversation, which alone decide the default wording."""

import sys

import numpy as np
import yaml

from pipeline import load_model
from pipeline.harness.paths import PACKAGED
from pipeline.harness.settings import section_at
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.rungs import RUNGS, contrasts
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.sums import sum_over_forms

SCENES, SEED = 12, 7


def option(name):
    return yaml.safe_load((PACKAGED / f"conf/{name}.yaml").read_text())


def probability_of_truth(game, summed):
    """The model's probability of giving any description that is true of the game's target."""
    return sum(
        np.exp(logprob)
        for features, logprob in summed.logprobs.items()
        if features <= game.target.features
    )


def main(model="HuggingFaceTB/SmolLM2-135M-Instruct"):
    lm = load_model(model)
    domain = Domain(**option("domain/furniture"))
    prompts = section_at(["prompt"])(**option("prompt/default"))
    conversations = Conversations(**option("conversations/default"))
    pairs = [pair for rung in RUNGS for pair in contrasts(rung, True, domain, SCENES, SEED)]
    print("| Wording | Coverage | Probability on true descriptions |\n|---|---|---|")
    for wording in conversations.wordings:
        one_of_each_pair = [pair.games(wording)[n % 2] for n, pair in enumerate(pairs)]
        games = conversations.attach(one_of_each_pair, domain, 0)
        sums = sum_over_forms(lm, games, prompts, domain)
        coverage = np.mean([summed.coverage for summed in sums])
        truthfulness = np.mean(
            [probability_of_truth(game, summed) for game, summed in zip(games, sums, strict=True)]
        )
        print(f"| `{wording}` | {coverage:.2f} | {truthfulness:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
