"""A vision-language model's way from a question to its inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from transformers import AutoConfig, AutoProcessor
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from pipeline.errors import UserError, first_line
from pipeline.lm import adapter
from pipeline.lm.source import Source
from pipeline.lm.spec import Question
from pipeline.lm.template import ChatTemplate, as_parts


class Chat:
    """Turns questions into tensors. An image is shown whole, and not as tiles.

    If an adapter has its own processor, tokenizer or template, those are used.
    """

    def __init__(self, source: Source) -> None:
        try:
            self._processor = _load_processor(source)
            adapter_template = source.adapter and adapter.own_template(source.adapter)
            template = adapter_template or self._processor.chat_template
            if isinstance(template, dict):
                template = template["default"]
            self.template = ChatTemplate(template, self.render, content=as_parts)
        except Exception as error:  # the loaders raise many unrelated types
            raise UserError(
                f"Cannot show images to {source.spec.label}: {first_line(error)}",
                "Choose a vision-language model with a chat template, "
                "such as the option smolvlm-256m.",
            ) from error
        tokenizer = self._processor.tokenizer
        tokenizer.padding_side = "left"
        special = [x.content for x in tokenizer.added_tokens_decoder.values() if x.special]
        spellings = dict.fromkeys(tokenizer.all_special_tokens + special)
        self._controls = [spelling for spelling in spellings if spelling[0] in "<["]
        splits_images = hasattr(self._processor.image_processor, "do_image_splitting")
        self._image_options = {"do_image_splitting": False} if splits_images else {}

    def render(self, turns: list[dict[str, Any]], **options: Any) -> str:
        """A conversation in a chat template."""
        return str(self._processor.apply_chat_template(turns, **options))

    def prompt(self, question: Question) -> str:
        """A question in the chat template. Any last spaces go with the answer, as `gap`."""
        return self.template.prompt(_content(question)).rstrip(" ")

    @property
    def gap(self) -> str:
        """The spaces that the template puts before an answer."""
        opening = self.template.opening
        return opening[len(opening.rstrip(" ")) :]

    def inputs(self, questions: Sequence[Question]) -> Any:
        """Tensors for the model, padded on the left."""
        for control in self._controls:
            # The processor does the tokenising here, so a space is put into a quoted control
            # token, such as <image>, to keep it as text.
            spaced = f"{control[0]} {control[1:]}"
            questions = [Question(x.text.replace(control, spaced), 0, x.images) for x in questions]
        prompts = [self.prompt(question) for question in questions]
        images = [
            [Image.open(path).convert("RGB") for path in question.images] for question in questions
        ]
        # As in the processor's own `apply_chat_template`, a start token is not added twice.
        start = self._processor.tokenizer.bos_token
        has_start = start and prompts[0].startswith(start)
        options = {"padding": True, "add_special_tokens": not has_start, **self._image_options}
        return self._processor(text=prompts, images=images, return_tensors="pt", **options)


def _load_processor(source: Source) -> Any:
    """The adapter's processor if it has one, or else the model's, with any adapter's tokenizer."""
    options: Any = {"revision": source.commit, "trust_remote_code": source.spec.remote_code}
    config = AutoConfig.from_pretrained(source.location, **options)
    takes_images = config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    if not takes_images and not source.spec.remote_code:
        raise ValueError(f"it is a {config.model_type} model")
    folder = source.adapter
    if folder and any(Path(folder).glob("*processor_config.json")):
        return AutoProcessor.from_pretrained(folder, **options)
    processor: Any = AutoProcessor.from_pretrained(source.location, **options)
    if folder and adapter.has_tokenizer(folder):
        processor.tokenizer = type(processor.tokenizer).from_pretrained(folder)
    return processor


def _content(question: Question) -> list[dict[str, str]]:
    return [*({"type": "image"} for _ in question.images), *as_parts(question.text)]
