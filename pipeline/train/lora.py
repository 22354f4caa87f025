"""A causal or encoder-decoder language model, with a LoRA adapter to train."""

import json
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors import torch as safetensors
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pipeline.io.files import write, write_json
from pipeline.lm import LanguageModel
from pipeline.lm.adapter import ADAPTER_FILES, is_inner_lora, text_files
from pipeline.lm.hf.load import load_weights
from pipeline.lm.tree import Tokens
from pipeline.train import loop
from pipeline.train.plan import Job, Plan, TrainingSettings

Example = tuple[Tokens, Tokens]  # a prompt and a response, as `lm.text.split` gives them
MAX_GRADIENT_NORM = 1.0


class Learner:
    """The model with a new adapter on all its linear layers or, if it has an adapter, with that one.

    A model that `sees` gets none on its vision tower.
    """

    def __init__(
        self, lm: LanguageModel, settings: TrainingSettings, job: Job, sees: bool = False
    ) -> None:
        self.lm, self.settings, self.job = lm, settings, job
        self._lead = [token for token, _ in lm.text.vocabulary.decoder_lead]
        self.model = load_weights(lm.source, job.compute, sees)
        torch.manual_seed(job.seed)
        if not lm.source.adapter:
            layers = _decoder_layers(self.model) if sees else "all-linear"
            options: Any = {
                "r": settings.rank,
                "lora_alpha": settings.alpha,
                "target_modules": layers,
            }
            with warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", "fan_in_fan_out"
                )  # peft sets it itself, for GPT-2
                self.model = get_peft_model(self.model, LoraConfig(**options)).eval()

    def logprobs(self, examples: Sequence[Example]) -> Tensor:
        """Each response's log-probability after its prompt. No other token counts."""
        responses = [response for _, response in examples]
        if self.model.config.is_encoder_decoder:
            states, mask = self.encode([prompt for prompt, _ in examples])
            ids, _ = self._padded([(*self._lead, *response[:-1]) for response in responses])
            logits = self.model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=ids,
                use_cache=False,
            )
            starts = [len(self._lead) - 1] * len(examples)
        else:
            ids, mask = self._padded([prompt + response[:-1] for prompt, response in examples])
            kept = ids.shape[1] - min(len(prompt) for prompt, _ in examples) + 1
            logits = self.model(
                input_ids=ids, attention_mask=mask, use_cache=False, logits_to_keep=kept
            )
            starts = [
                len(prompt) - 1 - (ids.shape[1] - logits.logits.shape[1]) for prompt, _ in examples
            ]
        rows = [
            row[at : at + len(tokens)]
            for row, at, tokens in zip(logits.logits, starts, responses, strict=True)
        ]
        picked = [
            row.float().log_softmax(-1)[range(len(row)), x]
            for row, x in zip(rows, responses, strict=True)
        ]
        return torch.stack([logprobs.sum() for logprobs in picked])

    def encode(self, prompts: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """An encoder-decoder's states of some prompts, and the mask of those that are not padding."""
        before, after = self.lm.text.vocabulary.frame()
        ids, mask = self._padded([(*before, *prompt[:-1], *after) for prompt in prompts])
        return self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def train(
        self,
        loss: Callable[[list[int]], Tensor],
        plan: Plan,
        task: object,
        more: Mapping[str, Tensor] | None = None,
    ) -> list[float]:
        """Lower each batch's loss by AdamW on a cosine schedule, and return the losses.

        `task` is all that the loss depends on, as JSON values. `more` are parameters outside the model.
        """
        settings = self.settings
        parameters = {
            name: x for name, x in self.model.named_parameters() if x.requires_grad
        } | dict(more or {})
        optimiser = torch.optim.AdamW(
            parameters.values(), settings.learning_rate, weight_decay=settings.weight_decay
        )

        def backward(step: int) -> float:
            value = loss(plan.batches[step])
            value.backward()
            torch.nn.utils.clip_grad_norm_(parameters.values(), MAX_GRADIENT_NORM)
            return value.item()

        def cosine(done: float) -> float:
            return (1 + math.cos(math.pi * done)) / 2

        begun_from = self.lm.source.adapter
        if len(self._lead) > 1 or (begun_from and not is_inner_lora(begun_from)):
            task = [
                task,
                self._lead,
            ]  # version 0.1.0 scored these wrongly, so its checkpoints must not be resumed
        checkpoint = self.job.checkpoint_of(
            self.lm.calls.fingerprint, settings.model_dump(), plan.batches, task
        )
        return loop.fit(parameters, [optimiser], backward, len(plan.batches), cosine, checkpoint)

    def save(self, folder: Path) -> None:
        """Write the adapter in peft's format. The same training gives the same bytes.

        The tokenizer and embeddings of the adapter that training began from go with it.
        """
        config = self.model.peft_config["default"].to_dict() | {"inference_mode": True}
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        if begun_from := self.lm.source.adapter:
            weights = safetensors.load_file(Path(begun_from, ADAPTER_FILES[1])) | weights
            for file in text_files(begun_from):
                write(folder / file.name, file.read_bytes())
        config_file, weights_file = (folder / name for name in ADAPTER_FILES)
        write(
            weights_file,
            safetensors.save({name: x.cpu().contiguous() for name, x in weights.items()}),
        )
        write_json(config_file, json.loads(json.dumps(config, default=sorted, sort_keys=True)))

    def _padded(self, rows: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)
        return ids.clamp(min=0).to(self.model.device), (ids >= 0).long().to(self.model.device)


def _decoder_layers(model: Any) -> list[str]:
    inside = set(model.get_decoder().modules())
    return [
        name for name, x in model.named_modules() if x in inside and isinstance(x, torch.nn.Linear)
    ]
