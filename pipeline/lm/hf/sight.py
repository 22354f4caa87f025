"""A transformers vision-language model: scoring and sampling after images."""

import hashlib
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessorList

from pipeline.lm.engine import draw
from pipeline.lm.hf.chat import Chat
from pipeline.lm.spec import Question
from pipeline.lm.tree import Tokens

REMEMBERED_BYTES = 2**29  # of encoded images


class Sight:
    """Runs a model whose vision tower is frozen, so that an image need be encoded only once."""

    def __init__(self, model: Any, chat: Chat) -> None:
        self.model, self._chat = model, chat
        base = (model.get_base_model() if hasattr(model, "peft_config") else model).base_model
        if hasattr(base, "get_image_features"):
            base.get_image_features = _remembering(base.get_image_features)

    def logprobs(self, question: Question, response: Tokens) -> Tensor:
        """[position, token]: the distribution of each token of a response, given those before it."""
        inputs = self._inputs([question])
        more = inputs["input_ids"].new_tensor([response[:-1]])
        for name in {"input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids"} & {
            *inputs
        }:
            inputs[name] = torch.cat(
                [
                    inputs[name],
                    {"input_ids": more, "attention_mask": more * 0 + 1}.get(name, more * 0),
                ],
                1,
            )
        logits = self.model(**inputs, use_cache=False, logits_to_keep=len(response)).logits
        return logits[0, -len(response) :].float().log_softmax(-1)

    @torch.no_grad()
    def score(self, question: Question, responses: Sequence[Tokens]) -> list[float]:
        """Each response's log-probability. Those that differ only in their last token share a pass."""
        rows = {
            head: self.logprobs(question, (*head, 0))
            for head in {response[:-1] for response in responses}
        }
        return [rows[x[:-1]][range(len(x)), x].sum().item() for x in responses]

    @torch.no_grad()
    def sample(
        self, requests: Sequence[tuple[Question, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """As `Engine.sample`, for each (question, seed)."""
        inputs = self._inputs([question for question, _ in requests])
        start, draws = (
            inputs["input_ids"].shape[1],
            [np.random.default_rng(seed).random(steps) for _, seed in requests],
        )

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            rows = zip(logits.cpu(), draws, strict=True)
            chosen = [
                [draw(row, temperature, uniform[ids.shape[1] - start])] for row, uniform in rows
            ]
            return torch.full_like(logits, -torch.inf).scatter(1, ids.new_tensor(chosen), 0)

        plain = {
            "do_sample": False,
            "num_beams": 1,
            "repetition_penalty": 1.0,
            "eos_token_id": list(ends),
        }
        rows = self.model.generate(
            **inputs, **plain, max_new_tokens=steps, logits_processor=LogitsProcessorList([choose])
        )
        answers = rows[:, start:].tolist()
        return [
            tuple(row[: next((n for n, token in enumerate(row) if token in ends), len(row))])
            for row in answers
        ]

    def device(self) -> str:
        """Where the weights are."""
        return str(self.model.device.type)

    def _inputs(self, questions: Sequence[Question]) -> Any:
        return self._chat.inputs(questions).to(self.model.device, self.model.dtype)


def _remembering(encode: Callable[..., Any]) -> Callable[..., Any]:
    """`encode`, without gradients, and with its latest results kept by the content of its tensors."""
    kept: dict[bytes, tuple[Any, int]] = {}

    @wraps(encode)
    def remembered(*arguments: Any, **options: Any) -> Any:
        tensors = [x for x in [*arguments, *options.values()] if isinstance(x, Tensor)]
        key = b"".join(hashlib.sha256(x.float().cpu().numpy().tobytes()).digest() for x in tensors)
        if key not in kept:
            with torch.no_grad():
                encoded = encode(*arguments, **options)
            # The language model reads only the pooled output, and the states of the tower are far larger.
            lean = {
                k: x
                for k, x in encoded.items()
                if k not in {"last_hidden_state", "hidden_states", "attentions"}
            }
            while kept and sum(size for _, size in kept.values()) > REMEMBERED_BYTES:
                del kept[next(iter(kept))]
            kept[key] = type(encoded)(**lean), sum(x.nbytes for x in encoded.pooler_output)
        return kept[key][0]

    return remembered
