"""The long check of a model.

It compares the scorer with plain passes on real text, and shows the tokens that the model is given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.lm.backend import Named
from pipeline.lm.cache import CallCache
from pipeline.lm.model import LanguageModel
from pipeline.lm.results import Score
from pipeline.lm.template import ChatTemplate
from pipeline.lm.tree import DECODER

TOLERANCE = 1e-3  # nats in a whole answer, in float32
ROUNDED_TOLERANCE = 0.5  # nats a token, in half precision or under llama.cpp
LONG = 512  # tokens, for a model with no window
LONGEST = 10_000  # tokens; a window past this would take too long to cross
_PAST_WINDOW = 32  # tokens
_STOPS_SHOWN = 12

Request = tuple[str, str]


@dataclass(frozen=True)
class Comparison:
    """The scorer against plain passes, on some requests."""

    name: str
    tokens: int  # in the longest request
    gap: float  # the largest, in nats
    passed: bool


@dataclass(frozen=True)
class Outcome:
    """What the check found. `logprobs` are those of the first answer's tokens."""

    takes_tree: bool
    comparisons: list[Comparison]
    logprobs: list[float]
    stop_logprob: float


def compare(lm: LanguageModel, prompt: str, answers: Sequence[str]) -> Outcome:
    """Score answers alone and together, after a short and a long prompt, without the cache.

    Args:
        lm: The model. Its weights are loaded twice, one copy after the other.
        prompt: A prompt that `lm.prompt` wrote.
        answers: A few answers to the prompt.
    """
    scorer = LanguageModel(lm.spec, lm.compute, CallCache(None))
    short = [(prompt, answer) for answer in answers]
    long_prompt = _lengthened(scorer, prompt, max(answers, key=len))
    long = [(long_prompt, answer) for answer in answers[:2]]
    window = scorer.text.vocabulary.window
    is_past = window is not None and len(scorer.text.split(long_prompt, "")[0]) > window
    how_long = f"beyond the window of {window:,} tokens" if is_past else "after a long prompt"
    calls_by_name = {
        "alone": [[request] for request in short],
        "in company": [short],
        f"{how_long}, in company": [long + short],
        "alone again, after that": [short[:1]],
    }
    scored = {name: _scored(scorer, calls) for name, calls in calls_by_name.items()}
    [first] = scorer.score(short[:1], stop=True)
    [(_, takes_tree)] = scorer.map("engine.takes_tree", [()])
    scorer.close()

    expected = dict(_plain_logprobs(scorer, short + long))
    comparisons = [_comparison(scorer, name, scores, expected) for name, scores in scored.items()]
    stop_logprob = first.logprob_ended - first.logprob
    return Outcome(takes_tree, comparisons, first.token_logprobs, stop_logprob)


def _scored(lm: LanguageModel, calls: list[list[Request]]) -> list[tuple[Request, Score]]:
    """Each request with its score, from one call of the scorer for each list of requests."""
    return [pair for call in calls for pair in zip(call, lm.score(call), strict=True)]


def _comparison(
    lm: LanguageModel,
    name: str,
    scores: list[tuple[Request, Score]],
    expected: dict[Request, float],
) -> Comparison:
    is_exact = lm.spec.backend == "transformers" and lm.spec.dtype == lm.spec.matmul == "float32"
    gaps = [abs(score.logprob - expected[request]) for request, score in scores]
    allowed = [
        TOLERANCE if is_exact else ROUNDED_TOLERANCE * len(score.tokens) for _, score in scores
    ]
    passed = all(gap <= tolerance for gap, tolerance in zip(gaps, allowed, strict=True))
    splits = [lm.text.split(*request) for request, _ in scores]
    longest = max(len(head) + len(tail) for head, tail in splits)
    return Comparison(name, longest, max(gaps), passed)


def token_lines(lm: LanguageModel, prompt: str, answer: str, outcome: Outcome) -> Iterator[str]:
    """A prompt and its answer, a token on each line."""
    vocabulary = lm.text.vocabulary
    head, tail = lm.text.split(prompt, answer)
    if vocabulary.encoder_decoder:
        before, after = vocabulary.frame()
        head = (*before, *head[: head.index(DECODER)], *after)
    if head:
        yield "The prompt, which is not scored:"
        yield from (f"  {_shown(lm, token)}" for token in head)
    if vocabulary.decoder_lead:
        yield "The decoder begins with:"
        yield from (f"  {_shown(lm, token)}" for token, _ in vocabulary.decoder_lead)
    yield "The answer, with each token's log-probability:"
    for token, logprob in zip(tail, outcome.logprobs, strict=True):
        yield f"  {_shown(lm, token):<32} {logprob:8.3f}"
    yield f"  {'':>7} {'and then any stop':<24} {outcome.stop_logprob:8.3f}"


def boundary_lines(lm: LanguageModel, prompt: str) -> Iterator[str]:
    """What was chosen to begin a prompt and an answer, and to end an answer, and why."""
    template = lm.text.template if lm.text.in_template(prompt) else None
    yield "Start of a prompt:"
    yield from _prompt_start_lines(lm, template)
    yield "Start of an answer:"
    yield from _answer_start_lines(lm, template)
    yield "End of an answer:"
    yield from _answer_end_lines(lm, prompt)


def _prompt_start_lines(lm: LanguageModel, template: ChatTemplate | None) -> Iterator[str]:
    vocabulary, boundaries = lm.text.vocabulary, lm.text.boundaries
    if template and not (vocabulary.encoder_decoder or vocabulary.frames_chats):
        yield "  Whatever the chat template writes. Nothing is added to it."
    elif boundaries.lead:
        reason = "the tokenizer puts it before every text"
        yield from _reasons(lm, [(token, reason) for token in boundaries.lead])
    else:
        yield "  No start token is added, since the tokenizer adds none."
    if boundaries.start and not boundaries.lead and not vocabulary.encoder_decoder:
        token, where = boundaries.start
        yield from _reasons(lm, [(token, f"stands for an empty prompt: {where}")])


def _answer_start_lines(lm: LanguageModel, template: ChatTemplate | None) -> Iterator[str]:
    if lm.text.vocabulary.encoder_decoder:
        yield from _reasons(lm, lm.text.vocabulary.decoder_lead)
    elif template is None:
        reason = "the model has no chat template" if lm.spec.chat else "model.chat is off"
        yield f"  After a plain cue, since {reason}."
    elif template.renders_answers:
        yield f"  After {template.opening!r}, where the chat template puts an assistant's answer."
    else:
        yield (
            f"  After {template.opening!r}, the generation prompt, "
            "since the chat template renders no answer."
        )


def _answer_end_lines(lm: LanguageModel, prompt: str) -> Iterator[str]:
    text, boundaries = lm.text, lm.text.boundaries
    yield from _reasons(lm, boundaries.named_ends)
    for token in sorted({token for token, _ in text.vocabulary.ends} - set(boundaries.ends)):
        yield f"  {_shown(lm, token):<32} is left out, since the model has no weights for it"
    marks = [
        repr(text.decode([token])) for token in boundaries.stops if token not in boundaries.ends
    ]
    shortest = ", ".join(sorted(marks, key=len)[:_STOPS_SHOWN])
    yield (
        f"  An utterance also ends at {len(marks):,} tokens "
        f"with a full stop or a line break: {shortest}"
    )
    for ending in text.long_stops(prompt):
        yield f"  It also ends at {text.decode(ending)!r}, which is {len(ending)} tokens."


def _lengthened(lm: LanguageModel, prompt: str, answer: str) -> str:
    """Put numbered lines before a prompt until it passes the model's window, if within reach."""
    window = lm.text.vocabulary.window
    wanted_tokens = window + _PAST_WINDOW if window and window < LONGEST else LONG
    lines = 0
    filler = ""
    while len(lm.text.split(filler + prompt, "")[0]) < wanted_tokens and lines < wanted_tokens:
        step = 1 + lines // 16
        more = "".join(f"Line {n} is no part of the game.\n" for n in range(lines, lines + step))
        if not lm.fits(filler + more + prompt, answer):
            break
        lines += step
        filler += more
    return filler + prompt


def _plain_logprobs(
    lm: LanguageModel, requests: Sequence[Request]
) -> Iterator[tuple[Request, float]]:
    plain = lm.source.plain_pass(lm.compute)
    for request in requests:
        head, tail = lm.text.split(*request)
        rows = plain(head + tail, len(tail) + 1)[:-1].float().log_softmax(-1)
        yield request, float(rows[range(len(tail)), tail].sum())


def _reasons(lm: LanguageModel, named: Named) -> Iterator[str]:
    """A line for each token, with the distinct reasons for choosing it."""
    reasons: dict[int, list[str]] = {}
    for token, reason in dict.fromkeys(named):
        reasons.setdefault(token, []).append(reason)
    return (f"  {_shown(lm, token):<32} {'; '.join(why)}" for token, why in reasons.items())


def _shown(lm: LanguageModel, token: int) -> str:
    return f"{token:>7} {lm.text.decode([token])!r}"
