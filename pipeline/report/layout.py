"""What every report is made of: one HTML file that works offline, with its figures and tables exported beside it."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report.figures import Picture
from pipeline.report.tables import Table


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph, and what stands under them."""

    title: str
    text: str
    pictures: Sequence[Picture] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)


def build(sections: Sequence[Section], **content: Any) -> dict[str, str | bytes]:
    """A page and its exports, by path."""
    empty: dict[str, Any] = {"statements": {}, "cautions": [], "games": [], "failures": []}
    files: dict[str, str | bytes] = {"report.html": fill("report.html", **empty | content, sections=sections)}
    for section in sections:
        exports: list[Picture | Table] = [*section.pictures, *section.tables]
        for export in exports:
            files.update(export.files())
    return files


def fill(template: str, **content: Any) -> str:
    """A page from templates/, in which all text is escaped."""
    environment = Environment(loader=PackageLoader("pipeline.report"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(content)


def for_terminal(opening: Sequence[str], statements: Mapping[str, str], cautions: Sequence[str], report: Path) -> str:
    """The top of a report, as a run prints it."""
    paragraphs = [*opening, *(f"* {verdict}. {detail}" for verdict, detail in statements.items())]
    paragraphs += [f"Note: {note}" for note in cautions]
    lines = [textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs]
    return "\n".join(["", *lines, f"Report: {report}"])
