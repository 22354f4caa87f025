"""The main report's chapter on people as listeners."""

import pandas as pd

from pipeline.reference.taking_part.picks import summarise
from pipeline.report.chapters import Chapter
from pipeline.report.layout import Section
from pipeline.report.tables import Table


def chapter_of(picks: pd.DataFrame) -> Chapter:
    """How well each speaker is understood, by people and by the model."""
    summary = summarise(picks)
    by_speaker = summary.set_index("speaker").to_dict("index")
    sentences = [
        f"From descriptions by {speaker}, people find the target in {row['people_listening']:.2f} "
        f"of trials, and the model in {row['model_listening']:.2f}; chance is {row['chance']:.2f}."
        for speaker, row in by_speaker.items()
    ]
    text = (
        f"{picks['participant'].nunique()} participants each picked the objects that some "
        "descriptions mean. The model heard the same descriptions, and read a list of the objects."
    )
    note = (
        "The share of picks that are the target. The model's is its mean probability. "
        "The interval for people allows for both participants and scenes."
    )
    table = Table("picks", "Who is understood", note, summary, ("speaker",))
    return Chapter(
        findings={"Who is understood": " ".join(sentences)},
        sections=[Section("People as listeners", text, tables=[table])],
        metrics={"picks": by_speaker},
        topics=["reference"],
    )
