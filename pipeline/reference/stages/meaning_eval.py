"""Measure the meaning functions, on logic utterances and on people's descriptions."""

from typing import Any

import pandas as pd

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write_json
from pipeline.reference import ReferenceStudy
from pipeline.reference.measures.people import descriptions_of
from pipeline.reference.semantics import meaning
from pipeline.reference.semantics.meaning_eval import evaluate, labelled_questions
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.stages.shared import MEANING, read_scenes, unused_in_meanings
from pipeline.report.values import as_json

_SHOWN_SCORES = ("accuracy", "precision", "recall", "f1", "balanced_accuracy")


@stage(
    settings=[*MEANING, "rsa.shots"],
    reads=["objects.parquet", "trials.parquet"],
    writes=["meaning_eval.json", "meaning_eval.parquet"],
    unused=unused_in_meanings,
)
def meaning_eval(run: Run[ReferenceStudy]) -> None:
    """Measure the meaning functions against known truth."""
    settings, rsa = run.settings, run.settings.rsa
    scenes, domain = read_scenes(run)
    descriptions, counts = descriptions_of(run.read("trials.parquet"), domain)
    asked, questions = labelled_questions(scenes, descriptions, domain)

    truths = {}
    if "rule" in rsa.meanings:
        truths["rule"] = meaning.by_rule(Reader(domain, rsa.rule), questions)
    if "prompt" in rsa.meanings:
        judge = run.lm("judge")
        for shots in (3, 6) if rsa.shots else (0,):
            graded = meaning.by_prompt(judge, settings.prompt, shots, questions)
            truths[f"prompt_{shots}_shot"] = graded
    table = pd.concat(
        [asked.assign(meaning=name, truth=truth) for name, truth in truths.items()],
        ignore_index=True,
    )

    threshold = rsa.threshold or 0.5
    results: dict[str, Any] = {"logic": {}, "people": {}}
    for kind in results:
        for name in truths:
            rows = table[(table["set"] == kind) & (table["meaning"] == name)]
            scores = evaluate(rows["truth"].to_numpy(), rows["label"].to_numpy(), threshold)
            results[kind][name] = scores
            shown = ", ".join(f"{score} {as_json(scores[score])}" for score in _SHOWN_SCORES)
            run.show(f"{kind}, {name}: {shown if len(rows) else 'no descriptions'}")
    run.write("meaning_eval.parquet", table)
    write_json(run.out / "meaning_eval.json", as_json(results | {"counts": counts}))
