"""The terms and papers of each glossary.yaml, and which of them a text uses.

Run as a module, this prints docs/glossary.md.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.report.study_files import by_study


@dataclass(frozen=True)
class Term:
    """A piece of jargon, and its plain definition."""

    topic: str
    name: str
    means: str
    found_by: str

    @property
    def anchor(self) -> str:
        """The id of the term's definition on a page."""
        return re.sub(r"\W+", "-", f"term {self.topic} {self.name}").lower()


@dataclass(frozen=True)
class TermList:
    """The terms that one part of a report uses."""

    new: Sequence[Term]
    defined_above: Sequence[Term]


class Reader:
    """Follows a report from top to bottom, so that each term is defined once, at its first use.

    Args:
        topics: The studies that the report is about.
    """

    def __init__(self, topics: Iterable[str]) -> None:
        terms = [term for topic in dict.fromkeys(["general", *topics]) for term in _terms_of(topic)]
        self._terms = sorted(terms, key=lambda term: term.name.casefold())
        self._defined: set[Term] = set()
        self._read: list[str] = []

    def terms_in(self, texts: Iterable[str]) -> TermList:
        """The terms in the next part of the report."""
        text = "\n".join(texts)
        used = [term for term in self._terms if _occurs(term.found_by, text)]
        new = [term for term in used if term not in self._defined]
        self._defined.update(new)
        self._read += [text, *(term.means for term in new)]
        return TermList(new, [term for term in used if term not in new])

    def citations(self) -> list[str]:
        """In full, each paper named in the parts read so far or in their definitions."""
        text = "\n".join(self._read)
        return [paper["citation"] for paper in _papers() if _occurs(paper["found_by"], text)]


def as_markdown() -> str:
    """The manual's glossary."""
    lines = [
        "# Glossary",
        "",
        "Each report defines these terms where it first uses them, and cites the papers that it",
        "names. To change one, edit `glossary.yaml` in the study's `report` folder, and then run",
        "`python -m pipeline.report.glossary > docs/glossary.md`.",
    ]
    for name, topic in sorted(_glossaries().items(), key=lambda item: item[1]["position"]):
        lines += ["", f"## {topic['title']}", "", "| Term | Meaning |", "|---|---|"]
        for term in _terms_of(name):
            meaning = term.means.replace("|", r"\|")
            lines.append(f"| {term.name} | {meaning} |")
    lines += ["", "## Papers", "", *(f"- {paper['citation']}" for paper in _papers())]
    return "\n".join(lines)


def _occurs(pattern: str, text: str) -> bool:
    """Whether the text has these words on their own.

    Words inside a path, or inside a name such as zephyr-7b-alpha, do not count.
    """
    standing_alone = rf"(?<![\w/\\.-])(?:{pattern})(?![\w/\\-]|\.\w)"
    return re.search(standing_alone, text, re.IGNORECASE) is not None


def _terms_of(topic: str) -> list[Term]:
    return [
        Term(topic, name, entry["means"], entry.get("found_by", f"{re.escape(name)}s?"))
        for name, entry in _glossaries()[topic]["terms"].items()
    ]


def _papers() -> list[dict[str, str]]:
    """The papers of all studies, in the order of their first authors."""
    papers = [paper for file in _glossaries().values() for paper in file.get("papers", [])]
    return sorted(papers, key=lambda paper: paper["found_by"].casefold())


def _glossaries() -> dict[str, dict[str, Any]]:
    return by_study("glossary.yaml")


if __name__ == "__main__":
    print(as_markdown())
