"""Fine-tuning on whole dialogues (Mohapatra et al., section A.3), which the paper calls CLM."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.grounding.cases import shortened
from pipeline.grounding.training.dialogues import Dialogues, Split
from pipeline.grounding.turns import Turn
from pipeline.lm import LanguageModel
from pipeline.lm.tree import Tokens
from pipeline.train.plan import Job, TrainingSettings, plan

WINDOW = 160  # tokens in an example, unless one turn is longer
VALIDATION_TOKENS = 6000
STOPPING_TOKENS = 1500  # of those, for each check during training


def finetune(
    lm: LanguageModel, split: Split, settings: TrainingSettings, job: Job, to: Path
) -> dict[str, Any]:
    """Train an adapter to predict the dialogues, and return the counts and the losses.

    Args:
        lm: The model to adapt.
        split: The dialogues to train on, and those that may decide when training stops.
        settings: The adapter's size, and how long and how fast to train.
        job: The seed, the device, and where checkpoints are kept.
        to: The folder in which to save the adapter.
    """
    from pipeline.train.lora import Learner

    examples = [lm.text.split(*pair) for pair in examples_of(lm, split.train)]
    lengths = [len(prompt) + len(response) for prompt, response in examples]
    steps = plan(lengths, settings, job.seed)
    learner = Learner(lm, settings, job)

    def cross_entropy(batch: Sequence[tuple[Tokens, Tokens]]) -> Any:
        return -learner.logprobs(batch).sum() / sum(len(response) for _, response in batch)

    task: list[Any] = examples
    validation = None
    if settings.stops_early:
        first = _first(lm, examples_of(lm, split.validation), STOPPING_TOKENS)
        held_out = [lm.text.split(*pair) for pair in first]
        task = [examples, held_out]

        def validation() -> float:
            losses = [cross_entropy([example]).item() for example in held_out]
            return float(np.average(losses, weights=[len(response) for _, response in held_out]))

    def loss(batch: list[int]) -> Any:
        return cross_entropy([examples[i] for i in batch])

    losses = learner.train(loss, steps, task, validation=validation)
    learner.save(to)
    return steps.counts | learner.stop | {"losses": losses}


def validate(lm: LanguageModel, dialogues: Dialogues, capped: bool) -> dict[str, Any]:
    """The perplexity of the dialogues or, if `capped`, of their first few thousand tokens."""
    pairs = examples_of(lm, dialogues)
    scored = _first(lm, pairs, VALIDATION_TOKENS) if capped else pairs
    logprobs = [logprob for score in lm.score(scored) for logprob in score.token_logprobs]
    return {
        "perplexity": float(np.exp(-np.mean(logprobs))),
        "examples_scored": len(scored),
        "examples": len(pairs),
    }


def examples_of(lm: LanguageModel, dialogues: Dialogues) -> list[tuple[str, str]]:
    """(prompt, response) pairs that cover every turn once.

    A causal model predicts runs of whole turns. An encoder-decoder predicts each turn from the
    turns before it.
    """
    cut = _single_turns if lm.text.vocabulary.encoder_decoder else _runs_of_turns
    pairs = []
    for name, turns in dialogues.items():
        for prompt, response in cut(lm, turns):
            pair = lm.literal(prompt), lm.literal(response)
            if not lm.fits(*pair):
                raise UserError(
                    f"A part of {name} is too long for {lm.spec.label}.", "Use a longer context."
                )
            pairs.append(pair)
    return pairs


def _first(lm: LanguageModel, pairs: list[tuple[str, str]], tokens: int) -> list[tuple[str, str]]:
    """The first pairs that have at most so many tokens together, and at least one pair."""
    running_totals = accumulate(sum(map(len, lm.text.split(*pair))) for pair in pairs)
    return pairs[: max(1, sum(total <= tokens for total in running_totals))]


def _runs_of_turns(lm: LanguageModel, turns: Sequence[Turn]) -> Iterator[tuple[str, str]]:
    run = ""
    for turn in turns:
        if run and _length(lm, run + turn.line) >= WINDOW:
            yield "", run
            run = ""
        run += f"{turn.line}\n"
    yield "", run


def _single_turns(lm: LanguageModel, turns: Sequence[Turn]) -> Iterator[tuple[str, str]]:
    for n, turn in enumerate(turns):
        history = "\n".join([*(earlier.line for earlier in turns[:n]), turn.tag])
        yield shortened(history, lambda text: _length(lm, text) < WINDOW), f" {turn.text}"


def _length(lm: LanguageModel, text: str) -> int:
    return len(lm.text.controls.encode(lm.literal(text)))
