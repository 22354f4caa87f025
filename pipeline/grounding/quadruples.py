"""The embedding test's items: from the Meetup release, a table, or the seeded, model-written generator."""

import logging
import random
from dataclasses import dataclass
from pathlib import Path

from pipeline.grounding import generate, meetup
from pipeline.grounding.cases import COLUMNS, read_cases
from pipeline.io.cells import as_meant
from pipeline.io.tables import read_table

log = logging.getLogger(__name__)

VERSIONS = ("d1", "d2", "d3", "d4")
FILLINGS = 12
_FULL = (
    "d1_input_sentences",
    "d2_paraphrased_dialogs",
    "d3_gpt3_paraphrased_dialogs",
    "d4_random_swap",
)
_ACTS = {
    "repair": "repair",
    "cancel": "cancel",
    "req-ack": "request_repair_yes_no",
    "req-repair": "request_repair",
}

# The words to choose from, then D1, D2 and D3. D4 is D2 with the wrong word. Turns are parted by |.
_TEMPLATES = {
    "repair": (
        generate.COLOURS,
        "A: my room has a {wrong} {thing}|A: sorry, I meant to say {right}|B: got it",
        "A: my room has a {right} {thing}|B: got it",
        "A: there is a {right} {thing} in my room|B: understood",
    ),
    "cancel": (
        generate.ROOMS,
        "A: take the {thing} to the {right}|A: or to the {wrong} instead|A: no, forget what I just said|B: will do",
        "A: take the {thing} to the {right}|B: will do",
        "A: please carry the {thing} into the {right}|B: all right",
    ),
    "request_repair_yes_no": (
        generate.COLOURS,
        "A: I see a {thing}|B: is it {wrong}?|A: no, it is {right}|B: got it",
        "A: I see a {right} {thing}|B: got it",
        "A: in front of me is a {right} {thing}|B: understood",
    ),
    "request_repair": (
        generate.COLOURS,
        "A: look for a {thing}|B: sorry, what colour?|A: it is {right}|B: will do",
        "A: look for a {right} {thing}|B: will do",
        "A: try to find a {thing} that is {right}|B: all right",
    ),
    "anaphora": (
        generate.ROOMS,
        "B: I am in the {other}|A: I am in the {mine}|A: there is a {thing} here",
        "B: I am in the {other}|A: I am in the {mine}|A: there is a {thing} in the {right}",
        "B: I am in the {other}|A: I am in the {mine}|A: the {right} has a {thing}",
    ),
}


@dataclass(frozen=True)
class Quadruple:
    """D1 has the phenomenon. D2 says the same without it, D3 rewords D2, and D4 changes what D2 says."""

    id: str
    phenomenon: str
    excerpts: tuple[str, ...]
    in_context: tuple[str, ...]
    generated: bool = False
    dialogue: str | None = None


def of_release(release: meetup.Release) -> list[Quadruple]:
    """The released quadruples, and then the anaphora ones."""
    short = [f"{version}_instance_input_sentences" for version in VERSIONS]
    rows = read_table(
        release.file(f"{meetup.QUADRUPLES}/*.csv"), ["file_name", "act", *short, *_FULL]
    )
    found = []
    for number, row in enumerate(rows, start=1):
        texts = tuple(row[column] for column in short), tuple(row[column] for column in _FULL)
        phenomenon = _ACTS.get(row["act"].lower(), "other_acts")
        found.append(
            Quadruple(f"quadruple-{number}", phenomenon, *texts, dialogue=meetup.dialogue_of(row))
        )
    columns = [f"public_{version}" for version in VERSIONS]
    for number, row in enumerate(read_table(release.files["anaphora"], columns), start=1):
        excerpt, endings = meetup.anaphora(row, columns)
        openings = (
            "\n".join(turn.line for turn in excerpt if turn.text),
            release.context(row, excerpt),
        )
        excerpts, in_context = (
            tuple(f"{opening}\n{turn.line}" for turn in endings) for opening in openings
        )
        found.append(
            Quadruple(
                f"anaphora-{number}",
                "anaphora",
                excerpts,
                in_context,
                False,
                meetup.dialogue_of(row),
            )
        )
    return found


def of_table(path: Path) -> list[Quadruple]:
    """From the rows of a table of cases that have d1 to d4."""
    found = []
    for case, row in zip(
        read_cases(path), as_meant(read_table(path, COLUMNS), VERSIONS), strict=True
    ):
        if any(map(row.get, VERSIONS)):
            texts = tuple(row[version] for version in VERSIONS)
            found.append(Quadruple(case.id, case.phenomenon, texts, texts))
    return found


def or_generated(path: Path, seed: int) -> list[Quadruple]:
    """A table's quadruples or, if it has none, generated ones."""
    cases, found = read_cases(path), of_table(path)
    if 0 < len(found) < len(cases):
        log.warning(
            "%s: %d cases have no d1 to d4, and are not embedded.", path, len(cases) - len(found)
        )
    if not found and not all(case.generated for case in cases):
        log.warning("%s has no columns d1 to d4, so the embedding test uses generated items.", path)
    return found or generated(seed)


def generated(seed: int) -> list[Quadruple]:
    """Twelve for each of five phenomena."""
    found = []
    for phenomenon, (words, d1, d2, d3) in _TEMPLATES.items():
        rng = random.Random(f"{seed}/quadruples/{phenomenon}")
        fillings = [
            (a, b, thing) for a in words for b in words if a != b for thing in generate.THINGS
        ]
        for number, (right, wrong, thing) in enumerate(rng.sample(fillings, FILLINGS), start=1):
            fixed = {"wrong": wrong, "thing": thing, "mine": right, "other": wrong}
            versions = [(d1, right), (d2, right), (d3, right), (d2, wrong)]
            texts = tuple(
                text.format(right=word, **fixed).replace("|", "\n") for text, word in versions
            )
            in_context = tuple(f"{generate.HEADER}\n\n{text}" for text in texts)
            found.append(
                Quadruple(f"{phenomenon}-{number}", phenomenon, texts, in_context, generated=True)
            )
    return found
