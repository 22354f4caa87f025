"""Dialogue cases, and reading them from a table."""

import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from pipeline.errors import UserError
from pipeline.io.tables import Row, read_table

PHENOMENA = ("repair", "cancel", "request_repair_yes_no", "request_repair", "anaphora", "reference_ambiguity")
TAG = re.compile(r"(?:\[[\d:]+\] *)?(\w+) ?:(?!\S)")  # such as `B:` or `[00:01:10] B:`


@dataclass(frozen=True)
class Case:
    """A context and two responses, each exactly as it is scored."""

    id: str
    phenomenon: str
    context: str
    correct: str
    wrong: str
    pair: str | None = None  # twins share one
    generated: bool = False


def read_cases(path: Path) -> list[Case]:
    """Cases from a table with `phenomenon`, `context`, `correct` and `wrong`; `case` and `pair` are optional."""
    cases: dict[str, Case] = {}
    spellings = {name: name for name in PHENOMENA}  # so that `Repair` and `repair` are one group
    for number, row in enumerate(read_table(path, ["phenomenon", "context", "correct", "wrong"]), start=1):
        name = row.get("case") or f"case-{number}"
        if name in cases:
            raise UserError(f"{row.place}: an earlier case is also named '{name}'.", "Give each its own name.")
        key = re.sub(r"\W+", "_", normalize("NFKC", row["phenomenon"]).casefold()).strip("_")
        if key == "all":
            raise UserError(f"{row.place}: the results use 'all' for the total.", "Give the phenomenon another name.")
        phenomenon = spellings.setdefault(key, row["phenomenon"])
        cases[name] = Case(name, phenomenon, *_joined(row), row.get("pair") or None, row.get("origin") == "generated")
    return list(cases.values())


def _joined(row: Row) -> tuple[str, str, str]:
    """Responses follow the context after a space. If they open a new turn, its speaker tag joins the context."""
    context, correct, wrong = row["context"], row["correct"], row["wrong"]
    tag, other = TAG.match(correct), TAG.match(wrong)
    # `Yes: ...` against `No: ...` are not tags, unless those two have spoken before.
    speakers = {match[1] for line in context.splitlines() if (match := TAG.match(line))}
    if tag and other and not context.endswith(":") and (tag[1] == other[1] or {tag[1], other[1]} <= speakers):
        context, correct, wrong = f"{context}\n{tag[0]}", correct[tag.end() :], wrong[other.end() :]
    return context, f" {correct.strip()}", f" {wrong.strip()}"
