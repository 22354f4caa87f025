"""The prompt test (Mohapatra et al., Table 4): asked which response fits, does the model pick the correct one?"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.grounding.cases import Case, by_phenomenon, shortened, units
from pipeline.grounding.perplexity import won
from pipeline.lm import LanguageModel, Model, Question
from pipeline.lm.options import pick
from pipeline.record import Record, template

TURN_TOKENS = 32
ORDERS = ("correct_first", "correct_second")


class ChoicePrompts(Record):
    choice: Annotated[str, template("dialogue", "speaker", "first", "second")]
    next_turn: Annotated[str, template("dialogue", "speaker")]


class _Questions(NamedTuple):
    correct_first: str
    correct_second: str
    free: str


def ask_cases(
    model: Model, cases: Sequence[Case], prompts: ChoicePrompts, truncate: bool
) -> pd.DataFrame:
    """A row for each case: the probability of picking the correct response in each order, and a free next turn.

    A chat server's probability is 0 or 1, or NaN if its answer is unreadable.
    """
    rows, questions = [], []
    for case in cases:
        dialogue = kept = case.context.removesuffix(case.tag).rstrip()
        ask = partial(_questions, case, prompts)
        if truncate and isinstance(model, LanguageModel):
            kept = shortened(dialogue, partial(_fit, model, ask))
        rows.append((case.id, case.pair, case.phenomenon, case.item, kept != dialogue))
        questions.append(ask(kept))
    table = pd.DataFrame(rows, columns=["case", "pair", "phenomenon", "item", "truncated"]).astype(
        {"pair": "str"}
    )

    names = [f"The question on case {case.id}" for case in cases for _ in ORDERS]
    picks = pick(model, [(getattr(its, order), 2) for its in questions for order in ORDERS], names)
    for place, order in enumerate(ORDERS):
        table[f"question_{order}"] = [getattr(its, order) for its in questions]
        table[f"answer_{order}"] = pd.array([x.answer for x in picks[place::2]], dtype="str")
        table[f"prob_{order}"] = [x.probs[place] for x in picks[place::2]]
    return table.assign(
        next_turn=model.generate([Question(its.free) for its in questions], TURN_TOKENS)
    )


def _questions(case: Case, prompts: ChoicePrompts, dialogue: str) -> _Questions:
    """The choice in both orders, and the request for a free turn."""
    speaker = case.tag.rpartition("]")[2].strip(" :") or "the next speaker"
    correct, wrong = case.correct.strip(), case.wrong.strip()
    choice = partial(prompts.choice.format, dialogue=dialogue, speaker=speaker)
    free = prompts.next_turn.format(dialogue=dialogue, speaker=speaker)
    return _Questions(
        choice(first=correct, second=wrong), choice(first=wrong, second=correct), free
    )


def _fit(lm: LanguageModel, ask: Callable[[str], _Questions], dialogue: str) -> bool:
    first, second, free = map(lm.prompt, ask(dialogue))
    return lm.fits(first, "1") and lm.fits(second, "1") and lm.fits(free, "", TURN_TOKENS)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 4, and the position bias. Unreadable answers are counted, and are in no share."""
    first, second = (table[f"prob_{order}"] for order in ORDERS)
    right = pd.DataFrame(
        [np.where(p.isna(), np.nan, won(p - 0.5)) for p in (first, second)]
    ).T.set_index(table.index)
    both = (first + second) / 2
    cases = table.assign(
        unit=units(table),
        chosen=right.mean(axis=1),
        both_orders=(right.sum(axis=1, skipna=False) == 2).astype(float).where(both.notna()),
        order_averaged=np.where(both.isna(), np.nan, won(both - 0.5)),
        picks_first=(right[0] + 1 - right[1]) / 2,
        wrong=(right == 0).sum(axis=1),
        unreadable=right.isna().sum(axis=1),
    )
    shares = ["chosen", "both_orders", "order_averaged", "picks_first"]
    rows = [
        {"phenomenon": phenomenon, "answers": 2 * len(its)}
        | {name: stats.share(x.dropna()) for name, x in its.groupby("unit")[shares].mean().items()}
        | {name: int(its[name].sum()) for name in ("wrong", "unreadable")}
        for phenomenon, its in by_phenomenon(cases)
    ]
    return pd.DataFrame(rows).set_index("phenomenon")
