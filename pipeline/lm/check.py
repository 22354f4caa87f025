"""The long check of a model: its scores on real text against plain passes, and the tokens that it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.lm.backend import Named
from pipeline.lm.cache import CallCache
from pipeline.lm.model import LanguageModel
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
    """Score answers alone and in company, after a prompt and after a long one. Nothing comes from the cache.

    Args:
        lm: The model. Its weights are loaded twice, one copy after the other.
        prompt: A prompt that `lm.prompt` wrote.
        answers: A few answers to it.
    """
    scorer = LanguageModel(lm.spec, lm.compute, CallCache(None))
    short = [(prompt, answer) for answer in answers]
    long_prompt = _lengthened(scorer, prompt, max(answers, key=len))
    long = [(long_prompt, answer) for answer in answers[:2]]
    window = scorer.text.vocabulary.window
    is_past = window is not None and len(scorer.text.split(long_prompt, "")[0]) > window
    how_long = f"beyond the window of {window:,} tokens" if is_past else "after a long prompt"
    calls = {
        "alone": [[request] for request in short],
        "in company": [short],
        f"{how_long}, in company": [long + short],
        "alone again, after that": [short[:1]],
    }
    scored = {
        name: [
            (request, score)
            for call in some
            for request, score in zip(call, scorer.score(call), strict=True)
        ]
        for name, some in calls.items()
    }
    [first] = scorer.score(short[:1], stop=True)
    [(_, takes_tree)] = scorer.map("engine.takes_tree", [()])
    scorer.close()

    expected = dict(_plain_logprobs(scorer, short + long))
    exact = lm.spec.backend == "transformers" and lm.spec.dtype == "float32"
    comparisons = []
    for name, results in scored.items():
        gaps = [
            (abs(score.logprob - expected[request]), len(score.tokens))
            for request, score in results
        ]
        passed = all(
            gap <= (TOLERANCE if exact else ROUNDED_TOLERANCE * tokens) for gap, tokens in gaps
        )
        longest = max(sum(map(len, scorer.text.split(*request))) for request, _ in results)
        comparisons.append(Comparison(name, longest, max(gap for gap, _ in gaps), passed))
    return Outcome(
        takes_tree, comparisons, first.token_logprobs, first.logprob_ended - first.logprob
    )


def token_lines(lm: LanguageModel, prompt: str, answer: str, outcome: Outcome) -> Iterator[str]:
    """A prompt and its answer, a token on each line."""
    text, (head, tail) = lm.text, lm.text.split(prompt, answer)
    if text.vocabulary.encoder_decoder:
        before, after = text.vocabulary.frame()
        head = (*before, *head[: head.index(DECODER)], *after)
    lead = tuple(token for token, _ in text.vocabulary.decoder_lead)
    for title, tokens in [
        ("The prompt, which is not scored:", head),
        ("The decoder begins with:", lead),
    ]:
        yield from [title] * bool(tokens)
        yield from (f"  {_shown(lm, token)}" for token in tokens)
    yield "The answer, with each token's log-probability:"
    yield from (
        f"  {_shown(lm, token):<32} {x:8.3f}"
        for token, x in zip(tail, outcome.logprobs, strict=True)
    )
    yield f"  {'':>7} {'and then any stop':<24} {outcome.stop_logprob:8.3f}"


def boundary_lines(lm: LanguageModel, prompt: str) -> Iterator[str]:
    """What was chosen to begin a prompt and an answer, and to end an answer, and why."""
    text, boundaries = lm.text, lm.text.boundaries
    template = text.template if text.in_template(prompt) else None
    yield "Start of a prompt:"
    if template and not (text.vocabulary.encoder_decoder or text.vocabulary.frames_chats):
        yield "  Whatever the chat template writes. Nothing is added to it."
    elif boundaries.lead:
        yield from _reasons(
            lm, [(token, "the tokenizer puts it before every text") for token in boundaries.lead]
        )
    else:
        yield "  No start token is added, since the tokenizer adds none."
    if boundaries.start and not boundaries.lead and not text.vocabulary.encoder_decoder:
        yield from _reasons(
            lm, [(boundaries.start[0], f"stands for an empty prompt: {boundaries.start[1]}")]
        )

    yield "Start of an answer:"
    if text.vocabulary.encoder_decoder:
        yield from _reasons(lm, text.vocabulary.decoder_lead)
    elif template is None:
        yield f"  After a plain cue, since {'the model has no chat template' if lm.spec.chat else 'model.chat is off'}."
    elif template.renders_answers:
        yield f"  After {template.opening!r}, where the chat template puts an assistant's answer."
    else:
        yield f"  After {template.opening!r}, the generation prompt, since the chat template renders no answer."

    yield "End of an answer:"
    yield from _reasons(lm, boundaries.named_ends)
    for token in sorted({token for token, _ in text.vocabulary.ends} - {*boundaries.ends}):
        yield f"  {_shown(lm, token):<32} is left out, since the model has no weights for it"
    marks = [
        repr(text.decode([token])) for token in boundaries.stops if token not in boundaries.ends
    ]
    shortest = ", ".join(sorted(marks, key=len)[:_STOPS_SHOWN])
    yield f"  An utterance also ends at {len(marks):,} tokens with a full stop or a line break: {shortest}"
    for ending in text.long_stops(prompt):
        yield f"  It also ends at {text.decode(ending)!r}, which is {len(ending)} tokens."


def _lengthened(lm: LanguageModel, prompt: str, answer: str) -> str:
    """The prompt behind numbered lines, to a length past the model's window if that is within reach."""
    window = lm.text.vocabulary.window
    wanted = window + _PAST_WINDOW if window and window < LONGEST else LONG
    lines, filler = 0, ""
    while len(lm.text.split(filler + prompt, "")[0]) < wanted and lines < wanted:
        more = "".join(
            f"Line {n} is no part of the game.\n" for n in range(lines, lines + 1 + lines // 16)
        )
        if not lm.fits(filler + more + prompt, answer):
            break
        lines, filler = lines + more.count("\n"), filler + more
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
    reasons: dict[int, dict[str, None]] = {}
    for token, where in named:
        reasons.setdefault(token, {})[where] = None
    return (f"  {_shown(lm, token):<32} {'; '.join(where)}" for token, where in reasons.items())


def _shown(lm: LanguageModel, token: int) -> str:

    return f"{token:>7} {lm.text.decode([token])!r}"
