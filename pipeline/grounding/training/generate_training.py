"""The seeded generator of training pairs and dialogues. Its templates are model-written.

The test cases use other templates, and other words to fill them, so a gain on the tests is not
recall.
"""

import random

import pandas as pd

from pipeline.grounding.generate import Template, twins
from pipeline.grounding.turns import Turn

FILLINGS = 4
DIALOGUES = 200
EXCHANGES = 5  # in a dialogue
MATERIALS = ("oak", "steel", "glass", "stone", "wicker", "plastic", "copper", "leather")
PLACES = ("attic", "cellar", "studio", "pantry", "porch", "office", "gym", "chapel")
OBJECTS = ("bench", "shelf", "basket", "stool", "crate", "desk", "bowl", "ladder")

_PAIRS = {
    "repair": Template(
        MATERIALS,
        ("right, searching for the {} kind",),
        (
            "B: the {thing} here is {wrong}|A: noted|B: my mistake, make that {right}|A:",
            "B: the {thing} here is {wrong}|A: noted|B: oops, {right} rather than {wrong}|A:",
        ),
    ),
    "cancel": Template(
        PLACES,
        ("fine, the {} it is",),
        (
            "B: meet me in the {wrong}|A: heading there|B: scratch that, we need the {right}|A:",
            "B: wait in the {right}|A: sure|B: maybe the {wrong} is better|"
            "B: never mind my last message|A:",
        ),
    ),
    "request_repair": Template(
        MATERIALS,
        ("that would be {}",),
        (
            "B: here the {other} is {wrong}, the {thing} {right}|"
            "A: I missed what the {thing} is made of|B:",
            "B: here the {thing} is {right}, the {other} {wrong}|"
            "A: I missed what the {thing} is made of|B:",
        ),
    ),
    "anaphora": Template(
        PLACES,
        ("I mean the {}",),
        (
            "A: just reached the {wrong}|B: still in the {right}|"
            "B: this place has a {thing}|A: which place?|B:",
            "B: still in the {right}|A: just reached the {wrong}|"
            "B: this place has a {thing}|A: which place?|B:",
        ),
    ),
    "reference_ambiguity": Template(
        OBJECTS,
        ("hold on, the left {} or the right?",),
        (
            "A: a single {wrong} here, plus a {right} on each side|"
            "B: check under the {wrong} and the {right}|A:",
            "A: a {right} on each side here, plus a single {wrong}|"
            "B: check under the {right} and the {wrong}|A:",
        ),
    ),
    "request_repair_yes_no": Template(
        MATERIALS,
        ("correct, all {}", "nope, all {}"),
        (
            "B: here the {other} is {wrong}, the {thing} {right}|A: so your {thing} is {asked}?|B:",
            "B: here the {thing} is {right}, the {other} {wrong}|A: so your {thing} is {asked}?|B:",
        ),
    ),
}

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
    """A table of training pairs, in the form of the test cases."""
    return twins(_PAIRS, OBJECTS, [], FILLINGS, seed)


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
