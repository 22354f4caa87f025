"""The perplexity test (Mohapatra et al., section 5): is the correct response the less surprising one?"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.grounding.cases import PHENOMENA, TAG, Case
from pipeline.io.files import digest
from pipeline.lm import LanguageModel

TIE = 1e-6  # relative difference in perplexity
RESPONSES = ("correct", "wrong")


def score_cases(lm: LanguageModel, cases: Sequence[Case], *, chat: bool, truncate: bool) -> pd.DataFrame:
    """A row for each case, with each response's perplexity over its own tokens (Eq. 1)."""
    fitted = [_fit(lm, case, chat, truncate) for case in cases]
    table = pd.DataFrame(
        [(c.id, c.pair, c.phenomenon, c.context, c.correct, c.wrong, cut) for c, cut in fitted],
        columns=["case", "pair", "phenomenon", "context", *RESPONSES, "truncated"],
    ).astype({"pair": "str"})
    # Names the case's content, which `context` does not where one model's run truncates it.
    table["item"] = [digest([case.context, case.correct, case.wrong])[:16] for case in cases]
    requests = [(case.context, response) for case, _ in fitted for response in (case.correct, case.wrong)]
    names = [f"Case {case.id}" for case in cases for _ in RESPONSES]
    scores = lm.score(requests, names=names)
    if empty := [name for name, score in zip(names, scores, strict=True) if not score.tokens]:
        raise UserError(f"{empty[0]} has a response with no tokens, so it has no perplexity.", "Give it some words.")
    for offset, response in enumerate(RESPONSES):
        logprob = np.array([score.logprob for score in scores[offset::2]])
        tokens = np.array([len(score.tokens) for score in scores[offset::2]])
        table[f"ppl_{response}"] = np.exp(-logprob / tokens)
        table[f"logprob_{response}"] = logprob
        table[f"bits_per_byte_{response}"] = -logprob / np.log(2) / [len(text.encode()) for text in table[response]]
    return table


def _fit(lm: LanguageModel, case: Case, chat: bool, truncate: bool) -> tuple[Case, bool]:
    """The case as it will be scored, and whether words had to be dropped from the start of its context."""

    def starting_at(start: int) -> Case:
        context = case.context[start:]
        if not chat:
            return replace(case, context=context)
        dialogue, _, last_line = context.rpartition("\n")
        if TAG.fullmatch(last_line):  # it opens the model's own turn
            return replace(case, context=lm.prompt(dialogue) + last_line)
        return replace(case, context=lm.prompt(context), correct=case.correct.lstrip(), wrong=case.wrong.lstrip())

    def fits(start: int) -> bool:
        cut = starting_at(start)
        return lm.fits(cut.context, cut.correct) and lm.fits(cut.context, cut.wrong)

    if not truncate or fits(0):
        return starting_at(0), False
    starts = [word.start() for word in re.finditer(r"\S+", case.context)]
    return starting_at(starts[min(bisect_left(starts, True, key=fits), len(starts) - 1)]), True


def outcomes(table: pd.DataFrame) -> pd.DataFrame:
    """Add `won`, `won_by_logprob` (a tie is half) and `unit`: the pair of twins, or else the case."""

    def won(margin: pd.Series) -> np.ndarray:
        return np.where(margin.abs() <= TIE, 0.5, margin > 0)

    return table.assign(
        won=won(1 - table["ppl_correct"] / table["ppl_wrong"]),
        won_by_logprob=won(table["logprob_correct"] - table["logprob_wrong"]),
        unit=("pair " + table["pair"].astype("str")).where(table["pair"].notna(), "case " + table["case"]),
    )


def summarise(cases: pd.DataFrame) -> pd.DataFrame:
    """From `outcomes`, the paper's Tables 2 and 3, with intervals over units."""
    present = dict.fromkeys(cases["phenomenon"])
    groups = [
        (name, cases[cases["phenomenon"] == name]) for name in dict.fromkeys([*PHENOMENA, *present]) if name in present
    ]
    rows = []
    for phenomenon, its in [*groups, ("all", cases)]:
        units = its.groupby("unit")
        twins = (units["won"].min() == 1)[units.size() > 1]
        rows.append(
            {
                "phenomenon": phenomenon,
                "cases": len(its),
                "won": stats.share(units["won"].mean()),
                "twins_both_won": stats.share(twins),
                "won_by_logprob": stats.share(units["won_by_logprob"].mean()),
                "ppl_correct": stats.mean(units["ppl_correct"].mean(), (1, np.inf)),
                "ppl_wrong": stats.mean(units["ppl_wrong"].mean(), (1, np.inf)),
                "logprob_correct": stats.mean(units["logprob_correct"].mean(), (-np.inf, 0)),
                "bits_per_byte_correct": stats.mean(units["bits_per_byte_correct"].mean(), (0, np.inf)),
            }
        )
    return pd.DataFrame(rows)
