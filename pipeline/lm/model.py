"""A language model whose probabilities can be read: the text interface over every local back end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.io.files import digest
from pipeline.lm.boundaries import STOP_MARK
from pipeline.lm.cache import CallCache
from pipeline.lm.calls import Batch, ScorerCalls
from pipeline.lm.controls import MARK
from pipeline.lm.conversation import PLAIN_CUE, Message, checked_turns, messages_of, transcript
from pipeline.lm.likely import Likely, checked_requests, packed, unpacked
from pipeline.lm.migration import FirstVersion
from pipeline.lm.runner import Cluster, Local
from pipeline.lm.source import file_states, locate
from pipeline.lm.spec import Compute, ModelSpec, Question
from pipeline.lm.text import Tokeniser
from pipeline.lm.tree import Tokens, passes, shared_length

TOKENISED_AT_ONCE = 4096  # requests; bounds the memory that token ids take
SAMPLED_AT_ONCE = 64
TREES_AT_ONCE = 512  # requests of `score_likely` that are tokenised together
PASSES_AT_ONCE = (
    4  # of prompts to answer or embed, since a pass attends over all that its batch holds
)


@dataclass(frozen=True)
class Score:
    """A continuation's tokens and their log-probabilities, in nats."""

    tokens: list[str]
    token_logprobs: list[float]
    stop_logprob: float | None = None  # that a stop mark comes next, where it was asked for

    @property
    def logprob(self) -> float:
        """The log-probability of the continuation, whatever follows it."""
        return sum(self.token_logprobs, 0.0)

    @property
    def logprob_ended(self) -> float:
        """The log-probability of saying the continuation and ending there."""
        if self.stop_logprob is None:
            raise UserError(
                "This score does not cover the stop mark.", "Ask for it with score(..., stop=True)."
            )
        return self.logprob + self.stop_logprob


@dataclass(frozen=True)
class Beams:
    """The distinct strings that a search finished. They carry no score: a string's score is `score`'s."""

    texts: list[str]
    unfinished: int


class LanguageModel:
    """Answers from the cache where it can, and loads the weights only when it cannot."""

    def __init__(self, spec: ModelSpec, compute: Compute, cache: CallCache) -> None:
        self.spec, self.compute = spec, compute
        files = file_states(spec)  # before they are hashed
        self.source = locate(spec, cache)
        self._runner = (
            Cluster(self.source, compute) if compute.workers else Local(self.source, compute, cache)
        )
        identity = [
            spec.backend,
            self.source.revision,
            spec.dtype,
            *["own code"] * spec.remote_code,
        ]
        # Nothing here refers back to `self`, so that dropping a model frees its weights at once.
        still_right, libraries = FirstVersion(self.source).still_right, self.source.libraries
        self.calls = ScorerCalls(
            cache, identity, libraries, still_right, lambda: file_states(spec) == files
        )

    def score(
        self,
        pairs: Sequence[tuple[str, str]],
        *,
        stop: bool = False,
        names: Sequence[str] | None = None,
    ) -> list[Score]:
        """Score each (prompt, continuation) as given: no template, space or end marker is added.

        Args:
            pairs: Prompts and continuations. The spelling of a control token, such as `</s>`, is that token,
                except in text that went through `literal`. After a prompt that `prompt` wrote, the
                continuation is an answer: it is all text, but for an end token that closes it.
            stop: Also ask for `Score.stop_logprob`. The continuation is then an utterance, and all text.
            names: What errors call the pairs.
        """
        pairs = list(pairs)
        for pair in pairs:
            if (
                isinstance(pair, str)
                or len(pair) != 2
                or not all(isinstance(text, str) for text in pair)
            ):
                raise UserError(
                    f"score takes a list of (prompt, continuation) strings, and got {pair!r:.80}."
                )

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=lambda i: tuple(pairs[i]))
            for first in range(0, len(todo), TOKENISED_AT_ONCE):
                some = todo[first : first + TOKENISED_AT_ONCE]
                named = {i: names[i] if names else f"Request {i + 1}" for i in some}
                yield from self._score({i: pairs[i] for i in some}, named, stop)

        answers = self.calls.answer("score with stop" if stop else "score", pairs, compute)
        return [
            Score(list(tokens), x[: len(tokens)], x[-1] if stop else None) for tokens, x in answers
        ]

    def score_likely(
        self, requests: Sequence[tuple[str, Sequence[str]]], floor: float
    ) -> list[Likely]:
        """Score many utterances after each prompt, without computing the unlikely ones.

        Args:
            requests: Prompts, each with its continuations. A score is the `logprob_ended` of `score`.
            floor: A continuation gets -inf once the probability of its tokens so far is below this.
        """
        asked = checked_requests(requests, floor)

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=lambda i: asked[i][0])
            for first in range(0, len(todo), TREES_AT_ONCE):
                trees = {
                    i: self._tree(*asked[i][:2], f"Request {i + 1}")
                    for i in todo[first : first + TREES_AT_ONCE]
                }
                batches = self._runs(
                    {i: tree[0] for i, tree in trees.items()}, self.source.driver.trees_at_once
                )
                jobs = [([trees[i] for i in batch], self.text.stops, floor) for batch in batches]
                for n, results in self.map("engine.score_likely", jobs):
                    yield [
                        (i, packed(*result)) for i, result in zip(batches[n], results, strict=True)
                    ]

        answers = self.calls.answer("score likely", asked, compute)
        return [
            unpacked(answer, len(request[1]))
            for answer, request in zip(answers, asked, strict=True)
        ]

    def search(
        self, prompts: Sequence[str], starts: Mapping[str, int], max_tokens: int
    ) -> list[Beams]:
        """Beam search after each prompt, from each start word with its own width, to the first stop mark."""

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=prompts.__getitem__)
            jobs = []
            for i in todo:
                splits = [
                    self._tokens(prompts[i], self.literal(x), max_tokens, f"Prompt {i + 1}")
                    for x in starts
                ]
                widths = [
                    (tail, width) for (_, tail), width in zip(splits, starts.values(), strict=True)
                ]
                jobs.append((splits[0][0], widths, self.text.stops, max_tokens))
            for n, beams in self.map("engine.search", jobs):
                decoded = [(self.text.decode(tokens), finished) for tokens, finished in beams]
                # A stop mark that the vocabulary spells in several tokens shows only in the text.
                texts = [text for text, finished in decoded if finished or STOP_MARK.search(text)]
                distinct = dict.fromkeys(STOP_MARK.split(text)[0].strip() for text in texts)
                yield [(todo[n], [list(distinct), len(beams) - len(texts)])]

        requests = [[prompt, list(starts.items()), max_tokens] for prompt in prompts]
        return [Beams(*answer) for answer in self.calls.answer("beam search", requests, compute)]

    def generate(
        self, questions: Sequence[Question], max_tokens: int, temperature: float = 0.0
    ) -> list[str]:
        """An answer to each question, up to the end of the model's turn or `max_tokens`.

        Args:
            questions: The answer to one with a prefill is what follows it, with any space between the two.
            max_tokens: The most tokens to write.
            temperature: 0 takes the likeliest token each time.
        """
        if any(question.images for question in questions):
            raise UserError(
                f"{self.spec.label} is run on text alone.", "For images, use `lm.vision.seeing`."
            )
        prompts = [
            self.prompt(messages_of(question), prefill=question.prefill) for question in questions
        ]
        requests = [
            (prompt, x.seed, max_tokens, temperature)
            for prompt, x in zip(prompts, questions, strict=True)
        ]

        def compute(todo: list[int]) -> Iterator[Batch]:
            seeded = {
                i: (
                    self._tokens(requests[i][0], "", max_tokens, f"Question {i + 1}")[0],
                    int(digest(requests[i]), 16),
                )
                for i in todo
            }
            batches = self._runs({i: prompt for i, (prompt, _) in seeded.items()}, SAMPLED_AT_ONCE)
            ends = self.text.boundaries.ends
            jobs = [
                ([seeded[i] for i in batch], ends, max_tokens, temperature) for batch in batches
            ]
            for n, answers in self.map("engine.sample", jobs):
                texts = zip(batches[n], map(self.text.decode, answers), strict=True)
                yield [(i, _trimmed(text, questions[i].prefill)) for i, text in texts]

        return self.calls.answer("generate", requests, compute)

    def embed(self, texts: Sequence[str], names: Sequence[str] | None = None) -> list[list[float]]:
        """The mean of the final layer's states over each text's tokens. `names` are what errors call the texts."""
        if self.spec.driver.gives != "weights":
            raise UserError(
                f"{self.spec.label} does not show its hidden states.", "Use a transformers model."
            )

        def compute(todo: list[int]) -> Iterator[Batch]:
            tokens = {
                i: self._tokens(
                    self.literal(texts[i]), "", 0, names[i] if names else f"Text {i + 1}"
                )[0]
                for i in todo
            }
            batches = self._runs(tokens)
            for n, vectors in self.map(
                "engine.embed", [([tokens[i] for i in batch],) for batch in batches]
            ):
                yield list(zip(batches[n], vectors, strict=True))

        return self.calls.answer("embed", texts, compute)

    def prompt(
        self, message: str | Sequence[Message], system: str | None = None, prefill: str = ""
    ) -> str:
        """The text after which this model answers: its chat template, or else a plain transcript and cue.

        All that is given stays text, even where it spells a control token.

        Args:
            message: What the user says, or a list of {"role", "content"} messages that ends with a user's.
                The roles are user, assistant and, for the first message only, system.
            system: A system message.
            prefill: How the answer begins. A continuation follows it directly.
        """
        turns, as_text = checked_turns(message, system), self.text.controls.literal
        if not isinstance(prefill, str):
            raise UserError(f"The prefill is {prefill!r:.80}.", "Give a string.")
        if prefill and not self.takes_prefill:
            raise UserError(
                f"{self.spec.label} is an encoder-decoder, whose prompt cannot hold a prefill.",
                "Leave the prefill out, or put it at the start of each continuation.",
            )
        if self.spec.chat and self.text.template:
            return self.text.template.conversation(
                [(role, as_text(x)) for role, x in turns], as_text(prefill)
            )
        return f"{self.literal(transcript(turns))}{PLAIN_CUE} {as_text(prefill)}"

    def literal(self, text: str) -> str:
        """Text for a prompt or a continuation, marked so that none of it becomes a control token.

        Args:
            text: Anything that a person wrote. It is returned as it is, unless it spells a control token
                or could be taken for the chat template.
        """
        marked = self.text.controls.literal(text)
        return MARK + marked if self.text.in_template(marked) else marked

    def fits(self, prompt: str, continuation: str, more: int = 0) -> bool:
        """Whether the pair, and `more` tokens after it, are within the model's context."""
        head, tail = self.text.split(prompt, continuation)
        limit = self.text.vocabulary.limit
        return limit is None or self.text.length(head, len(tail) + more) <= limit

    def describe(self) -> dict[str, Any]:
        """What a run records of its model. The device is the one that computed the latest cached work."""
        key = self.calls.fingerprint
        return {
            "name": self.spec.label,
            "backend": self.spec.backend,
            "revision": self.source.revision,
            "dtype": self.spec.dtype if self.spec.backend == "transformers" else "as in the file",
            "device": self.calls.cache.get([key]).get(key),
        }

    def map(self, method: str, jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        """Run batches through a method such as `engine.score`, wherever the weights are, and note their device."""
        yield from self._runner.map(method, jobs)
        [(_, device)] = self._runner.map(f"{method.partition('.')[0]}.device", [()])
        self.calls.cache.put({self.calls.fingerprint: device})

    def close(self) -> None:
        """Free the weights. They load again if they are needed."""
        self._runner.close()

    @property
    def takes_prefill(self) -> bool:
        """Whether a prompt can begin the answer. An encoder-decoder's cannot."""
        return not self.text.vocabulary.encoder_decoder

    @cached_property
    def text(self) -> Tokeniser:
        """The model's way from text to tokens."""
        return Tokeniser(self.source.vocabulary(), self.spec.chat)

    def _score(
        self, pairs: Mapping[int, tuple[str, str]], names: Mapping[int, str], stop: bool
    ) -> Iterator[Batch]:
        """Each pair's pieces and log-probabilities. A stop of several tokens is scored as one more request."""
        if stop:
            pairs = {
                i: (prompt, self.literal(utterance)) for i, (prompt, utterance) in pairs.items()
            }
        long_stops = {
            prompt: self.text.long_stops(prompt) if stop else []
            for prompt in {x for x, _ in pairs.values()}
        }
        endings = {i: long_stops[prompt] for i, (prompt, _) in pairs.items()}
        requests = {
            i: self._tokens(*pairs[i], max(map(len, endings[i]), default=0), names[i])
            for i in pairs
        }
        batches = _batches(requests, stop, self.compute.pass_tokens)
        stops = self.text.stops if stop else ()
        jobs = [
            (
                [
                    (requests[i][0], requests[i][1] + ending)
                    for i in batch
                    for ending in [(), *endings[i]]
                ],
                stops,
            )
            for batch in batches
        ]
        for n, results in self.map("engine.score", jobs):
            rows, answers = iter(results), []
            for i in batches[n]:
                logprobs, tail = next(rows), requests[i][1]
                for _ in endings[i]:
                    logprobs[-1] = float(
                        np.logaddexp(logprobs[-1], sum(next(rows)[len(tail) : -1]))
                    )
                answers.append((i, [self.text.pieces(tail), logprobs]))
            yield answers

    def _tree(
        self, prompt: str, utterances: Sequence[str], name: str
    ) -> tuple[Tokens, list[Tokens], list[Tokens]]:
        """The tokens of a prompt, of each utterance after it, and of the stops that take several."""
        endings = self.text.long_stops(prompt)
        more = max(map(len, endings), default=0)
        tails = [
            self._tokens(prompt, self.literal(utterance), more, name)[1] for utterance in utterances
        ]
        return self.text.split(prompt, "")[0], tails, endings

    def _tokens(
        self, prompt: str, continuation: str, more: int, name: str
    ) -> tuple[Tokens, Tokens]:
        head, tail = self.text.split(prompt, continuation)
        length, limit = self.text.length(head, len(tail) + more), self.text.vocabulary.limit
        if limit is not None and length > limit:
            raise UserError(
                f"{name} is {length} tokens long, and {self.spec.label} takes at most {limit}.",
                "Shorten it, or use a model with a longer context. For dialogue cases, set grounding.truncate=true.",
            )
        return head, tail

    def _runs(self, prompts: Mapping[int, Tokens], most: int | None = None) -> list[list[int]]:
        """Batches of neighbouring prompts, of a few passes each and with at most so many prompts."""
        requests = {i: (prompt, ()) for i, prompt in prompts.items()}
        runs = _batches(requests, True, PASSES_AT_ONCE * self.compute.pass_tokens)
        return [part.tolist() for run in runs for part in passes(np.array(run), most or len(run))]


def _trimmed(answer: str, prefill: str) -> str:
    """An answer with no space around it, but for one that parts it from the prefill's last word."""
    return answer.rstrip() if prefill[-1:].strip() else answer.strip()


def _batches(
    requests: Mapping[int, tuple[Tokens, Tokens]], stop: bool, size: int
) -> list[list[int]]:
    """Runs of requests, in the tree's order, that each add about one pass of new nodes."""
    batches: list[list[int]] = []
    previous: Tokens = ()
    nodes = 0
    for i in sorted(requests, key=requests.__getitem__):
        prompt, tail = requests[i]
        sequence = prompt + (tail if stop else tail[:-1])
        shared = shared_length(previous, sequence)
        nodes += len(sequence) - shared
        if not batches or (nodes > size and shared < len(sequence)):
            batches.append([])
            nodes = len(sequence) - min(shared, len(prompt) - 1)
        batches[-1].append(i)
        previous = sequence
    return batches
