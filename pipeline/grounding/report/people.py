"""The main report's chapter on the next turns that people chose."""

import pandas as pd

from pipeline.grounding import people
from pipeline.report.chapters import Chapter
from pipeline.report.layout import Section
from pipeline.report.tables import Table


def chapter_of(answers: pd.DataFrame, outcomes: pd.DataFrame | None) -> Chapter:
    """People beside the model, and the cases that people do not bear out."""
    summary, doubtful = people.summarise(answers, outcomes), people.doubtful(answers)
    total = summary.to_dict("records")[-1]
    finding = f"They choose the correct response in {total['people']:.2f} of their answers."
    if "model" in total:
        finding += f" On the same {total['cases']} cases, the model wins {total['model']:.2f}."
    finding += (
        f" Cases with {people.LEAST_ANSWERS} or more answers and no majority for the correct "
        f"response: {len(doubtful)}."
    )
    text = (
        f"Your participants, {answers['participant'].nunique()} in all, each chose the next turn "
        "of some dialogues. The model's share is that of the perplexity test."
    )
    note = "The interval for people allows for both participants and cases."
    tables = [Table("grounding_people", "People beside the model", note, summary)]
    if len(doubtful):
        note = "No more than half of the answers were right. With few answers, that may be chance."
        verbatim = ("case", "context", "correct", "wrong")
        tables.append(Table("doubtful_cases", "Cases to look at", note, doubtful, verbatim, True))
    metrics = {name: total[name] for name in ("people", "model") if name in total}
    return Chapter(
        findings={"People on the dialogue cases": finding},
        sections=[Section("People's next turns", text, tables=tables)],
        metrics={"grounding_people": metrics | {"doubtful_cases": len(doubtful)}},
        topics=["grounding"],
    )
