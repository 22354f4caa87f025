"""The tagger of grounding acts: T5's encoder with LoRA, and one logistic output for each act."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm
from tqdm import tqdm

from pipeline.errors import UserError
from pipeline.grounding.cases import Case
from pipeline.grounding.training.acts import degree
from pipeline.grounding.training.dialogues import Dialogues
from pipeline.grounding.turns import Turn, turns_in
from pipeline.lm import LanguageModel
from pipeline.lm.tree import Tokens
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, TrainingSettings, plan

log = logging.getLogger(__name__)

ENCODED_AT_ONCE = 5
TAGGED_AT_ONCE = 100


@dataclass(frozen=True)
class _Input:
    tokens: Tokens
    own: int  # how many of the first are the turn's own; the rest are the turn before


class Tagger:
    """Trains on the labelled turns of some dialogues."""

    def __init__(
        self, lm: LanguageModel, dialogues: Dialogues, settings: TrainingSettings, job: Job
    ) -> None:
        self._lm = lm
        turns, inputs = self._labelled(dialogues)
        self.acts = sorted({act for _, turn in turns for act in turn.acts})
        labels = self._labels(turns)
        self.frequency = labels.mean(0)
        steps = plan([len(x.tokens) for x in inputs], settings, job.seed)

        self._learner = Learner(lm, settings, job)
        device = self._learner.model.device
        self._head = torch.nn.Linear(self._learner.model.config.d_model, len(self.acts)).to(device)
        targets = torch.tensor(labels, dtype=torch.float32, device=device)
        # Rare acts count for more, but not for as much as would drown them in false alarms.
        weight = ((len(targets) - targets.sum(0)).clamp(min=1) / targets.sum(0)).sqrt()

        def loss(batch: list[int]) -> Tensor:
            logits = self._logits([inputs[i] for i in batch])
            return binary_cross_entropy_with_logits(logits, targets[batch], pos_weight=weight)

        task = [[x.tokens for x in inputs], labels.tolist()]
        losses = self._learner.train(loss, steps, task, dict(self._head.named_parameters()))
        counts = dict(zip(self.acts, labels.sum(0).tolist(), strict=True))
        self.notes = steps.counts | {"losses": losses, "labels": counts}

    def test(self, dialogues: Dialogues) -> pd.DataFrame:
        """A row for each labelled turn and each act, as `acts.f1_by_act` takes them."""
        turns, inputs = self._labelled(dialogues)
        guesses = [self._named(row) for row in self._guess(inputs)]
        frequency = dict(zip(self.acts, self.frequency, strict=True))
        acts = sorted({*self.acts, *(act for _, turn in turns for act in turn.acts)})
        rows = [
            (
                name,
                turn.row,
                turn.text,
                act,
                act in turn.acts,
                act in guess,
                frequency.get(act, 0.0),
            )
            for (name, turn), guess in zip(turns, guesses, strict=True)
            for act in acts
        ]
        return pd.DataFrame(
            rows, columns=["dialogue", "row", "text", "act", "label", "tagger", "frequency"]
        )

    def tag(self, cases: Sequence[Case]) -> pd.DataFrame:
        """A row for each turn in each case's context, with its acts and its degree of grounding."""
        contexts = [(case, turns_in(case.context)) for case in cases]
        if untagged := [case.id for case, turns in contexts if not turns]:
            log.warning(
                "%d cases, such as %s, get no acts: no line of theirs opens with a speaker's tag, such as `A: `.",
                *(len(untagged), untagged[0]),
            )
        places = [(case.id, turn.row, turn.text) for case, turns in contexts for turn in turns]
        guesses = self._guess(
            [x for case, turns in contexts for x in self._inputs(f"case {case.id}", turns)]
        )
        rows = [
            (*place, " ".join(x), degree(x))
            for place, x in zip(places, map(self._named, guesses), strict=True)
        ]
        return pd.DataFrame(rows, columns=["case", "line", "text", "acts", "degree"])

    def _labelled(self, dialogues: Dialogues) -> tuple[list[tuple[str, Turn]], list[_Input]]:
        found = [
            ((name, turn), x)
            for name, turns in dialogues.items()
            for turn, x in zip(turns, self._inputs(name, turns), strict=True)
            if turn.acts
        ]
        if not found:
            raise UserError(
                "No turn of these dialogues has a grounding act.", "Fetch the release again."
            )
        return [turn for turn, _ in found], [x for _, x in found]

    def _inputs(self, name: str, turns: Sequence[Turn]) -> list[_Input]:
        inputs = []
        for before, turn in zip([None, *turns], turns, strict=False):
            who = "they" if before and before.speaker != turn.speaker else "I"
            text = f"{turn.text} | after {who} said: {before.text}" if before else turn.text
            text, own = self._lm.literal(text), self._lm.literal(turn.text)
            if not self._lm.fits(text, ""):
                raise UserError(
                    f"A turn of {name} is too long for the tagger.", "Split it into several lines."
                )
            inputs.append(
                _Input(self._lm.text.split(text, "")[0], len(self._lm.text.split(own, "")[0]))
            )
        return inputs

    def _labels(self, turns: Sequence[tuple[str, Turn]]) -> NDArray[np.bool_]:
        return np.array([[act in turn.acts for act in self.acts] for _, turn in turns])

    def _logits(self, inputs: Sequence[_Input]) -> Tensor:
        """Turns vary widely in length, so they are encoded in small groups of like length, with little padding."""
        ordered, means = sorted(set(inputs), key=_by_length), {}
        for at in range(0, len(ordered), ENCODED_AT_ONCE):
            some = ordered[at : at + ENCODED_AT_ONCE]
            for x, states in zip(
                some, self._learner.encode([x.tokens for x in some])[0], strict=True
            ):
                means[x] = states[: x.own].float().mean(0)
        pooled = torch.stack([means[x] for x in inputs])
        return self._head(layer_norm(pooled, pooled.shape[1:]))

    @torch.no_grad()
    def _guess(self, inputs: Sequence[_Input]) -> list[list[float]]:
        distinct = sorted(set(inputs), key=_by_length)
        logits: dict[_Input, list[float]] = {}
        for at in tqdm(range(0, len(distinct), TAGGED_AT_ONCE), desc="tag", delay=1, mininterval=2):
            some = distinct[at : at + TAGGED_AT_ONCE]
            logits |= dict(zip(some, self._logits(some).tolist(), strict=True))
        return [logits[x] for x in inputs]

    def _named(self, logits: list[float]) -> list[str]:
        """The acts that are more likely than not, or else the likeliest."""
        return [
            act
            for act, logit in zip(self.acts, logits, strict=True)
            if logit > 0 or logit == max(logits)
        ]


def _by_length(x: _Input) -> tuple[int, Tokens, int]:
    return len(x.tokens), x.tokens, x.own
