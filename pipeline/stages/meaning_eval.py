"""Measure the meaning functions, on logic utterances and on people's descriptions."""

from typing import Any

import pandas as pd

from pipeline.io.files import write_json
from pipeline.reference import meaning
from pipeline.reference.meaning_eval import evaluate, labelled_questions
from pipeline.reference.people import descriptions_of
from pipeline.reference.reading import Reader
from pipeline.report.values import as_json
from pipeline.stages.run import Run
from pipeline.stages.scenes import read_scenes


def main(run: Run) -> None:
    settings, rsa = run.settings, run.settings.rsa
    scenes, domain = read_scenes(run)
    descriptions, counts = descriptions_of(run.read("trials.parquet"), domain)
    asked, questions = labelled_questions(scenes, descriptions, domain)

    truths = {}
    if "rule" in rsa.meanings:
        truths["rule"] = meaning.by_rule(Reader(domain, rsa.rule), questions)
    for shots in (3, 6) if "prompt" in rsa.meanings else ():
        truths[f"prompt_{shots}_shot"] = meaning.by_prompt(run.lm("judge"), settings.prompt, shots, questions)
    table = pd.concat([asked.assign(meaning=name, truth=truth) for name, truth in truths.items()], ignore_index=True)

    results: dict[str, Any] = {"logic": {}, "people": {}}
    for kind, its in results.items():
        for name in truths:
            rows = table[(table["set"] == kind) & (table["meaning"] == name)]
            its[name] = evaluate(rows["truth"].to_numpy(), rows["label"].to_numpy(), rsa.threshold or 0.5)
            shown = ", ".join(f"{k} {as_json(its[name][k])}" for k in ("accuracy", "precision", "recall", "f1"))
            print(f"{kind}, {name}: {shown if len(rows) else 'no descriptions'}")
    run.write("meaning_eval.parquet", table)
    write_json(run.out / "meaning_eval.json", as_json(results | {"counts": counts}))
