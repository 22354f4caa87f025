"""The main report, which is put together from one chapter for each study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.report import layout
from pipeline.report.figures import Picture
from pipeline.report.layout import Listing, Section
from pipeline.report.tables import INTERVALS

SMALL_MODELS = ("SmolLM2-135M", "SmolLM2-360M", "gpt2", "t5-small")


@dataclass(frozen=True)
class Chapter:
    """All that one study adds to the main report. Most chapters need only the first three fields.

    Attributes:
        findings: Short paragraphs by their headings, for the top of the page and the terminal.
        sections: The body of the chapter.
        metrics: Entries for metrics.json. A value may be a number, an estimate, or a dict.
        cautions: Sentences on what limits the findings.
        tested_on: Phrases for what the model was tested on, such as `12 scenes`.
        units: For `compare`, a (measure, item, condition, value) for each independent item.
            Two runs are paired by `item`, so that name must identify the item's content.
        verdicts: Findings that come before all others.
        lead: A figure for the first screen, directly after the verdicts.
        setup: A sentence on how the model was tested.
        listings: Lists to search through, at the end of the page.
        files: More files to write, by their paths in tables/ or plots/.
        topics: The studies whose glossaries define the chapter's terms.
        missing: The stages whose results the chapter would show, if they had been run.
    """

    findings: Mapping[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    metrics: Mapping[str, Any] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    tested_on: Sequence[str] = ()
    units: Sequence[tuple[str, str, str, float]] = ()
    verdicts: Mapping[str, str] = field(default_factory=dict)
    lead: Picture | None = None
    setup: str = ""
    listings: Sequence[Listing] = ()
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    topics: Sequence[str] = ()
    missing: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        """Whether the chapter has nothing to report."""
        has_metrics = any(value != {} for value in self.metrics.values())
        return not (self.findings or self.verdicts or self.sections or has_metrics)


def joined(chapters: Sequence[Chapter]) -> Chapter:
    """One chapter that holds all of these, in order."""

    def merged(name: str) -> dict[str, Any]:
        parts = [getattr(chapter, name) for chapter in chapters]
        return {key: value for part in parts for key, value in part.items()}

    def listed(name: str) -> list[Any]:
        items = []
        for chapter in chapters:
            part = getattr(chapter, name)
            items += [part] if isinstance(part, str) else list(part)
        return items

    return Chapter(
        findings=merged("findings"),
        sections=listed("sections"),
        metrics=merged("metrics"),
        cautions=listed("cautions"),
        tested_on=listed("tested_on"),
        units=listed("units"),
        verdicts=merged("verdicts"),
        lead=next((chapter.lead for chapter in chapters if chapter.lead), None),
        setup=" ".join(filter(None, listed("setup"))),
        listings=listed("listings"),
        files=merged("files"),
        topics=listed("topics"),
        missing=listed("missing"),
    )


def render(report: Chapter, model: str | None) -> dict[str, str | bytes]:
    """The page and all its files, by path. `model` is the name of the model under test."""
    tested_on = f"Tested on {'; '.join(report.tested_on)}. " if report.tested_on else ""
    return dict(report.files) | layout.build(
        report.sections,
        title=f"How pragmatic is {model}?" if model else "Results",
        subtitle=tested_on + report.setup,
        statements=report.verdicts,
        lead=report.lead,
        further=report.findings,
        cautions=_cautions(report, model),
        listings=report.listings,
        topics=report.topics,
    )


def for_terminal(report: Chapter, model: str | None, page: Path) -> str:
    """The summary that a run prints."""
    data = f"Data: {'; '.join(report.tested_on)}. " if report.tested_on else ""
    opening = [f"Model: {model}"] if model else []
    statements = {**report.verdicts, **report.findings}
    cautions = _cautions(report, model)
    return layout.for_terminal([*opening, data + INTERVALS], statements, cautions, page)


def _cautions(report: Chapter, model: str | None) -> list[str]:
    if model and any(name in model for name in SMALL_MODELS):
        stronger = "Stronger presets: model=smollm2-1.7b and model=llama-3-8b."
        return [*report.cautions, f"This is a very small model. {stronger}"]
    return list(report.cautions)
