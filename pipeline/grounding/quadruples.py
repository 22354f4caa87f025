"""The embedding test's items.

They come from the Meetup release, from a user's table, or from seeded, model-written templates.
"""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from pipeline.grounding import generate, meetup
from pipeline.grounding.cases import COLUMNS, read_cases
from pipeline.io.cells import as_meant
from pipeline.io.tables import read_table

log = logging.getLogger(__name__)

VERSIONS = ("d1", "d2", "d3", "d4")
FILLINGS = 12
# The release's columns that hold D1 to D4 as excerpts, and within their dialogues.
_EXCERPT_COLUMNS = tuple(f"{version}_instance_input_sentences" for version in VERSIONS)
_IN_CONTEXT_COLUMNS = (
    "d1_input_sentences",
    "d2_paraphrased_dialogs",
    "d3_gpt3_paraphrased_dialogs",
    "d4_random_swap",
)
_PHENOMENON_OF_ACT = {
    "repair": "repair",
    "cancel": "cancel",
    "req-ack": "request_repair_yes_no",
    "req-repair": "request_repair",
}

# Each template has the words to choose from, and then D1, D2 and D3. D4 is D2 with the wrong word.
# A | separates the turns.
_TEMPLATES = {
    "repair": (
        generate.COLOURS,
        "A: my room has a {wrong} {thing}|A: sorry, I meant to say {right}|B: got it",
        "A: my room has a {right} {thing}|B: got it",
        "A: there is a {right} {thing} in my room|B: understood",
    ),
    "cancel": (
        generate.ROOMS,
        "A: take the {thing} to the {right}|A: or to the {wrong} instead|"
        "A: no, forget what I just said|B: will do",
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
    """Four versions of a dialogue.

    D1 has the phenomenon. D2 says the same without the phenomenon, D3 rewords D2, and D4 changes
    what D2 says.
    """

    id: str
    phenomenon: str
    excerpts: tuple[str, ...]
    in_context: tuple[str, ...]
    generated: bool = False
    dialogue: str | None = None


def of_release(release: meetup.Release) -> list[Quadruple]:
    """The released quadruples, and then one for each anaphora case."""
    return [*_released(release), *_of_anaphora(release)]


def _released(release: meetup.Release) -> Iterator[Quadruple]:
    file = release.file(f"{meetup.QUADRUPLES}/*.csv")
    rows = read_table(file, ["file_name", "act", *_EXCERPT_COLUMNS, *_IN_CONTEXT_COLUMNS])
    for number, row in enumerate(rows, start=1):
        yield Quadruple(
            id=f"quadruple-{number}",
            excerpts=tuple(row[column] for column in _EXCERPT_COLUMNS),
            in_context=tuple(row[column] for column in _IN_CONTEXT_COLUMNS),
            phenomenon=_PHENOMENON_OF_ACT.get(row["act"].lower(), "other_acts"),
            dialogue=meetup.dialogue_of(row),
        )


def _of_anaphora(release: meetup.Release) -> Iterator[Quadruple]:
    """The four versions of an anaphora case differ only in their last turn."""
    columns = [f"public_{version}" for version in VERSIONS]
    for number, row in enumerate(read_table(release.files["anaphora"], columns), start=1):
        excerpt, endings = meetup.anaphora(row, columns)
        opening = "\n".join(turn.line for turn in excerpt if turn.text)
        context = release.context(row, excerpt)
        yield Quadruple(
            id=f"anaphora-{number}",
            phenomenon="anaphora",
            excerpts=tuple(f"{opening}\n{ending.line}" for ending in endings),
            in_context=tuple(f"{context}\n{ending.line}" for ending in endings),
            dialogue=meetup.dialogue_of(row),
        )


def of_table(path: Path) -> list[Quadruple]:
    """A quadruple for each row of a table of cases that has the columns d1 to d4 filled in."""
    cases = read_cases(path)
    rows = as_meant(read_table(path, COLUMNS), VERSIONS)
    quadruples = []
    for case, row in zip(cases, rows, strict=True):
        if any(row.get(version) for version in VERSIONS):
            texts = tuple(row[version] for version in VERSIONS)
            quadruples.append(Quadruple(case.id, case.phenomenon, texts, texts))
    return quadruples


def or_generated(path: Path, seed: int) -> list[Quadruple]:
    """A table's quadruples or, if the table has none, generated ones."""
    cases = read_cases(path)
    quadruples = of_table(path)
    if not quadruples:
        if not all(case.generated for case in cases):
            log.warning(
                "%s has no columns d1 to d4, so the embedding test uses generated items.", path
            )
        return generated(seed)
    if left_out := len(cases) - len(quadruples):
        log.warning("%s: %d cases have no d1 to d4, and are not embedded.", path, left_out)
    return quadruples


def generated(seed: int) -> list[Quadruple]:
    """Twelve quadruples for each of five phenomena."""
    quadruples = []
    for phenomenon, (words, d1, d2, d3) in _TEMPLATES.items():
        rng = random.Random(f"{seed}/quadruples/{phenomenon}")
        fillings = [
            (right, wrong, thing)
            for right, wrong in permutations(words, 2)
            for thing in generate.THINGS
        ]
        for number, (right, wrong, thing) in enumerate(rng.sample(fillings, FILLINGS), start=1):
            unchanging = {"wrong": wrong, "thing": thing, "mine": right, "other": wrong}
            versions = [(d1, right), (d2, right), (d3, right), (d2, wrong)]
            texts = tuple(
                template.format(right=word, **unchanging).replace("|", "\n")
                for template, word in versions
            )
            in_context = tuple(f"{generate.HEADER}\n\n{text}" for text in texts)
            name = f"{phenomenon}-{number}"
            quadruples.append(Quadruple(name, phenomenon, texts, in_context, generated=True))
    return quadruples
