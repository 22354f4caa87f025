"""Coverage and truthfulness of each conversation, which is all that the default wording is chosen by."""

import sys

import numpy as np
import yaml

from pipeline import load_model
from pipeline.harness.paths import PACKAGED
from pipeline.harness.settings import section_at
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.rungs import RUNGS, contrasts
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.forms import sum_over_forms

SCENES, SEED = 12, 7


def option(name):
    return yaml.safe_load((PACKAGED / f"conf/{name}.yaml").read_text())


def main(model="HuggingFaceTB/SmolLM2-135M-Instruct"):
    lm, domain = load_model(model), Domain(**option("domain/furniture"))
    prompts, conversations = (
        section_at(["prompt"])(**option("prompt/default")),
        Conversations(**option("conversations/default")),
    )
    pairs = [pair for rung in RUNGS for pair in contrasts(rung, True, domain, SCENES, SEED)]
    print("| Wording | Coverage | Probability on true descriptions |\n|---|---|---|")
    for wording in conversations.wordings:
        games = conversations.attach(
            [pair.games(wording)[n % 2] for n, pair in enumerate(pairs)], domain, 0
        )
        sums = sum_over_forms(lm, games, prompts, domain)
        true = [
            sum(
                np.exp(logprob)
                for said, logprob in summed.logprobs.items()
                if said <= game.target.features
            )
            for game, summed in zip(games, sums, strict=True)
        ]
        print(f"| `{wording}` | {np.mean([x.coverage for x in sums]):.2f} | {np.mean(true):.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
