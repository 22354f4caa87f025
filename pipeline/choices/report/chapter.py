"""The report on a forced-choice experiment."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pipeline.choices.items import ITEM
from pipeline.choices.report import summary
from pipeline.choices.report.findings import Findings
from pipeline.report import figures
from pipeline.report.chapters import Chapter
from pipeline.report.figures import Picture
from pipeline.report.layout import Listing, Section, fill
from pipeline.report.tables import Table, as_csv, label
from pipeline.stats import Estimate

MOST_SETS_DRAWN = 20
MOST_ITEMS_LISTED = 2000  # the table has them all
_ITEMS = "tables/choice_items.csv"
# The name that `compare` gives to each measure of an item
_COMPARED = {"accuracy": "choices", "distance": "distance_from_people", "shift": "shift_by_context"}
_SOURCES = {"hu": "Hu et al. (2023)", "franke": "Franke et al. (2024)"}


def chapter_of(findings: Findings, file_name: str, participants: int | None = None) -> Chapter:
    """All that the experiment adds to a report.

    Args:
        findings: The experiment's results.
        file_name: The name of the user's table, if the items came from one.
        participants: How many people gave the counts, if those came from `choices.answers`.
    """
    sections = [_accuracy(findings), _asking(findings), _people(findings), _rsa(findings)]
    count = len(findings.table.drop_duplicates(ITEM))
    units = findings.items.groupby(["method", "unit"])[list(_COMPARED)].mean().stack().dropna()
    statements = summary.statements(findings)
    if participants:
        counted = findings.table.dropna(subset="people").drop_duplicates([*ITEM, "option"])
        statements["Who the people are"] = (
            f"They are your own participants, {participants} in all. They gave "
            f"{counted['people'].sum():.0f} answers, on {len(counted.drop_duplicates(ITEM))} of "
            f"the {count} items. The model's accuracy is over all the items."
        )
    return Chapter(
        findings=statements,
        sections=[section for section in sections if section.tables],
        metrics={"choices": findings.metrics()},
        cautions=summary.cautions(findings),
        tested_on=[f"{count} items from {_SOURCES.get(findings.source, file_name)}"],
        units=[
            (f"{_COMPARED[x]}_{how}", unit, "", value) for (how, unit, x), value in units.items()
        ],
        listings=[_listing(findings)],
        files={_ITEMS: as_csv(findings.table.drop(columns="unit").astype({"correct": float}))},
        topics=["choices"],
    )


def _tables(*contents: tuple[str, str, str, pd.DataFrame]) -> list[Table]:
    """A table of each name, title, note and frame. Empty ones are left out."""
    return [
        Table(f"choice_{name}", title, note, frame, verbatim=("condition", "kind", "option"))
        for name, title, note, frame in contents
        if len(frame)
    ]


def _accuracy(findings: Findings) -> Section:
    text = (
        "The model's pick is its likeliest option, and tied options share the pick. "
        "The control asks each item again without its context. "
        "An item that is asked in several conditions counts once in an interval."
    )
    shares = f"The model's shares are under the method {findings.methods[0]}."
    moves = (
        "The shift is the distance between the model's probabilities with the context and without. "
        "Any last column is how much the context cuts the model's distance from people."
    )
    tables = _tables(
        ("accuracy", "Accuracy, and the gain from context", "", findings.accuracy),
        ("conditions", "By condition", "", findings.conditions),
        ("options", "Each option's share", shares, findings.shared_options),
        ("context", "How far the context moves the model", moves, findings.context_effects),
    )
    pictures = []
    if len(findings.accuracy) and findings.accuracy["set"].nunique() <= MOST_SETS_DRAWN:
        figure = figures.intervals({"share of items right": _drawn(findings.accuracy)})
        pictures.append(Picture("choice_accuracy", "Accuracy, by set and method", figure))
    return Section("Forced choices", text, pictures, tables)


def _drawn(accuracy: pd.DataFrame) -> pd.DataFrame:
    """The accuracies by [set, method], and then chance and people."""
    rows: dict[str, dict[str, Estimate]] = {}
    for row in accuracy.to_dict("records"):
        rows.setdefault(row["set"], {})[row["method"]] = row["accuracy"]
    for row in accuracy.drop_duplicates("set").to_dict("records"):
        rows[row["set"]]["chance"] = Estimate(row["chance"])
        rows[row["set"]] |= {"people": row["people"]} if "people" in row else {}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("set")


def _asking(findings: Findings) -> Section:
    text = "A result that holds under only one way of asking may be an effect of that way."
    note = (
        "The mean probability of each place in the list. With no liking, each gets the even share."
    )
    tables = _tables(
        ("disagreement", "Where the methods disagree", "", findings.disagreement),
        ("positions", "Liking for a place", note, findings.positions),
    )
    return Section("Ways of asking", text, tables=tables)


def _people(findings: Findings) -> Section:
    text = "The model's probabilities, and people's answers where the items have them."
    notes = {
        "people": "The correlation is over items, between the shares that the right option gets. "
        "It is taken within sets. In a set with no right answers, it is over all options.",
        "kinds": f"Shares of people's answers, and of the model's probability under the method "
        f"{findings.methods[0]}. The last columns are shares of the wrong options alone.",
        "wrong": "The share of items on which the model's likeliest wrong option is also people's.",
        "temperature": "The log-likelihoods are those of one answer by a person, on average.",
    }
    tables = _tables(
        ("people", "Agreement with people", notes["people"], findings.agreement),
        ("kinds", "Which kind of option each prefers", notes["kinds"], findings.kinds),
        ("wrong", "The same mistakes?", notes["wrong"], findings.wrong_options),
        ("temperature", "One fitted temperature", notes["temperature"], findings.temperatures),
    )
    return Section("Which options are chosen", text, tables=tables)


def _rsa(findings: Findings) -> Section:
    text = (
        "A player guesses with probability epsilon, and otherwise follows RSA. "
        "At an alpha of 0 the player takes the target and the competitor equally often. "
        "The fit looks no higher than 16."
    )
    return Section("RSA in one-word games", text, tables=_tables(("rsa", "Fits", "", findings.rsa)))


def _listing(findings: Findings) -> Listing:
    text = "Each option's probability under each method, and without the context in parentheses."
    if len(findings.table.drop_duplicates(ITEM)) > MOST_ITEMS_LISTED:
        text += f" The first {MOST_ITEMS_LISTED:,} items are listed here, and the CSV file has all."
    methods = [label(method) for method in findings.methods]
    entries = fill("items.html", __package__, items=list(_items(findings)), methods=methods)
    return Listing("choice-items", "Items", text, "items", entries, {"CSV": _ITEMS})


def _items(findings: Findings) -> Iterator[dict[str, Any]]:
    """What the list shows of each item. Its marks are those of the first method."""
    groups = findings.options.groupby(ITEM, sort=False)
    for _, (names, rows) in zip(range(MOST_ITEMS_LISTED), groups, strict=False):
        cells = {(row["option"], row["method"]): row for row in rows.to_dict("records")}
        options = [row for (_, method), row in cells.items() if method == findings.methods[0]]
        for option in options:
            by_method = [cells[option["option"], method] for method in findings.methods]
            option["probs"] = [(row["prob"], row["prob_no_context"]) for row in by_method]
        yield {"name": ", ".join(filter(None, names)), "options": options}
