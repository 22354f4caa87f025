"""The seeded generator of training pairs and dialogues. Its templates are model-written.

The test cases use other templates, and other words to fill them, so a gain on the tests is not
recall.
"""

import random
import re
from itertools import product

import pandas as pd

from pipeline.grounding.training.pair_templates import (
    FORMS,
    MATERIALS,
    OBJECTS,
    OPENINGS,
    PLACES,
    SMALL_TALK,
)
from pipeline.grounding.turns import Turn

FILLINGS = {"train": 8, "validation": 2}  # pairs of twins from each context
TIMED = 0.15  # the share of pairs whose turns have times, as in Meetup
DIALOGUES = 200
EXCHANGES = 5  # in a dialogue

# Each turn is (role, text, acts). Role 0 opens the exchange, and role 1 is the other speaker.
_EXCHANGES = (
    ((0, "just reached the {place}", "initiate"), (1, "good", "explicit-ack")),
    (
        (0, "this place has a {thing}", "initiate"),
        (0, "made of {right}", "continue"),
        (1, "noted", "explicit-ack"),
    ),
    (
        (0, "where are you now?", "initiate"),
        (1, "still in the {place}", "use initiate"),
        (0, "sure", "explicit-ack"),
    ),
    (
        (0, "the {thing} here is {wrong}", "initiate"),
        (0, "oops, make that {right}", "repair"),
        (1, "fine", "explicit-ack"),
    ),
    ((0, "meet me in the {place}", "initiate"), (0, "scratch that", "cancel")),
    (
        (0, "check under the {thing}", "initiate"),
        (1, "under what?", "req-repair"),
        (0, "the {right} {thing}", "repair"),
    ),
    ((0, "my {thing} is {right}", "initiate"), (1, "{right} {thing}", "repeat-back")),
    (
        (0, "wait in the {place}", "initiate"),
        (0, "did you get that?", "req-ack"),
        (1, "I did", "ack-req-ack"),
    ),
    ((0, "I found a {thing}", "initiate"), (1, "moving to the {place}", "move initiate")),
    (
        (0, "we need the {place}", "initiate"),
        (0, "again, the {place}", "repeat"),
        (1, "heading there", "use"),
    ),
)


def generate_pairs(seed: int) -> pd.DataFrame:
    """A table of training pairs, in the form of the test cases. Every pair has a twin."""
    rows: list[tuple[str, ...]] = []
    for phenomenon, forms in FORMS.items():
        rng = random.Random(f"{seed}/{phenomenon}")
        parts = {"train": forms.contexts[:-2], "validation": forms.contexts[-2:]}
        for (split, contexts), response in zip(parts.items(), forms.responses, strict=True):
            for _, context in product(range(FILLINGS[split]), contexts):
                pair = f"{phenomenon}-{len(rows) // 2 + 1}"
                twins = _twins(context, response, rng.sample(forms.words, 2), rng)
                for letter, texts in zip("ab", twins, strict=True):
                    rows.append((pair + letter, pair, phenomenon, *texts, split))
    columns = ["case", "pair", "phenomenon", "context", "correct", "wrong", "split"]
    return pd.DataFrame(rows, columns=columns).assign(origin="generated")


def drawn(template: str, rng: random.Random) -> str:
    """A template with one alternative of each [a/b], and with A and B in the roles X and Y."""
    speakers = dict(zip("XY", rng.sample("AB", 2), strict=True))
    template = re.sub(r"\b[XY]\b", lambda role: speakers[role[0]], template)
    return re.sub(r"\[(.*?)]", lambda choices: rng.choice(choices[1].split("/")), template)


def _twins(
    context: str, response: str, words: list[str], rng: random.Random
) -> list[tuple[str, str, str]]:
    """Two contexts, each with its correct and its wrong response, which the other swaps."""
    turns = drawn(rng.choice(OPENINGS) + rng.choice(SMALL_TALK) + context, rng).split("|")
    if rng.random() < TIMED:
        seconds = iter(sorted(rng.sample(range(60), len(turns))))
        turns = [f"[00:01:{next(seconds):02}] {x}" if x[1:2] == ":" else x for x in turns]
    forms = drawn(response, rng).split("|")
    responses = {words[0]: forms[0].format(words[0]), words[1]: forms[-1].format(words[1])}
    thing, other = rng.sample(OBJECTS, 2)
    fixed = {"asked": words[0], "thing": thing, "other": other}
    return [
        (
            "\n".join(turns).format(right=right, wrong=wrong, **fixed),
            responses[right],
            responses[wrong],
        )
        for right, wrong in (words, words[::-1])
    ]


def generate_dialogues(seed: int) -> dict[str, list[Turn]]:
    """Dialogues by name, with the acts that their templates give them."""
    rng = random.Random(f"{seed}/dialogues")
    dialogues: dict[str, list[Turn]] = {f"generated-{n + 1}": [] for n in range(DIALOGUES)}
    for turns in dialogues.values():
        for exchange in rng.sample(_EXCHANGES, EXCHANGES):
            speakers = rng.sample("AB", 2)
            right, wrong = rng.sample(MATERIALS, 2)
            words = {
                "right": right,
                "wrong": wrong,
                "place": rng.choice(PLACES),
                "thing": rng.choice(OBJECTS),
            }
            for role, template, acts in exchange:
                turn = Turn(
                    row=len(turns),
                    time="",
                    speaker=speakers[role],
                    text=template.format(**words),
                    acts=frozenset(acts.split()),
                )
                turns.append(turn)
    return dialogues
