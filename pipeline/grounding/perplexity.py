"""The perplexity test (Mohapatra et al., section 5).

Does the model find the correct response to a dialogue less surprising than the wrong one?
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.grounding.cases import TAG, Case, by_phenomenon, shortened, units
from pipeline.lm import LanguageModel
from pipeline.lm.controls import unmarked

TIE = 1e-6  # perplexities tie if their relative difference is no larger than this
RESPONSES = ("correct", "wrong")
CONTROL = ["won_no_context", "context_adds", "margin_added"]


def score_cases(
    lm: LanguageModel, cases: Sequence[Case], *, chat: bool, truncate: bool, whole: bool = False
) -> pd.DataFrame:
    """A row for each case, with each response's perplexity over its own tokens (Eq. 1).

    The control, `no_context`, scores the same responses after nothing but their speaker's tag.

    Args:
        lm: The model that scores the responses.
        cases: The dialogues and their responses.
        chat: Whether to put each dialogue in the model's chat template.
        truncate: Whether to drop the first words of a context that is too long for the model.
        whole: Whether a perplexity is over the context's tokens too.
    """
    table = score_responses(lm, cases, chat=chat, truncate=truncate)
    without_context = [replace(case, context=case.tag) for case in cases]
    control = score_responses(lm, without_context, chat=chat, truncate=False)
    if whole:
        table, control = _over_whole_text(lm, table), _over_whole_text(lm, control)
    table = as_written(table)
    for response in RESPONSES:
        table[f"ppl_{response}_no_context"] = control[f"ppl_{response}"]
    return table


def score_responses(
    lm: LanguageModel, cases: Sequence[Case], *, chat: bool, truncate: bool
) -> pd.DataFrame:
    """`score_cases` without the control.

    The table's texts keep the marks that `lm.literal` adds. `as_written` removes those marks.
    """
    fitted = [as_scored(lm, case, chat, truncate) for case in cases]
    rows = [
        (c.id, c.pair, c.phenomenon, c.condition, c.context, c.correct, c.wrong, truncated)
        for c, truncated in fitted
    ]
    columns = ["case", "pair", "phenomenon", "condition", "context", *RESPONSES, "truncated"]
    table = pd.DataFrame(rows, columns=columns).astype({"pair": "str", "condition": "str"})
    # `item` identifies a case across runs. `context` cannot, since one model may truncate it.
    table["item"] = [case.item for case in cases]

    requests = [
        (case.context, response) for case, _ in fitted for response in (case.correct, case.wrong)
    ]
    names = [f"Case {case.id}" for case in cases for _ in RESPONSES]
    scores = lm.score(requests, names=names)
    if empty := [name for name, score in zip(names, scores, strict=True) if not score.tokens]:
        raise UserError(
            f"{empty[0]} has a response with no tokens, so it has no perplexity.",
            "Give it some words.",
        )
    for offset, response in enumerate(RESPONSES):
        logprob = np.array([score.logprob for score in scores[offset::2]])
        tokens = np.array([len(score.tokens) for score in scores[offset::2]])
        byte_counts = [len(unmarked(text).encode()) for text in table[response]]
        table[f"ppl_{response}"] = np.exp(-logprob / tokens)
        table[f"logprob_{response}"] = logprob
        table[f"bits_per_byte_{response}"] = -logprob / np.log(2) / byte_counts
    return table


def _over_whole_text(lm: LanguageModel, table: pd.DataFrame) -> pd.DataFrame:
    """A table of `score_responses`, with each perplexity taken over context and response."""
    if lm.text.vocabulary.encoder_decoder:
        raise UserError(
            f"{lm.spec.label} is an encoder-decoder, which gives its context no probability.",
            "Set grounding.perplexity=response.",
        )
    texts = [text for response in RESPONSES for text in table["context"] + table[response]]
    names = [f"Case {name}" for name in table["case"]] * len(RESPONSES)
    scores = lm.score([("", text) for text in texts], names=names)
    perplexities = np.exp([-np.mean(score.token_logprobs) for score in scores])
    correct, wrong = perplexities.reshape(len(RESPONSES), -1)
    return table.assign(ppl_correct=correct, ppl_wrong=wrong)


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """A table of `score_responses`, with its texts as the user wrote them."""
    return table.assign(**{name: table[name].map(unmarked) for name in ("context", *RESPONSES)})


def as_scored(lm: LanguageModel, case: Case, chat: bool, truncate: bool) -> tuple[Case, bool]:
    """The case as it will be scored, and whether its context had to lose its first words."""
    case = replace(case, correct=lm.literal(case.correct), wrong=lm.literal(case.wrong))

    def framed(context: str) -> Case:
        if not chat:
            return replace(case, context=lm.literal(context))
        dialogue, _, last_line = context.rpartition("\n")
        if TAG.fullmatch(last_line):  # the speaker's tag opens the model's own turn
            return replace(case, context=lm.prompt(dialogue) + lm.literal(last_line))
        return replace(
            case,
            context=lm.prompt(context),
            correct=case.correct.lstrip(),
            wrong=case.wrong.lstrip(),
        )

    kept = case.context
    if truncate:
        kept = shortened(case.context, lambda context: fits(lm, framed(context)))
    return framed(kept), kept != case.context


def fits(lm: LanguageModel, case: Case) -> bool:
    """Whether a case is within the model's context, with either response."""
    return lm.fits(case.context, case.correct) and lm.fits(case.context, case.wrong)


def won(margin: pd.Series) -> np.ndarray:
    """1 for a positive margin, 0 for a negative one, and a half for a tie."""
    return np.where(margin.abs() <= TIE, 0.5, margin > 0)


def margins(table: pd.DataFrame, suffix: str = "") -> pd.Series:
    """How much likelier each correct response is than the wrong one, in nats a token.

    `suffix` ends the names of the two columns of perplexities, as `_no_context` does.
    """
    return np.log(table[f"ppl_wrong{suffix}"] / table[f"ppl_correct{suffix}"])


def outcomes(table: pd.DataFrame) -> pd.DataFrame:
    """Add each case's `unit`, its `margin` in nats a token, and whether it is `won`.

    The margin and the outcome are also given for the control, which has no context.
    """
    margin = margins(table)
    margin_no_context = margins(table, "_no_context")
    return table.assign(
        unit=units(table),
        margin=margin,
        margin_no_context=margin_no_context,
        won=won(margin),
        won_no_context=won(margin_no_context),
        won_by_logprob=won(table["logprob_correct"] - table["logprob_wrong"]),
    )


def summarise(cases: pd.DataFrame, by: str = "phenomenon") -> pd.DataFrame:
    """From `outcomes`, the paper's Tables 2 and 3 and the control, with intervals over units."""
    groups = by_phenomenon(cases) if by == "phenomenon" else cases.groupby(by, sort=False)
    rows = [{by: name, **_estimates(group)} for name, group in groups]
    return pd.DataFrame(rows).set_index(by)


def _estimates(cases: pd.DataFrame) -> dict[str, int | stats.Estimate]:
    by_unit = cases.groupby("unit")
    means = by_unit.mean(numeric_only=True)
    all_won = by_unit["won"].min() == 1
    has_twins = by_unit.size() > 1
    return {
        "cases": len(cases),
        "won": stats.share(means["won"]),
        "twins_both_won": stats.share(all_won[has_twins]),
        "won_by_logprob": stats.share(means["won_by_logprob"]),
        "won_no_context": stats.share(means["won_no_context"]),
        "context_adds": stats.change(means["won"] - means["won_no_context"]),
        "margin_added": stats.mean(means["margin"] - means["margin_no_context"]),
        "ppl_correct": stats.mean(means["ppl_correct"], (1, np.inf)),
        "ppl_correct_median": stats.median(means["ppl_correct"]),
        "ppl_wrong": stats.mean(means["ppl_wrong"], (1, np.inf)),
        "logprob_correct": stats.mean(means["logprob_correct"], (-np.inf, 0)),
        "bits_per_byte_correct": stats.mean(means["bits_per_byte_correct"], (0, np.inf)),
    }
