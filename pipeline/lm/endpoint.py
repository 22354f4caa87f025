"""Requests to an OpenAI-compatible server, in whichever form that server accepts."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.errors import UserError, require_extra
from pipeline.lm.spec import Compute, ModelSpec

if TYPE_CHECKING:
    from openai import OpenAI

Job = TypeVar("Job")
Result = TypeVar("Result")
Json = dict[str, Any]

# What makes a sample come from the model's whole distribution. Servers' own defaults truncate it.
# vLLM and llama.cpp have names of their own, and each passes over the other's.
UNTRUNCATED = {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0, "repetition_penalty": 1.0}
UNTRUNCATED |= {"presence_penalty": 0.0, "frequency_penalty": 0.0, "typical_p": 1.0}
UNTRUNCATED |= {"dry_multiplier": 0.0, "xtc_probability": 0.0, "mirostat": 0}
_PLAIN_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?")
_OPENAI = re.compile(r"https://[^/]*\.openai(\.azure)?\.com(/.*)?")
_UNREAD_PER_WORKER = 2  # one runs, and one is ready for when it ends
_BAD_REQUEST = (400, 422)
_LISTING = ["logprobs", "top_logprobs"]
# Two errors tell of what the model wrote, and not of the request. Asking again would not help.
_GARBLED = "Failed to parse input"  # llama.cpp's, for bytes that are no text
_OUT_OF_TOKENS = "model output limit was reached"  # OpenAI's, if reasoning took them all


class Refusal(UserError):
    """The server's answer to a request was an error. `reason` is all that it said."""

    def __init__(self, problem: str, fix: str, status: int, reason: str) -> None:
        super().__init__(problem, fix)
        self.status, self.reason = status, reason
        self.is_garbled, self.is_out_of_tokens = _GARBLED in reason, _OUT_OF_TOKENS in reason


class Endpoint:
    """One model on one server. It learns which fields the server refuses, and leaves those out."""

    def __init__(self, spec: ModelSpec, compute: Compute) -> None:
        require_extra("openai", "api")
        if not _PLAIN_ADDRESS.fullmatch(str(spec.url)):
            raise UserError(
                "model.url must be a plain address, such as http://localhost:8000/v1.",
                "It is recorded with the results, "
                f"so put any key in the environment variable {spec.key_env}.",
            )
        self._spec, self._compute = spec, compute
        self._key = os.environ.get(spec.key_env, "").strip()
        self.is_openai = bool(_OPENAI.fullmatch(str(spec.url)))
        self.refused: set[str] = set()

    def post(self, path: str, fields: Json, optional: Mapping[str, Any] | None = None) -> Json:
        """The server's reply. The setting `model.request` wins over any other field.

        Args:
            path: Such as `/completions`.
            fields: What the request cannot do without.
            optional: Fields to leave out if the server names them in an error, the first first.
        """
        sent = {key: x for key, x in (optional or {}).items() if key not in self.refused}
        dropped: list[str] = []
        while True:
            body = {"model": self._spec.name, **sent, **fields, **self._spec.request}
            try:
                reply = self._send(path, {key: x for key, x in body.items() if x is not None})
            except Refusal as refusal:
                blamed = _blamed(refusal, [key for key in sent if key not in self._spec.request])
                if not blamed:
                    raise
                dropped += blamed
                sent = {key: x for key, x in sent.items() if key not in blamed}
            else:
                self.refused.update(dropped)  # only now is it known that they were the cause
                return reply

    def each(
        self, ask: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        """Each job's number and result, as it comes. A few jobs run at once, in the order given.

        The first runs alone, so that the rest find its prefix in the server's cache, and are sent
        in a form that the server takes. Jobs never run far ahead of the caller, who may stop.
        """
        yield from enumerate(map(ask, jobs[:1]))
        pool = ThreadPoolExecutor(self._compute.concurrency)
        waiting = enumerate(jobs[1:], start=1)
        unread: dict[Future[Result], int] = {}
        try:
            while True:
                room = _UNREAD_PER_WORKER * self._compute.concurrency - len(unread)
                unread |= {pool.submit(ask, job): n for n, job in islice(waiting, room)}
                if not unread:
                    return
                done = min(wait(unread, return_when=FIRST_COMPLETED).done, key=unread.__getitem__)
                yield unread.pop(done), done.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def redacted(self, text: str) -> str:
        """Hide the key, since servers quote a bad key back.

        A key as short as `none` is left alone: it is a placeholder, and may also be a word.
        """
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import DefaultHttpxClient, OpenAI

        # The client retries time-outs, 429 and 5xx, with exponential back-off and Retry-After.
        return OpenAI(
            base_url=self._spec.url,
            api_key=self._key or "none",
            timeout=self._compute.timeout,
            max_retries=self._compute.retries,
            http_client=DefaultHttpxClient(event_hooks={"response": [_fail_if_it_holds_an_error]}),
        )

    def _send(self, path: str, body: Json) -> Json:
        from openai import OpenAIError

        try:
            return dict(self._client.post(path, body=body, cast_to=object))  # type: ignore[call-overload]
        except OpenAIError as error:
            status, reason = getattr(error, "status_code", 0), self.redacted(str(error))
            spec, gist = self._spec, " ".join(reason.split())[:300]
            fix = f"Check model.url, model.name and the key in {spec.key_env}."
            if status in _BAD_REQUEST:
                fix = "To change or add a field, write +model.request.FIELD=VALUE. null removes it."
            elif status == 429 or status >= 500:
                fix = "Try again later, or with a lower compute.concurrency."
            problem = f"The server at {spec.url} did not answer: {gist}"
            raise Refusal(problem, f"{fix} Replies so far are cached.", status, reason) from None


def _blamed(refusal: Refusal, optional: Sequence[str]) -> list[str]:
    """The optional field that an error names, or else those that are likeliest to be unknown."""
    is_about_the_reply = refusal.is_garbled or refusal.is_out_of_tokens
    if refusal.status not in (*_BAD_REQUEST, 403, 500) or is_about_the_reply:
        return []
    named = [key for key in optional if re.search(rf"\b{key}\b", refusal.reason, re.IGNORECASE)]
    if named or refusal.status not in _BAD_REQUEST:
        return _LISTING if named[:1] == ["logprobs"] else named[:1]
    suspects = ([key for key in optional if key in group] for group in (UNTRUNCATED, _LISTING))
    return next(filter(None, suspects), [])


def _fail_if_it_holds_an_error(response: Any) -> None:
    """Gateways send some errors with the status 200. As a 502, such a request is tried again."""
    if response.status_code == 500 and _GARBLED.encode() in response.read():
        response.headers["x-should-retry"] = "false"
    if response.status_code == 200:
        response.read()
        try:
            reply = response.json()
            choice = reply["choices"][0]
            has_failed = reply.get("error") or choice.get("error")
            has_failed = has_failed or choice.get("finish_reason") in ("error", "abort")
        except (ValueError, LookupError, TypeError, AttributeError):
            has_failed = True
        response.status_code = 502 if has_failed else 200


def truncation_cautions(endpoint: Endpoint, spec: ModelSpec, temperature: float) -> list[str]:
    """Why a server's replies may not be those that the same model would give locally."""
    cautions = []
    if "temperature" in endpoint.refused:
        wanted = f"a temperature of {temperature:g}" if temperature else "greedy replies"
        cautions.append(
            f"The server does not allow {wanted}, so it sampled at its own temperature."
        )
    limiting = {"top_p", "top_k", "min_p"} if temperature else set()
    if {"repeat_penalty", "repetition_penalty"} <= endpoint.refused:
        limiting.add("repeat_penalty")
    if refused := sorted(limiting & endpoint.refused):
        cautions.append(
            f"The server refuses to set {', '.join(refused)}, so its replies may not come from the "
            "model's whole distribution."
        )
    if own := sorted({"temperature", "top_p", *UNTRUNCATED} & spec.request.keys()):
        cautions.append(f"model.request sets {', '.join(own)}, so replies differ from local ones.")
    return cautions
