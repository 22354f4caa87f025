"""A transformers vision-language model: its chat format, and scoring and sampling after images."""

import hashlib
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import AutoConfig, AutoProcessor, LogitsProcessorList
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from pipeline.errors import UserError, first_line
from pipeline.lm.backend import TEMPLATE_OPTIONS
from pipeline.lm.engine import draw
from pipeline.lm.source import Source
from pipeline.lm.spec import Question
from pipeline.lm.tree import Tokens

REMEMBERED_BYTES = 2**29  # of encoded images


class Chat:
    """A model's way from a question to its inputs. An image is shown whole, and not as tiles."""

    def __init__(self, source: Source) -> None:
        options: Any = {"revision": source.commit, "trust_remote_code": source.spec.remote_code}
        try:
            config = AutoConfig.from_pretrained(source.location, **options)
            if config.model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES and not source.spec.remote_code:
                raise ValueError(f"it is a {config.model_type} model")
            self._processor: Any = AutoProcessor.from_pretrained(source.location, **options)
            self.prompt(Question("a"))
        except Exception as error:  # the loaders raise many unrelated types
            raise UserError(
                f"Cannot show images to {source.spec.label}: {first_line(error)}",
                "Choose a vision-language model with a chat template, such as the option smolvlm-256m.",
            ) from error
        self._processor.tokenizer.padding_side = "left"
        self._whole = (
            {"do_image_splitting": False} if hasattr(self._processor.image_processor, "do_image_splitting") else {}
        )

    def prompt(self, question: Question) -> str:
        """A question in the chat template, up to where the answer begins."""
        options = {name: x for name, x in TEMPLATE_OPTIONS.items() if name in str(self._processor.chat_template)}
        return str(self._processor.apply_chat_template([_turn("user", question)], **options))

    @property
    def closing(self) -> str:
        """What the template puts after an answer."""
        turns = [_turn("user", Question("a")), _turn("assistant", Question("ANSWER"))]
        return str(self._processor.apply_chat_template(turns)).rpartition("ANSWER")[2]

    def inputs(self, questions: Sequence[Question]) -> Any:
        """Tensors for the model, padded on the left."""
        tokenizer = self._processor.tokenizer
        for mark in [token for token in tokenizer.all_special_tokens if token[0] in "<["]:
            # A description that quotes a mark such as <image> stays text.
            questions = [Question(x.text.replace(mark, f"{mark[0]} {mark[1:]}"), 0, x.images) for x in questions]
        prompts = [self.prompt(question) for question in questions]
        images = [[Image.open(path).convert("RGB") for path in question.images] for question in questions]
        started = bool(tokenizer.bos_token) and prompts[0].startswith(tokenizer.bos_token)
        options = {"padding": True, "add_special_tokens": not started, **self._whole}
        return self._processor(text=prompts, images=images, return_tensors="pt", **options)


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
        for name in {"input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids"} & {*inputs}:
            inputs[name] = torch.cat(
                [inputs[name], {"input_ids": more, "attention_mask": more * 0 + 1}.get(name, more * 0)], 1
            )
        logits = self.model(**inputs, use_cache=False, logits_to_keep=len(response)).logits
        return logits[0, -len(response) :].float().log_softmax(-1)

    @torch.no_grad()
    def score(self, question: Question, responses: Sequence[Tokens]) -> list[float]:
        """Each response's log-probability. Those that differ only in their last token share a pass."""
        rows = {head: self.logprobs(question, (*head, 0)) for head in {response[:-1] for response in responses}}
        return [rows[x[:-1]][range(len(x)), x].sum().item() for x in responses]

    @torch.no_grad()
    def sample(
        self, requests: Sequence[tuple[Question, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """As `Engine.sample`, for each (question, seed)."""
        inputs = self._inputs([question for question, _ in requests])
        start, draws = inputs["input_ids"].shape[1], [np.random.default_rng(seed).random(steps) for _, seed in requests]

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            rows = zip(logits.cpu(), draws, strict=True)
            chosen = [[draw(row, temperature, uniform[ids.shape[1] - start])] for row, uniform in rows]
            return torch.full_like(logits, -torch.inf).scatter(1, ids.new_tensor(chosen), 0)

        plain = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "eos_token_id": list(ends)}
        rows = self.model.generate(
            **inputs, **plain, max_new_tokens=steps, logits_processor=LogitsProcessorList([choose])
        )
        answers = rows[:, start:].tolist()
        return [tuple(row[: next((n for n, token in enumerate(row) if token in ends), len(row))]) for row in answers]

    def device(self) -> str:
        """Where the weights are."""
        return str(self.model.device.type)

    def _inputs(self, questions: Sequence[Question]) -> Any:
        return self._chat.inputs(questions).to(self.model.device, self.model.dtype)


def _turn(role: str, question: Question) -> dict[str, Any]:
    return {
        "role": role,
        "content": [*({"type": "image"} for _ in question.images), {"type": "text", "text": question.text}],
    }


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
            lean = {k: x for k, x in encoded.items() if k not in {"last_hidden_state", "hidden_states", "attentions"}}
            while kept and sum(size for _, size in kept.values()) > REMEMBERED_BYTES:
                del kept[next(iter(kept))]
            kept[key] = type(encoded)(**lean), sum(x.nbytes for x in encoded.pooler_output)
        return kept[key][0]

    return remembered
