"""The researcher's page."""

from collections import Counter

from pipeline.collect.collection import Collection
from pipeline.collect.tables import IDS, tables_of
from pipeline.io.answers import ANSWERED_BY, ANSWERS, LEFT_OUT, PERSON, TESTS
from pipeline.report.layout import fill

ROWS_SHOWN = 100  # of each table of answers
_TITLES = {
    ANSWERS: "Answers of those who have finished",
    TESTS: "Answers of test runs",
    LEFT_OUT: "Answers that are left out, or not yet counted",
}


def page(collection: Collection) -> str:
    """Who has come and how far, and the latest answers."""
    tables = tables_of(collection)
    _, participants = tables[IDS]
    return fill(
        "researcher.html",
        __package__,
        collection=collection,
        counts=Counter(row["status"] for row in participants if row[ANSWERED_BY] == PERSON),
        participants=participants,
        files=list(tables),
        answers=[(title, *tables[name]) for name, title in _TITLES.items()],
        most=ROWS_SHOWN,
    )
