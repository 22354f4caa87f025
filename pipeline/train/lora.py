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
from pipeline.train import loop, tree
from pipeline.train.plan import Job, Plan, TrainingSettings
from pipeline.train.stopping import Stopping

Example = tuple[Tokens, Tokens]  # a prompt and a response, as `lm.text.split` gives them
MAX_GRADIENT_NORM = 1.0


class Learner:
    """A model with an adapter to train.

    A model that already has an adapter goes on with that one. Any other gets a new adapter on all
    its linear layers.

    Args:
        lm: The language model, whose weights are loaded afresh.
        settings: The adapter's size, and how it is trained.
        job: The seed, the device and the folder of checkpoints.
        sees: Whether the model reads pictures. Its vision tower then gets no adapter.
    """

    def __init__(
        self, lm: LanguageModel, settings: TrainingSettings, job: Job, sees: bool = False
    ) -> None:
        self.lm = lm
        self.settings = settings
        self.job = job
        self.stop: dict[str, int] = {}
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
                # For GPT-2, peft warns of this option and then sets it itself.
                warnings.filterwarnings("ignore", "fan_in_fan_out")
                self.model = get_peft_model(self.model, LoraConfig(**options)).eval()

    def logprobs(self, examples: Sequence[Example]) -> Tensor:
        """Each response's log-probability after its prompt. No other token counts."""
        responses = [response for _, response in examples]
        token_logprobs = [
            row.float().log_softmax(-1)[range(len(row)), response]
            for row, response in zip(self._response_logits(examples), responses, strict=True)
        ]
        return torch.stack([logprobs.sum() for logprobs in token_logprobs])

    def _response_logits(self, examples: Sequence[Example]) -> list[Tensor]:
        """For each example, the logits from which its response's tokens are predicted."""
        vocabulary = self.lm.text.vocabulary
        if not vocabulary.window and (logits := tree.response_logits(self.model, examples)):
            return logits
        in_rows = self._decoder_logits if vocabulary.encoder_decoder else self._causal_logits
        return [
            row[start : start + len(response)]
            for row, start, (_, response) in zip(*in_rows(examples), examples, strict=True)
        ]

    def _decoder_logits(self, examples: Sequence[Example]) -> tuple[Tensor, list[int]]:
        """An encoder-decoder's logits, and where in each row those of the response start."""
        states, mask = self.encode([prompt for prompt, _ in examples])
        ids, _ = self._padded([(*self._lead, *response[:-1]) for _, response in examples])
        output = self.model(
            encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=ids, use_cache=False
        )
        return output.logits, [len(self._lead) - 1] * len(examples)

    def _causal_logits(self, examples: Sequence[Example]) -> tuple[Tensor, list[int]]:
        """A causal model's logits, and where in each row those of the response start."""
        ids, mask = self._padded([prompt + response[:-1] for prompt, response in examples])
        # No logits are needed before the last token of the shortest prompt.
        kept = ids.shape[1] - min(len(prompt) for prompt, _ in examples) + 1
        output = self.model(
            input_ids=ids, attention_mask=mask, use_cache=False, logits_to_keep=kept
        )
        dropped = ids.shape[1] - output.logits.shape[1]
        return output.logits, [len(prompt) - 1 - dropped for prompt, _ in examples]

    def encode(self, prompts: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """The encoder's states for some prompts, and a mask that is 0 at the padding."""
        before, after = self.lm.text.vocabulary.frame()
        ids, mask = self._padded([(*before, *prompt[:-1], *after) for prompt in prompts])
        return self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def train(
        self,
        loss: Callable[[list[int]], Tensor],
        plan: Plan,
        task: object,
        more: Mapping[str, Tensor] | None = None,
        validation: Callable[[], float] | None = None,
    ) -> list[float]:
        """Lower each batch's loss by AdamW on a cosine schedule, and return the losses.

        Args:
            loss: Gives the loss of a batch, from the indices of the batch's examples.
            plan: The batch of each step.
            task: All that the loss depends on, as JSON values. It goes into the checkpoint's name.
            more: Parameters outside the model that are trained too, by name.
            validation: Gives the loss on validation data. If it is given, training stops when
                that loss no longer falls, and `stop` then says when.
        """
        settings = self.settings
        parameters = {
            name: weights
            for name, weights in self.model.named_parameters()
            if weights.requires_grad
        }
        parameters.update(more or {})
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
            # Version 0.1.0 scored these models wrongly, so its checkpoints must not be resumed.
            task = [task, self._lead]
        checkpoint = self.job.checkpoint_of(
            self.lm.calls.fingerprint, settings.model_dump(), plan.batches, task
        )
        steps = len(plan.batches)
        stopping = Stopping(parameters, validation, steps, settings.epochs) if validation else None
        losses = loop.fit(parameters, [optimiser], backward, steps, cosine, checkpoint, stopping)
        if stopping:
            self.stop = {"stopped_after": len(losses), "step_kept": stopping.best_step}
            stopping.say_what_is_kept(len(losses))
        return losses

    def save(self, folder: Path) -> None:
        """Write the adapter in peft's format. The same training gives the same bytes.

        The tokenizer and embeddings of the adapter that training began from go with it.
        """
        config_name, weights_name = ADAPTER_FILES
        config = self.model.peft_config["default"].to_dict() | {"inference_mode": True}
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        if begun_from := self.lm.source.adapter:
            weights = safetensors.load_file(Path(begun_from, weights_name)) | weights
            for file in text_files(begun_from):
                write(folder / file.name, file.read_bytes())
        on_cpu = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        write(folder / weights_name, safetensors.save(on_cpu))
        # The config holds sets, which become sorted lists.
        ordered_config = json.loads(json.dumps(config, default=sorted, sort_keys=True))
        write_json(folder / config_name, ordered_config)

    def _padded(self, rows: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """The rows' tokens, padded on the right, and a mask that is 0 at the padding."""
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)
        return ids.clamp(min=0).to(self.model.device), (ids >= 0).long().to(self.model.device)


def _decoder_layers(model: Any) -> list[str]:
    """The names of the linear layers in a model's decoder."""
    in_decoder = set(model.get_decoder().modules())
    return [
        name
        for name, module in model.named_modules()
        if module in in_decoder and isinstance(module, torch.nn.Linear)
    ]
