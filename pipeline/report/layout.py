"""What every report is made of.

A report is one HTML file that works offline, with its figures and tables exported beside it.
"""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipeline.report import glossary
from pipeline.report.figures import Picture
from pipeline.report.tables import INTERVALS, Table


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph, and what stands under them.

    Attributes:
        title: The heading.
        text: The paragraph, as plain text.
        pictures: The figures.
        tables: The tables.
    """

    title: str
    text: str
    pictures: Sequence[Picture] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)

    @property
    def exports(self) -> list[Picture | Table]:
        """The section's figures and tables."""
        return [*self.pictures, *self.tables]

    @property
    def own_text(self) -> list[str]:
        """All the text in the section, without users' names and text."""
        exported = [text for export in self.exports for text in export.own_text]
        return [self.title, self.text, *exported]


@dataclass(frozen=True)
class Listing:
    """A long list at the end of a page, which the reader can search.

    Attributes:
        name: The id of the list's element on the page.
        title: The heading.
        text: The paragraph above the list.
        searched: What the search box says that it searches.
        entries: A `details` element for each entry, from `fill`.
        paths: Where the list's exports are, by format.
    """

    name: str
    title: str
    text: str
    searched: str
    entries: Markup
    paths: Mapping[str, str] = field(default_factory=dict)


def build(
    sections: Sequence[Section],
    *,
    title: str,
    subtitle: str,
    statements: Mapping[str, str] | None = None,
    lead: Picture | None = None,
    further: Mapping[str, str] | None = None,
    cautions: Sequence[str] = (),
    listings: Sequence[Listing] = (),
    topics: Sequence[str] = (),
) -> dict[str, str | bytes]:
    """A page and its exports, by path.

    Args:
        sections: The body of the page.
        title: The page's heading.
        subtitle: What was tested, and how.
        statements: The findings, each a short paragraph under its verdict.
        lead: A figure for the first screen, directly after the findings.
        further: Findings that follow that figure.
        cautions: What limits the findings.
        listings: Lists to search through, after the sections.
        topics: The studies whose terms the page defines.
    """
    statements = statements or {}
    further = further or {}
    reader = glossary.Reader(topics)
    top = [subtitle, INTERVALS, *chain(*statements.items(), *further.items()), *cautions]
    if lead:
        top += lead.own_text
    terms = {
        "top": reader.terms_in(top),
        "sections": [reader.terms_in(section.own_text) for section in sections],
        "listings": [reader.terms_in([listing.text]) for listing in listings],
    }
    page = fill(
        "report.html",
        title=title,
        subtitle=subtitle,
        statements=statements,
        lead=lead,
        further=further,
        cautions=cautions,
        sections=sections,
        listings=listings,
        intervals=INTERVALS,
        terms=terms,
        citations=reader.citations(),
    )
    files: dict[str, str | bytes] = {"report.html": str(page)}
    if lead:
        files.update(lead.files())
    for section in sections:
        for export in section.exports:
            files.update(export.files())
    return files


def fill(template: str, package: str = "pipeline.report", **content: Any) -> Markup:
    """HTML from a file in a package's templates folder. All text in it is escaped."""
    loader = PackageLoader(package)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return Markup(environment.get_template(template).render(content))


def for_terminal(
    opening: Sequence[str], statements: Mapping[str, str], cautions: Sequence[str], report: Path
) -> str:
    """The top of a report, as a run prints it."""
    paragraphs = [*opening, *(f"* {verdict}. {detail}" for verdict, detail in statements.items())]
    paragraphs += [f"Note: {note}" for note in cautions]
    lines = [
        textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False)
        for text in paragraphs
    ]
    return "\n".join(["", *lines, f"Report: {report}"])
