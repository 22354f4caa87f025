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
    """What the tagger reads of a turn: the turn itself, and then the turn before."""

    tokens: Tokens
    turn_length: int  # how many of the first tokens belong to the turn itself


class Tagger:
    """A tagger that is trained, as it is made, on the labelled turns of some dialogues."""

    def __init__(
        self, lm: LanguageModel, dialogues: Dialogues, settings: TrainingSettings, job: Job
    ) -> None:
        self._lm = lm
        turns, inputs = self._labelled(dialogues)
        self.acts = sorted({act for _, turn in turns for act in turn.acts})
        labels = self._labels(turns)
        self.frequency = labels.mean(0)
        token_lists = [example.tokens for example in inputs]
        steps = plan([len(tokens) for tokens in token_lists], settings, job.seed)

        self._learner = Learner(lm, settings, job)
        device = self._learner.model.device
        self._head = torch.nn.Linear(self._learner.model.config.d_model, len(self.acts)).to(device)
        targets = torch.tensor(labels, dtype=torch.float32, device=device)
        # Rare acts count for more, but not for as much as would drown them in false alarms.
        positives = targets.sum(0)
        negatives = (len(targets) - positives).clamp(min=1)
        weight = (negatives / positives).sqrt()

        def loss(batch: list[int]) -> Tensor:
            logits = self._logits([inputs[i] for i in batch])
            return binary_cross_entropy_with_logits(logits, targets[batch], pos_weight=weight)

        task = [token_lists, labels.tolist()]
        losses = self._learner.train(loss, steps, task, dict(self._head.named_parameters()))
        counts = dict(zip(self.acts, labels.sum(0).tolist(), strict=True))
        self.notes = steps.counts | {"losses": losses, "labels": counts}

    def test(self, dialogues: Dialogues) -> pd.DataFrame:
        """A row for each labelled turn and each act, as `acts.f1_by_act` takes them."""
        turns, inputs = self._labelled(dialogues)
        guesses = self._guess(inputs)
        frequencies = dict(zip(self.acts, self.frequency, strict=True))
        acts = sorted(set(self.acts) | {act for _, turn in turns for act in turn.acts})
        rows = []
        for (name, turn), guess in zip(turns, guesses, strict=True):
            for act in acts:
                label, guessed = act in turn.acts, act in guess
                frequency = frequencies.get(act, 0.0)
                rows.append((name, turn.row, turn.text, act, label, guessed, frequency))
        columns = ["dialogue", "row", "text", "act", "label", "tagger", "frequency"]
        return pd.DataFrame(rows, columns=columns)

    def tag(self, cases: Sequence[Case]) -> pd.DataFrame:
        """A row for each turn in each case's context, with its acts and its degree of grounding."""
        contexts = [(case, turns_in(case.context)) for case in cases]
        if untagged := [case.id for case, turns in contexts if not turns]:
            log.warning(
                "%d cases, such as %s, get no acts: "
                "no line of theirs opens with a speaker's tag, such as `A: `.",
                len(untagged),
                untagged[0],
            )
        places, inputs = [], []
        for case, turns in contexts:
            places += [(case.id, turn.row, turn.text) for turn in turns]
            inputs += self._inputs(f"case {case.id}", turns)
        rows = [
            (*place, " ".join(acts), degree(acts))
            for place, acts in zip(places, self._guess(inputs), strict=True)
        ]
        return pd.DataFrame(rows, columns=["case", "line", "text", "acts", "degree"])

    def _labelled(self, dialogues: Dialogues) -> tuple[list[tuple[str, Turn]], list[_Input]]:
        """The turns that have acts, each with its dialogue's name, and the inputs for them."""
        labelled, inputs = [], []
        for name, turns in dialogues.items():
            for turn, example in zip(turns, self._inputs(name, turns), strict=True):
                if turn.acts:
                    labelled.append((name, turn))
                    inputs.append(example)
        if not labelled:
            raise UserError(
                "No turn of these dialogues has a grounding act.", "Fetch the release again."
            )
        return labelled, inputs

    def _inputs(self, name: str, turns: Sequence[Turn]) -> list[_Input]:
        inputs = []
        for previous, turn in zip([None, *turns], turns, strict=False):
            text = turn.text
            if previous:
                who = "I" if previous.speaker == turn.speaker else "they"
                text += f" | after {who} said: {previous.text}"
            text = self._lm.literal(text)
            if not self._lm.fits(text, ""):
                raise UserError(
                    f"A turn of {name} is too long for the tagger.", "Split it into several lines."
                )
            tokens, _ = self._lm.text.split(text, "")
            turn_tokens, _ = self._lm.text.split(self._lm.literal(turn.text), "")
            inputs.append(_Input(tokens, len(turn_tokens)))
        return inputs

    def _labels(self, turns: Sequence[tuple[str, Turn]]) -> NDArray[np.bool_]:
        return np.array([[act in turn.acts for act in self.acts] for _, turn in turns])

    def _logits(self, inputs: Sequence[_Input]) -> Tensor:
        """Each act's logit for each input, from the encoder's mean state over the turn's tokens.

        Turns vary widely in length, so they are encoded in small groups of like length, which
        need little padding.
        """
        distinct = sorted(set(inputs), key=_by_length)
        mean_states = {}
        for start in range(0, len(distinct), ENCODED_AT_ONCE):
            group = distinct[start : start + ENCODED_AT_ONCE]
            encoded = self._learner.encode([example.tokens for example in group])[0]
            for example, states in zip(group, encoded, strict=True):
                mean_states[example] = states[: example.turn_length].float().mean(0)
        pooled = torch.stack([mean_states[example] for example in inputs])
        return self._head(layer_norm(pooled, pooled.shape[1:]))

    @torch.no_grad()
    def _guess(self, inputs: Sequence[_Input]) -> list[list[str]]:
        """The acts that the tagger gives each input."""
        distinct = sorted(set(inputs), key=_by_length)
        logits: dict[_Input, list[float]] = {}
        starts = range(0, len(distinct), TAGGED_AT_ONCE)
        for start in tqdm(starts, desc="tag", delay=1, mininterval=2):
            batch = distinct[start : start + TAGGED_AT_ONCE]
            logits |= dict(zip(batch, self._logits(batch).tolist(), strict=True))
        return [self._likely_acts(logits[example]) for example in inputs]

    def _likely_acts(self, logits: list[float]) -> list[str]:
        """The acts that are more likely than not, or else the likeliest."""
        return [
            act
            for act, logit in zip(self.acts, logits, strict=True)
            if logit > 0 or logit == max(logits)
        ]


def _by_length(example: _Input) -> tuple[int, Tokens, int]:
    """A sorting key that breaks every tie, so that the order never depends on a set's."""
    return len(example.tokens), example.tokens, example.turn_length
