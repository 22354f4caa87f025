"""A language model whose probabilities can be read: the text interface to local back ends.

Each call defines a `compute`, which is given the numbers of the requests that the cache lacks. It
turns those requests into tokens, sends them to the engine in batches, and yields their answers.
As tokens, a prompt is called a head, and a continuation is called a tail.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.io.files import digest
from pipeline.lm import readback
from pipeline.lm.batching import prompt_batches, request_batches
from pipeline.lm.beam import Beam, Starts
from pipeline.lm.calls import Batch
from pipeline.lm.conversation import messages_of
from pipeline.lm.handle import ModelHandle
from pipeline.lm.likely import Likely, checked_requests, packed, unpacked
from pipeline.lm.results import Beams, Score
from pipeline.lm.spec import Question
from pipeline.lm.tree import Tokens, shared_length

TOKENISED_AT_ONCE = 4096  # requests; bounds the memory that token ids take
SAMPLED_AT_ONCE = 64
TREES_AT_ONCE = 512  # requests of `score_likely` that are tokenised together
# A batch of prompts to answer or embed is kept short, since each pass attends over the whole batch.
PASSES_AT_ONCE = 4
_WITH_STOP = "score with stop"  # a kind of call


class LanguageModel(ModelHandle):
    """Answers from the cache where it can, and loads the weights only when it cannot."""

    explores = True  # whether it has `explore`, which needs the model's own tokens

    def score(
        self,
        pairs: Sequence[tuple[str, str]],
        *,
        stop: bool = False,
        names: Sequence[str] | None = None,
    ) -> list[Score]:
        """Score each (prompt, continuation) as given: no template, space or end marker is added.

        Args:
            pairs: Prompts and continuations. The spelling of a control token, such as `</s>`, is
                that token, except in text that went through `literal`. After a prompt that `prompt`
                wrote, the continuation is an answer: all text, but for an end token that closes it.
            stop: Also ask for `Score.stop_logprob`. The continuation is then an utterance, and all
                of it is text.
            names: What error messages call the pairs.
        """
        pairs = list(pairs)
        for pair in pairs:
            has_two_parts = not isinstance(pair, str) and len(pair) == 2
            if not has_two_parts or not all(isinstance(text, str) for text in pair):
                raise UserError(
                    f"score takes a list of (prompt, continuation) strings, and got {pair!r:.80}."
                )
        prompts = self.thought_out([prompt for prompt, _ in pairs])
        pairs = [(prompt, text) for prompt, (_, text) in zip(prompts, pairs, strict=True)]

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=lambda i: tuple(pairs[i]))
            for first in range(0, len(todo), TOKENISED_AT_ONCE):
                chunk = todo[first : first + TOKENISED_AT_ONCE]
                chunk_names = {i: names[i] if names else f"Request {i + 1}" for i in chunk}
                yield from self._score({i: pairs[i] for i in chunk}, chunk_names, stop)

        answers = self._answer(_WITH_STOP if stop else "score", pairs, compute)
        return [
            Score(list(tokens), logprobs[: len(tokens)], logprobs[-1] if stop else None)
            for tokens, logprobs in answers
        ]

    def score_likely(
        self, requests: Sequence[tuple[str, Sequence[str]]], floor: float
    ) -> list[Likely]:
        """Score many utterances after each prompt, without computing the unlikely ones.

        Args:
            requests: Prompts, each with its continuations. A continuation's score is the
                `logprob_ended` that `score` would give.
            floor: A continuation gets -inf once the probability of its tokens so far is below this.
        """
        checked = checked_requests(requests, floor)

        def answer(_: str, logprobs: dict[int, float], left_out: float) -> list[Any]:
            return packed(logprobs, left_out)

        answers = self._on_trees("score likely", checked, self._tree, answer)
        return [
            unpacked(answer, len(continuations))
            for answer, (_, continuations, _) in zip(answers, checked, strict=True)
        ]

    def explore(
        self, requests: Sequence[tuple[str, Sequence[str]]], floor: float
    ) -> list[tuple[dict[str, float], float]]:
        """As `score_likely`, where the utterances are too many to list.

        For each prompt, it gives the score of each text that was reached, and `Likely.left_out`.

        Args:
            requests: Prompts, each with some samples. Every text is tried that has only the
                samples' tokens, and is at most half as long again as the longest sample.
            floor: A probability above 0. A text is dropped once its tokens so far are below it.
        """
        checked = checked_requests(requests, floor)
        if not floor:
            raise UserError("With a floor of 0, explore would not end.", "Give one such as 1e-3.")

        def open_tree(prompt: str, samples: Sequence[str], name: str) -> tuple[Tokens, Tokens, int]:
            head, tails, _ = self._tree(prompt, samples, name)
            longest = max(map(len, tails), default=0) * 3 // 2
            room = (self._tokeniser.vocabulary.limit or np.inf) - self._tokeniser.length(head, 0)
            tokens = tuple(sorted({token for tail in tails for token in tail}))
            return head, tokens, int(min(longest, room))

        def answer(prompt: str, logprobs: dict[Tokens, float], left_out: float) -> list[Any]:
            reached = readback.of_tree(self._tokeniser, prompt, logprobs)
            # An open tree knows no stop of several tokens, and no `Backend.switch`.
            if self._tokeniser.long_stops(prompt) or self._tokeniser.vocabulary.window:
                scores = self.score([(prompt, text) for text, _ in reached], stop=True)
                reached = [(x, y.logprob_ended) for (x, _), y in zip(reached, scores, strict=True)]
            return [reached, left_out]

        answers = self._on_trees("explore", checked, open_tree, answer)
        return [(dict(reached), left_out) for reached, left_out in answers]

    def _on_trees(
        self,
        kind: str,
        requests: Sequence[tuple[str, list[str], float]],
        tree_of: Callable[[str, Sequence[str], str], tuple[Any, ...]],
        answer_of: Callable[..., list[Any]],
    ) -> list[Any]:
        """Grow a tree for each request that the cache lacks, with the engine's method `kind`."""
        prompts = self.thought_out([request[0] for request in requests])
        requests = [(x, *request[1:]) for x, request in zip(prompts, requests, strict=True)]

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=prompts.__getitem__)
            most = self.source.driver.trees_at_once(self.source, self.compute)
            stops, floor = self._tokeniser.stops, requests[0][2]
            for first in range(0, len(todo), TREES_AT_ONCE):
                chunk = todo[first : first + TREES_AT_ONCE]
                trees = {i: tree_of(*requests[i][:2], f"Request {i + 1}") for i in chunk}
                batches = self._prompt_batches({i: tree[0] for i, tree in trees.items()}, most)
                jobs = [([trees[i] for i in batch], stops, floor) for batch in batches]
                for job, results in self.map(f"engine.{kind.replace(' ', '_')}", jobs):
                    numbered = zip(batches[job], results, strict=True)
                    yield [(i, answer_of(prompts[i], *result)) for i, result in numbered]

        return self._answer(kind, requests, compute)

    def search(
        self, prompts: Sequence[str], starts: Mapping[str, int], max_tokens: int
    ) -> list[Beams]:
        """Find likely utterances after each prompt by beam search, up to the first stop mark.

        Args:
            prompts: What the utterances follow.
            starts: The words that an utterance may begin with, each with the width of its search.
            max_tokens: The most tokens to add to a start word.
        """
        prompts = self.thought_out(prompts)

        def request_of(i: int) -> tuple[Tokens, Starts]:
            name = f"Prompt {i + 1}"
            splits = [self._tokens(prompts[i], self.literal(x), max_tokens, name) for x in starts]
            tails = [tail for _, tail in splits]
            return splits[0][0], list(zip(tails, starts.values(), strict=True))

        def compute(todo: list[int]) -> Iterator[Batch]:
            todo.sort(key=prompts.__getitem__)
            beams_at_once = self.source.driver.beams_at_once(self.source, self.compute)
            most = max(1, beams_at_once // max(1, sum(starts.values())))
            for first in range(0, len(todo), TREES_AT_ONCE):
                asked = {i: request_of(i) for i in todo[first : first + TREES_AT_ONCE]}
                batches = self._prompt_batches({i: head for i, (head, _) in asked.items()}, most)
                stops = self._tokeniser.stops
                jobs = [([asked[i] for i in batch], stops, max_tokens) for batch in batches]
                for job, results in self.map("engine.search_all", jobs):
                    numbered = zip(batches[job], results, strict=True)
                    yield [(i, self._found(prompts[i], beams)) for i, beams in numbered]

        requests = [[prompt, list(starts.items()), max_tokens] for prompt in prompts]
        return [Beams(*answer) for answer in self._answer("beam search", requests, compute)]

    def generate(
        self, questions: Sequence[Question], max_tokens: int, temperature: float = 0.0
    ) -> list[str]:
        """An answer to each question, up to the end of the model's turn or `max_tokens`.

        Args:
            questions: If a question has a prefill, its answer is the text that follows the prefill,
                with any space between the two.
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
        return self._written(prompts, questions, max_tokens, temperature)

    def answer(
        self, questions: Sequence[Question], max_tokens: int, temperature: float = 0.0
    ) -> list[str]:
        """As `generate`, for a stage that reads the answers. `answer_tokens` sets their length."""
        return self.generate(questions, self.spec.answer_tokens or max_tokens, temperature)

    def thought_out(self, prompts: Sequence[str]) -> list[str]:
        """The prompts as they are scored. Only a model that thinks changes them."""
        return list(prompts)

    def _written(
        self, prompts: Sequence[str], questions: Sequence[Question], most: int, temperature: float
    ) -> list[str]:
        seeds = [question.seed for question in questions]
        texts = self._continued("generate", prompts, seeds, most, temperature)
        return [_trimmed(text, x.prefill) for text, x in zip(texts, questions, strict=True)]

    def _continued(
        self, kind: str, prompts: Sequence[str], seeds: Sequence[int], most: int, temperature: float
    ) -> list[str]:
        """What the model writes after each prompt, which is cached under `kind`."""
        requests = [(x, seed, most, temperature) for x, seed in zip(prompts, seeds, strict=True)]

        def compute(todo: list[int]) -> Iterator[Batch]:
            heads = {i: self._head(prompts[i], most, f"Question {i + 1}") for i in todo}
            draws = {i: int(digest(requests[i]), 16) for i in todo}
            batches = self._prompt_batches(heads, SAMPLED_AT_ONCE)
            ends = self._tokeniser.boundaries.ends
            jobs = [
                ([(heads[i], draws[i]) for i in batch], ends, most, temperature)
                for batch in batches
            ]
            for job, answers in self.map("engine.sample", jobs):
                yield list(zip(batches[job], map(self._tokeniser.decode, answers), strict=True))

        return self._answer(kind, requests, compute)

    def embed(
        self,
        texts: Sequence[str],
        names: Sequence[str] | None = None,
        skipped: Sequence[int] | None = None,
    ) -> list[list[float]]:
        """The mean of the final layer's states over each text's tokens.

        Args:
            texts: The texts to embed.
            names: What error messages call the texts.
            skipped: For each text, how many first characters are read but left out of the mean.
        """
        if self.spec.driver.gives != "weights":
            raise UserError(
                f"{self.spec.label} does not show its hidden states.", "Use a transformers model."
            )
        openings = [text[: skipped[i]].rstrip() if skipped else "" for i, text in enumerate(texts)]

        def tokens_of(text: str, i: int) -> Tokens:
            return self._head(self.literal(text), 0, names[i] if names else f"Text {i + 1}")

        def compute(todo: list[int]) -> Iterator[Batch]:
            tokens = {i: tokens_of(texts[i], i) for i in todo}
            starts = {
                i: shared_length(tokens_of(openings[i], i), tokens[i][:-1]) if openings[i] else 0
                for i in todo
            }
            batches = self._prompt_batches(tokens)
            jobs = [([tokens[i] for i in batch], [starts[i] for i in batch]) for batch in batches]
            for job, vectors in self.map("engine.embed", jobs):
                yield list(zip(batches[job], vectors, strict=True))

        requests = [[x, len(y)] if y else x for x, y in zip(texts, openings, strict=True)]
        return self._answer("embed", requests, compute)

    def _found(self, prompt: str, beams: Sequence[Beam]) -> list[Any]:
        answer, scores = readback.of_beams(self._tokeniser, prompt, beams)
        self.calls.offer(_WITH_STOP, scores)
        return answer

    def _score(
        self, pairs: Mapping[int, tuple[str, str]], names: Mapping[int, str], stop: bool
    ) -> Iterator[Batch]:
        """The text and log-probability of each token of each continuation.

        An ending, which is a stop that takes several tokens, is scored as one more request. Its
        probability is then added to that of the stops that take one token.
        """
        if stop:
            pairs = {
                i: (prompt, self._tokeniser.literal(text)) for i, (prompt, text) in pairs.items()
            }
        prompts = {prompt for prompt, _ in pairs.values()}
        long_stops = {
            prompt: self._tokeniser.long_stops(prompt) if stop else [] for prompt in prompts
        }
        endings = {i: long_stops[prompt] for i, (prompt, _) in pairs.items()}
        requests = {}
        for i, (prompt, continuation) in pairs.items():
            longest_ending = max(map(len, endings[i]), default=0)
            requests[i] = self._tokens(prompt, continuation, longest_ending, names[i])

        batches = request_batches(requests, stop, self.compute.pass_tokens)
        stops = self._tokeniser.stops if stop else ()
        jobs = []
        for batch in batches:
            with_endings = []
            for i in batch:
                head, tail = requests[i]
                with_endings.append((head, tail))
                for ending in endings[i]:
                    with_endings.append((head, tail + ending))
            jobs.append((with_endings, stops))

        for job, results in self.map("engine.score", jobs):
            rows = iter(results)
            answers = []
            for i in batches[job]:
                _, tail = requests[i]
                logprobs = next(rows)
                for _ in endings[i]:
                    ending_logprob = sum(next(rows)[len(tail) : -1])
                    logprobs[-1] = float(np.logaddexp(logprobs[-1], ending_logprob))
                answers.append((i, [self._tokeniser.pieces(tail), logprobs]))
            yield answers

    def _tree(
        self, prompt: str, utterances: Sequence[str], name: str
    ) -> tuple[Tokens, list[Tokens], list[Tokens]]:
        """The tokens of a prompt, of each utterance after it, and of each ending."""
        endings = self._tokeniser.long_stops(prompt)
        head, tails = self._tokeniser.split_utterances(prompt, utterances)
        longest = max(map(len, tails), default=0) + max(map(len, endings), default=0)
        self._check_length(head, longest, name)
        return head, tails, endings

    def _tokens(
        self, prompt: str, continuation: str, more: int, name: str
    ) -> tuple[Tokens, Tokens]:
        """The tokens of a pair, which must leave room for `more` tokens in the model's context."""
        head, tail = self._tokeniser.split(prompt, continuation)
        self._check_length(head, len(tail) + more, name)
        return head, tail

    def _check_length(self, head: Tokens, more: int, name: str) -> None:
        length = self._tokeniser.length(head, more)
        limit = self._tokeniser.vocabulary.limit
        if limit is not None and length > limit:
            raise UserError(
                f"{name} is {length} tokens long, and {self.spec.label} takes at most {limit}.",
                "Shorten it, or use a model with a longer context. "
                "For dialogue cases, set grounding.truncate=true. "
                "For Meetup's, grounding.rooms=last is much shorter.",
            )

    def _head(self, prompt: str, more: int, name: str) -> Tokens:
        """As `_tokens`, for a prompt alone."""
        return self._tokens(prompt, "", more, name)[0]

    def _prompt_batches(
        self, prompts: Mapping[int, Tokens], most: int | None = None
    ) -> list[list[int]]:
        return prompt_batches(prompts, PASSES_AT_ONCE * self.compute.pass_tokens, most)


def _trimmed(answer: str, prefill: str) -> str:
    """Strip an answer, but keep a space that parts it from the last word of the prefill."""
    ends_in_word = prefill[-1:].strip()
    return answer.rstrip() if ends_in_word else answer.strip()
