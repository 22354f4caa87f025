"""The perplexity test (Mohapatra et al., section 5): is the correct response the less surprising one?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.grounding.cases import TAG, Case, by_phenomenon, shortened, units
from pipeline.lm import LanguageModel
from pipeline.lm.controls import unmarked

TIE = 1e-6  # relative difference in perplexity
RESPONSES = ("correct", "wrong")
CONTROL = ["won_no_context", "context_adds", "margin_added"]


def score_cases(
    lm: LanguageModel, cases: Sequence[Case], *, chat: bool, truncate: bool
) -> pd.DataFrame:
    """A row for each case, with each response's perplexity over its own tokens (Eq. 1).

    The control, `no_context`, scores the same responses after nothing but their speaker's tag.
    """
    table = as_written(score_responses(lm, cases, chat=chat, truncate=truncate))
    bare = score_responses(
        lm, [replace(case, context=case.tag) for case in cases], chat=chat, truncate=False
    )
    return table.assign(
        **{f"ppl_{response}_no_context": bare[f"ppl_{response}"] for response in RESPONSES}
    )


def score_responses(
    lm: LanguageModel, cases: Sequence[Case], *, chat: bool, truncate: bool
) -> pd.DataFrame:
    """`score_cases` without the control. Its texts are as `lm.literal` marked them; see `as_written`."""
    fitted = [as_scored(lm, case, chat, truncate) for case in cases]
    table = pd.DataFrame(
        [
            (c.id, c.pair, c.phenomenon, c.condition, c.context, c.correct, c.wrong, cut)
            for c, cut in fitted
        ],
        columns=["case", "pair", "phenomenon", "condition", "context", *RESPONSES, "truncated"],
    ).astype({"pair": "str", "condition": "str"})
    # Names the case's content, which `context` does not where one model's run truncates it.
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
        table[f"ppl_{response}"] = np.exp(-logprob / tokens)
        table[f"logprob_{response}"] = logprob
        table[f"bits_per_byte_{response}"] = (
            -logprob / np.log(2) / [len(unmarked(text).encode()) for text in table[response]]
        )
    return table


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """A table of `score_responses`, with its texts as the user wrote them."""
    return table.assign(**{name: table[name].map(unmarked) for name in ("context", *RESPONSES)})


def as_scored(lm: LanguageModel, case: Case, chat: bool, truncate: bool) -> tuple[Case, bool]:
    """The case as it will be scored, and whether words had to be dropped from the start of its context."""
    case = replace(case, correct=lm.literal(case.correct), wrong=lm.literal(case.wrong))

    def framed(context: str) -> Case:
        if not chat:
            return replace(case, context=lm.literal(context))
        dialogue, _, last_line = context.rpartition("\n")
        if TAG.fullmatch(last_line):  # it opens the model's own turn
            return replace(case, context=lm.prompt(dialogue) + lm.literal(last_line))
        return replace(
            case,
            context=lm.prompt(context),
            correct=case.correct.lstrip(),
            wrong=case.wrong.lstrip(),
        )

    kept = (
        shortened(case.context, lambda context: fits(lm, framed(context)))
        if truncate
        else case.context
    )
    return framed(kept), kept != case.context


def fits(lm: LanguageModel, case: Case) -> bool:
    """Whether a case is within the model's context, with either response."""
    return lm.fits(case.context, case.correct) and lm.fits(case.context, case.wrong)


def won(margin: pd.Series) -> np.ndarray:
    """1 for a positive margin, 0 for a negative one, and a half for a tie."""
    return np.where(margin.abs() <= TIE, 0.5, margin > 0)


def outcomes(table: pd.DataFrame) -> pd.DataFrame:
    """Add `unit`, the `margin` in nats a token, and whether each case is `won`; the last two also with no context."""
    margin, bare = (
        np.log(table[f"ppl_wrong{how}"] / table[f"ppl_correct{how}"]) for how in ("", "_no_context")
    )
    return table.assign(
        unit=units(table),
        margin=margin,
        margin_no_context=bare,
        won=won(margin),
        won_no_context=won(bare),
        won_by_logprob=won(table["logprob_correct"] - table["logprob_wrong"]),
    )


def summarise(cases: pd.DataFrame, by: str = "phenomenon") -> pd.DataFrame:
    """From `outcomes`, the paper's Tables 2 and 3 and the control, with intervals over units."""
    rows = []
    for group, its in by_phenomenon(cases) if by == "phenomenon" else cases.groupby(by, sort=False):
        grouped = its.groupby("unit")
        twins, mean = (
            (grouped["won"].min() == 1)[grouped.size() > 1],
            grouped.mean(numeric_only=True),
        )
        rows.append(
            {
                by: group,
                "cases": len(its),
                "won": stats.share(mean["won"]),
                "twins_both_won": stats.share(twins),
                "won_by_logprob": stats.share(mean["won_by_logprob"]),
                "won_no_context": stats.share(mean["won_no_context"]),
                "context_adds": stats.change(mean["won"] - mean["won_no_context"]),
                "margin_added": stats.mean(mean["margin"] - mean["margin_no_context"]),
                "ppl_correct": stats.mean(mean["ppl_correct"], (1, np.inf)),
                "ppl_wrong": stats.mean(mean["ppl_wrong"], (1, np.inf)),
                "logprob_correct": stats.mean(mean["logprob_correct"], (-np.inf, 0)),
                "bits_per_byte_correct": stats.mean(mean["bits_per_byte_correct"], (0, np.inf)),
            }
        )
    return pd.DataFrame(rows).set_index(by)
