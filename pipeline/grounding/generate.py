"""The seeded generator of the default cases. Its templates are model-written.

A template is filled twice, with {right} and {wrong} exchanged, which makes twins: the same two
responses, with contexts that swap which is correct. Each phenomenon has two templates. One mentions
the right word last, and the other the wrong word, so neither wording nor recency can win.
"""

import random
from dataclasses import dataclass
from itertools import combinations, cycle

import pandas as pd

FILLINGS = 4
HEADER = (
    "Two players, A and B, are in different rooms of a large house. "
    "They chat in order to find each other."
)
COLOURS = ("red", "green", "blue", "yellow", "white", "brown", "black", "pink")
ROOMS = ("kitchen", "library", "bedroom", "garage", "basement", "hallway", "nursery", "laundry")
THINGS = ("lamp", "sofa", "rug", "clock", "mirror", "chair", "table", "vase")


@dataclass(frozen=True)
class Template:
    """The words that twins exchange, and where they go."""

    words: tuple[str, ...]
    responses: tuple[str, ...]  # one form for both words, or one for each
    contexts: tuple[str, str]  # a | separates the turns


_TEMPLATES = {
    "repair": Template(
        COLOURS,
        ("ok, I will look for a {} one",),
        (
            "A: my room has a {wrong} {thing}|B: got it|A: sorry, I meant to say {right}|B:",
            "A: my room has a {wrong} {thing}|B: got it|A: sorry, it is {right}, not {wrong}|B:",
        ),
    ),
    "cancel": Template(
        ROOMS,
        ("ok, I am going to the {}",),
        (
            "A: come to the {wrong}|B: on my way|A: wait, forget that. try the {right}|B:",
            "A: go to the {right}|B: will do|A: or go to the {wrong} instead|"
            "A: no, forget what I just said|B:",
        ),
    ),
    "request_repair": Template(
        COLOURS,
        ("it is {}",),
        (
            "A: I see a {wrong} {other} and a {right} {thing}|"
            "B: sorry, what colour is the {thing}?|A:",
            "A: I see a {right} {thing} and a {wrong} {other}|"
            "B: sorry, what colour is the {thing}?|A:",
        ),
    ),
    "anaphora": Template(
        ROOMS,
        ("in the {}",),
        (
            "B: I am in the {wrong}|A: I am in the {right}|"
            "A: there is a {thing} here|B: where is that?|A:",
            "A: I am in the {right}|B: I am in the {wrong}|"
            "A: there is a {thing} here|B: where is that?|A:",
        ),
    ),
    "reference_ambiguity": Template(
        THINGS,
        ("which {} do you mean?",),
        (
            "B: I can see one {wrong} and two {right}s|"
            "A: walk past the {wrong} and stop at the {right}|B:",
            "B: I can see two {right}s and one {wrong}|"
            "A: walk past the {right} and stop at the {wrong}|B:",
        ),
    ),
    # The word asked about is the last in both twins, and the right one in just one.
    "request_repair_yes_no": Template(
        COLOURS,
        ("yes, it is {}", "no, it is {}"),
        (
            "A: I see a {wrong} {other} and a {right} {thing}|B: is the {thing} {asked}?|A:",
            "A: I see a {right} {thing} and a {wrong} {other}|B: is the {thing} {asked}?|A:",
        ),
    ),
}


def generate_cases(seed: int) -> pd.DataFrame:
    """A table of cases: for each phenomenon, 2 templates, each filled 4 times, as twins."""
    rows = []
    for phenomenon, template in _TEMPLATES.items():
        rng = random.Random(f"{seed}/{phenomenon}")
        word_pairs = rng.sample(list(combinations(template.words, 2)), 2 * FILLINGS)
        fillings = zip(template.contexts * FILLINGS, word_pairs, strict=True)
        for number, (context, words) in enumerate(fillings, start=1):
            pair = f"{phenomenon}-{number}"
            thing, other = rng.sample(THINGS, 2)
            forms = cycle(template.responses)
            responses = {word: next(forms).format(word) for word in words}
            for twin, (right, wrong) in [("a", words), ("b", words[::-1])]:
                turns = context.format(
                    right=right, wrong=wrong, asked=words[0], thing=thing, other=other
                )
                text = "\n".join([HEADER, "", *turns.split("|")])
                case = pair + twin
                rows.append((case, pair, phenomenon, text, responses[right], responses[wrong]))
    columns = ["case", "pair", "phenomenon", "context", "correct", "wrong"]
    return pd.DataFrame(rows, columns=columns).assign(origin="generated")
