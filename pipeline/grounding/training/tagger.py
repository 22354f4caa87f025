"""The tagger of grounding acts: T5's encoder with LoRA, and one logistic output for each act."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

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
from pipeline.grounding.training.written_acts import written_exchanges
from pipeline.grounding.turns import Turn, turns_in
from pipeline.lm import LanguageModel
from pipeline.lm.tree import Tokens
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, TrainingSettings, plan

log = logging.getLogger(__name__)

ENCODED_AT_ONCE = 5
TAGGED_AT_ONCE = 100
OVER_GUESS = 1.15  # F1 is best where an uncertain act is guessed more often than it occurs
LEAST_RATE = 0.01  # the share of turns that get the rarest acts
FEW_WORDS = 4  # a turn that mends a typo has no more


@dataclass(frozen=True)
class _Input:
    """What the tagger reads of a turn: the turn itself, and then the turn before."""

    tokens: Tokens
    turn_length: int  # how many of the first tokens belong to the turn itself


class Tagger:
    """A tagger that is trained, as it is made, on the labelled turns of some dialogues.

    Args:
        lm: An encoder-decoder.
        dialogues: The dialogues to train on.
        validation: The dialogues that may decide when training stops.
        settings: The adapter's size, and how long and how fast to train.
        job: The seed, the device, and where checkpoints are kept.
        rare_acts: Whether to help with acts that the dialogues seldom have. The tagger then also
            trains on model-written exchanges, is told of echoes, and has a threshold for each act.
    """

    def __init__(
        self,
        lm: LanguageModel,
        dialogues: Dialogues,
        validation: Dialogues,
        settings: TrainingSettings,
        job: Job,
        rare_acts: bool = False,
    ) -> None:
        self._lm, self._rare_acts = lm, rare_acts
        written = written_exchanges(job.seed) if rare_acts else {}
        turns, inputs = self._labelled(dialogues | written)
        self.acts = sorted({act for _, turn in turns for act in turn.acts})
        labels = self._labels(turns)
        given = labels[[name not in written for name, _ in turns]]
        self.frequency = given.mean(0)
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
        validate = None
        if settings.stops_early:
            held_out, held_out_inputs = self._labelled(validation)
            answers = torch.tensor(self._labels(held_out), dtype=torch.float32, device=device)
            task += [[example.tokens for example in held_out_inputs], answers.tolist()]

            def validate() -> float:
                """Summed over acts, since a mean would be too small for its changes to count."""
                logits = self._all_logits(held_out_inputs)
                mean = binary_cross_entropy_with_logits(logits, answers, pos_weight=weight)
                return mean.item() * len(self.acts)

        head = dict(self._head.named_parameters())
        losses = self._learner.train(loss, steps, task, head, validate)
        counts = dict(zip(self.acts, given.sum(0).tolist(), strict=True))
        self.notes = steps.counts | self._learner.stop | {"losses": losses, "labels": counts}
        self.notes["written_exchanges"] = len(written)
        self._thresholds = (
            self._thresholds_on(validation) if rare_acts else np.zeros(len(self.acts))
        )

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

    def _thresholds_on(self, dialogues: Dialogues) -> NDArray[np.float64]:
        """The logits above which each act is given a little more often than it was in training."""
        logits = self._all_logits(self._labelled(dialogues)[1]).cpu().numpy()
        rates = np.clip(OVER_GUESS * self.frequency, LEAST_RATE, 1)
        return np.array([np.quantile(x, 1 - rate) for x, rate in zip(logits.T, rates, strict=True)])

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
                text += _likeness(turn.text, previous.text) if self._rare_acts else ""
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
    def _all_logits(self, inputs: Sequence[_Input]) -> Tensor:
        """As `_logits`, for many inputs and with no gradient."""
        distinct = sorted(set(inputs), key=_by_length)
        logits: dict[_Input, Tensor] = {}
        starts = range(0, len(distinct), TAGGED_AT_ONCE)
        for start in tqdm(starts, desc="tag", delay=10, mininterval=2):
            batch = distinct[start : start + TAGGED_AT_ONCE]
            logits |= dict(zip(batch, self._logits(batch), strict=True))
        return torch.stack([logits[example] for example in inputs])

    def _guess(self, inputs: Sequence[_Input]) -> list[list[str]]:
        """The acts that the tagger gives each input."""
        return list(map(self._likely_acts, self._all_logits(inputs).tolist())) if inputs else []

    def _likely_acts(self, logits: list[float]) -> list[str]:
        """The acts that are above their thresholds, and the likeliest."""
        return [
            act
            for act, logit, threshold in zip(self.acts, logits, self._thresholds, strict=True)
            if logit > threshold or logit == max(logits)
        ]


def _likeness(text: str, previous: str) -> str:
    """A note on how a turn's spelling follows the turn before, which tokens would hide."""
    words, earlier = (re.findall(r"\w{3,}", turn.casefold()) for turn in (text, previous))
    new = [word for word in words if word not in earlier]
    if len(words) <= FEW_WORDS and any(get_close_matches(word, earlier, 1, 0.7) for word in new):
        return " | spelling"
    return " | echo" if 2 * len(new) < len(words) else ""


def _by_length(example: _Input) -> tuple[int, Tokens, int]:
    """A sorting key that breaks every tie, so that the order never depends on a set's."""
    return len(example.tokens), example.tokens, example.turn_length
