"""The main report's chapter on people as listeners."""

import pandas as pd

from pipeline.reference.taking_part.picks import summarise
from pipeline.report.chapters import Chapter
from pipeline.report.layout import Section
from pipeline.report.tables import Table


def chapter_of(picks: pd.DataFrame) -> Chapter:
    """How well each speaker is understood, by people and by the model."""
    summary = summarise(picks, ["speaker"])
    by_speaker = summary.set_index("speaker").to_dict("index")
    sentences = [
        f"From descriptions by {speaker}, people find the target in {row['people_listening']:.2f} "
        f"of trials, and the model in {row['model_listening']:.2f}; chance is {row['chance']:.2f}."
        for speaker, row in by_speaker.items()
    ]
    text = (
        "Each participant picked the objects that some descriptions mean. "
        "The model heard the same descriptions, and read a list of the objects."
    )
    note = (
        "The share of picks that are the target. The model's is its mean probability. "
        "The interval for people allows for both participants and scenes."
    )
    tables = [Table("picks", "Who is understood", note, summary, ("speaker",))]
    if picks["condition"].notna().any():
        by = ("speaker", "condition")
        tables.append(Table("picks_conditions", "By condition", "", summarise(picks, [*by]), by))
    sentences.append(f"Participants: {picks['participant'].nunique()}. Answers: {len(picks)}.")
    return Chapter(
        findings={"Who is understood": " ".join(sentences)},
        sections=[Section("People as listeners", text, tables=tables)],
        metrics={"picks": by_speaker},
        topics=["reference"],
    )
