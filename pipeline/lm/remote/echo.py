"""Scoring on a server whose tokenizer is not at hand, from the scores that it echoes.

Text goes through the rest of `lm/` as bytes, and the server cuts it into tokens. A continuation's
tokens are those that follow the tokens of the prompt alone, so no offset or spelling is trusted.
"""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pipeline.errors import UserError
from pipeline.lm import beam
from pipeline.lm.backend import Named
from pipeline.lm.boundaries import STOP_TOKEN
from pipeline.lm.calls import Batch
from pipeline.lm.endpoint import UNTRUNCATED, Endpoint, Json, truncation_cautions
from pipeline.lm.model import LanguageModel
from pipeline.lm.remote.completions import SHORT_LIST, top_of
from pipeline.lm.spec import Compute, ModelSpec
from pipeline.lm.tree import Tokens

log = logging.getLogger(__name__)

_PROBE = "Here is a large blue chair, and there is a"
_PAIRS_AT_ONCE = 32  # which are cached together
GIVE_TOKENIZER = "Set model.tokenizer to the model's hub id, folder or GGUF file."


class Bytes:
    """A `Vocabulary` of the 256 bytes, with no template and no control tokens."""

    family, size = "unknown", 256
    encoder_decoder = frames_chats = False
    limit: int | None = None
    window: int | None = None
    template: str | None = None

    def __init__(self) -> None:
        self.special: dict[str, int] = {}
        self.added: dict[str, int] = {}
        self.starts: Named = []
        self.ends: Named = []
        self.decoder_lead: Named = []

    def frame(self) -> tuple[list[int], list[int]]:
        return [], []

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        return list(text.encode())

    def decode(self, ids: Sequence[int]) -> str:
        return _text(ids)

    def pieces(self) -> list[str]:
        return [_text([byte]) for byte in range(self.size)]

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        raise NotImplementedError  # it has no template


class EchoModel(LanguageModel):
    """A model whose scores are given by the server's tokens, and not by bytes."""

    explores = False

    def _score(
        self, pairs: Mapping[int, tuple[str, str]], names: Mapping[int, str], stop: bool
    ) -> Iterator[Batch]:
        numbers = list(pairs)
        batches = [numbers[n : n + _PAIRS_AT_ONCE] for n in range(0, len(pairs), _PAIRS_AT_ONCE)]
        jobs = [([self._tokeniser.split(*pairs[i]) for i in batch], stop) for batch in batches]
        for job, answers in self.map("engine.score", jobs):
            yield list(zip(batches[job], answers, strict=True))


@dataclass(frozen=True)
class _Echo:
    tokens: list[str]
    logprobs: list[float]
    listed: dict[str, float]  # the likeliest next tokens


class EchoEngine:
    """Has the methods of `ServerEngine`, on bytes. Making it probes the server."""

    def __init__(self, spec: ModelSpec, compute: Compute) -> None:
        self._spec, self._endpoint = spec, Endpoint(spec, compute)
        self._length, self._temperature = spec.top_logprobs or SHORT_LIST, 0.0
        self._alone = lru_cache(64)(self._echo)
        if not self._echo_agrees_with_list():
            raise UserError(
                f"The server at {spec.url} echoes no scores, or scores that differ from those of "
                "the tokens that it writes.",
                GIVE_TOKENIZER,
            )
        log.info("%s", self.abilities())

    def score(self, requests: Sequence[tuple[Tokens, Tokens]], stop: bool) -> list[list[Any]]:
        """Each continuation's tokens, and their log-probabilities with that of any stop."""

        def scored(request: tuple[Tokens, Tokens]) -> list[Any]:
            prompt, continuation = map(_text, request)
            whole = self._echo(prompt + continuation)
            if not (tail := _after(self._alone(prompt), whole)):
                raise UserError(
                    "One of the server's tokens spans the end of the prompt and the start of "
                    f"{continuation!r:.60}, so that text cannot be scored alone.",
                    GIVE_TOKENIZER,
                )
            stops = [self._stop(prompt + continuation, whole)] if stop else []
            return [tail.tokens, tail.logprobs + stops]

        answers = dict(self._endpoint.each(scored, requests))
        return [answers[n] for n in range(len(requests))]

    def score_likely(
        self, requests: Sequence[tuple[Tokens, Sequence[Tokens], object]], *_: object
    ) -> list[tuple[dict[int, float], float]]:
        """See `Engine.score_likely`. Nothing is pruned, since the tokens are not known before."""
        trees = [self.score([(head, x) for x in tails], True) for head, tails, _ in requests]
        return [({n: sum(x) for n, (_, x) in enumerate(tree)}, 0.0) for tree in trees]

    def search_all(
        self, requests: Sequence[tuple[Tokens, beam.Starts]], stops: Tokens, steps: int
    ) -> list[list[beam.Beam]]:
        """See `Engine.search_all`. Here a token is the number that its bytes spell."""

        def spelt(tokens: Tokens) -> Tokens:
            return tuple(b"".join(x.to_bytes((x.bit_length() + 7) // 8 or 1) for x in tokens))

        def choices(sequence: Tokens) -> beam.Choices:
            listed = self._echo(_text(spelt(sequence))).listed
            words = [x for x in listed if x and "\ufffd" not in x and not STOP_TOKEN.match(x)]
            words.sort(key=lambda word: -listed[word])
            numbers = [int.from_bytes(word.encode()) for word in words]
            return _stop_in(listed), [listed[word] for word in words], numbers

        def after(live: list[Tokens]) -> list[beam.Choices]:
            return [x for _, x in sorted(self._endpoint.each(choices, live))]

        results = beam.search_in_turn(requests, steps, after)
        return [[replace(x, tokens=spelt(x.tokens)) for x in beams] for beams in results]

    def sample(
        self, requests: Sequence[tuple[Tokens, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """See `Engine.sample`. The server draws the tokens, with its own random numbers."""
        self._temperature = max(self._temperature, temperature)

        def write(request: tuple[Tokens, int]) -> Tokens:
            fields = {"prompt": _text(request[0]), "max_tokens": steps, "temperature": temperature}
            text = self._post(fields, {"seed": request[1] % 2**31})["choices"][0]["text"]
            return tuple(self._endpoint.redacted(text).encode())

        return [tokens for _, tokens in sorted(self._endpoint.each(write, requests))]

    def abilities(self) -> str:
        """What the probe shows that the server can do, in whole sentences."""
        return "The server scores text, and cuts it into tokens itself."

    def caution(self) -> str:
        """What a report should say of how the model ran."""
        own = (
            "With no tokenizer at hand, the model was asked without its chat template. A beam "
            f"search saw only {self._length} tokens at a time, and the probability that an "
            "utterance stops counts only the stop marks among those, a full stop and a line break."
        )
        return " ".join([own, *truncation_cautions(self._endpoint, self._spec, self._temperature)])

    def device(self) -> str:
        """Where the weights are."""
        return "server"

    def _stop(self, text: str, echo: _Echo) -> float:
        """If no stop mark is a token of its own here, the last listed token gives a bound."""
        known = dict(echo.listed)
        for mark in {".", "\n"} - known.keys():
            if tail := _after(echo, self._echo(text + mark)):
                known[mark] = sum(tail.logprobs)
        stop = _stop_in(known)
        return stop if stop > -math.inf else min(echo.listed.values(), default=0.0)

    def _echo_agrees_with_list(self) -> bool:
        """Some servers echo each score at the wrong place. A listed token shows that."""
        prompt = self._alone(_PROBE)
        fields = {"prompt": _PROBE, "max_tokens": 1, "temperature": 0.0, "logprobs": self._length}
        listed = top_of(self._post(fields, {})["choices"][0])
        for word in filter(lambda text: text.strip().isalpha(), listed):
            tail = _after(prompt, self._echo(_PROBE + word))
            if tail and tail.tokens == [word]:
                return abs(tail.logprobs[0] - listed[word]) < 0.05
        return False

    def _echo(self, text: str) -> _Echo:
        """A server must write a token too. That token is dropped, and the list before it kept."""
        fields = {"prompt": text, "max_tokens": 1, "temperature": 0.0}
        reply = self._post(fields | {"echo": True, "logprobs": self._length}, {})
        scores = reply["choices"][0].get("logprobs") or {}
        if not scores.get("tokens"):
            return _Echo([], [], {})
        written = (reply.get("usage") or {}).get("completion_tokens", 1)  # 0, if the text ends
        length = len(scores["tokens"]) - written
        listed = scores["top_logprobs"][length] if written else {}
        return _Echo(scores["tokens"][:length], scores["token_logprobs"][:length], listed)

    def _post(self, fields: Json, optional: Json) -> Json:
        return self._endpoint.post("/completions", fields, UNTRUNCATED | {"top_p": 1.0} | optional)


def _after(head: _Echo, whole: _Echo) -> _Echo | None:
    """What `whole` adds to `head`, or None if it does not begin with the same tokens."""
    start = len(head.tokens)
    if whole.tokens[:start] != head.tokens:
        return None
    return _Echo(whole.tokens[start:], whole.logprobs[start:], whole.listed)


def _stop_in(listed: Mapping[str, float]) -> float:
    mass = math.fsum(math.exp(x) for text, x in listed.items() if STOP_TOKEN.match(text))
    return math.log(mass) if mass else -math.inf


def _text(tokens: Sequence[int]) -> str:
    return bytes(tokens).decode(errors="replace")
