"""A model behind an OpenAI-compatible endpoint. It gives text, and no probabilities."""

import base64
import mimetypes
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import UserError, first_line, require_extra
from pipeline.lm.cache import CallCache
from pipeline.lm.calls import Batch
from pipeline.lm.conversation import messages_of
from pipeline.lm.spec import Compute, ModelSpec, Question
from pipeline.lm.text_model import TextModel

if TYPE_CHECKING:
    from openai import OpenAI

_PLAIN_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?")


class ChatServer(TextModel):
    """Asks a few questions at a time, and caches each reply as it comes."""

    def __init__(self, spec: ModelSpec, compute: Compute, cache: CallCache) -> None:
        require_extra("openai", "api")
        if not _PLAIN_ADDRESS.fullmatch(str(spec.url)):
            raise UserError(
                "model.url must be a plain address, such as http://localhost:8000/v1.",
                "It is recorded with the results, "
                f"so put any key in the environment variable {spec.key_env}.",
            )
        super().__init__(spec, cache, spec.revision)
        self._compute = compute
        self._key = os.environ.get(spec.key_env, "").strip()

    def _replies(
        self, questions: dict[int, Question], max_tokens: int, temperature: float
    ) -> Iterator[Batch]:
        from openai import OpenAI

        # The client retries time-outs, 429 and 5xx, with exponential back-off and Retry-After.
        client = OpenAI(
            base_url=self.spec.url,
            api_key=self._key or "none",
            timeout=self._compute.timeout,
            max_retries=self._compute.retries,
        )
        pool = ThreadPoolExecutor(self._compute.concurrency)
        try:
            number_of = {
                pool.submit(self._ask, client, question, max_tokens, temperature): number
                for number, question in questions.items()
            }
            for reply in as_completed(number_of):
                yield [(number_of[reply], reply.result())]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            client.close()

    def _ask(
        self, client: "OpenAI", question: Question, max_tokens: int, temperature: float
    ) -> str:
        from openai import OpenAIError

        earlier = messages_of(question)[:-1]
        messages: Any = [*earlier, {"role": "user", "content": _content(question)}]
        # OpenAI has renamed the limit, and most other servers know only the old name.
        is_openai = client.base_url.host.endswith((".openai.com", ".openai.azure.com"))
        limit: Any = {"max_completion_tokens" if is_openai else "max_tokens": max_tokens}
        try:
            reply = client.chat.completions.create(
                model=str(self.spec.name),
                messages=messages,
                temperature=temperature,
                seed=question.seed,
                **limit,
            )
            text = (reply.choices[0].message.content or "") if reply.choices else ""
        except (OpenAIError, AttributeError, ValueError) as error:
            # A reply that is not a chat completion raises AttributeError or ValueError.
            reason = self._redact(first_line(error))[:300]
            raise UserError(
                f"The server at {self.spec.url} did not answer: {reason}",
                f"Check model.url, model.name and the key in {self.spec.key_env}. "
                "Replies so far are cached.",
            ) from None
        return self._redact(text).strip()

    def _redact(self, text: str) -> str:
        """Hide the key, since servers quote a bad key back.

        A key as short as `none` is left alone: it is a placeholder, and may also be a word.
        """
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _content(question: Question) -> str | list[dict[str, Any]]:
    """A question's images and text, as the content of a message."""
    if not question.images:
        return question.text
    images = [{"type": "image_url", "image_url": {"url": _data_url(x)}} for x in question.images]
    return [*images, {"type": "text", "text": question.text}]


def _data_url(image: Path) -> str:
    media_type = mimetypes.guess_type(image)[0] or "image/png"
    return f"data:{media_type};base64,{base64.b64encode(image.read_bytes()).decode()}"
