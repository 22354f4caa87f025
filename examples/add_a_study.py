"""A study of your own, with a setting, a stage and a chapter of the report.

pragmeter plugins=examples/add_a_study.py 'stages=[implicature,correlate]' out=runs/some
"""

import pandas as pd
from scipy.special import softmax

import pragmeter

# These items are model-written.
ITEMS = ["ate @ of the biscuits", "read @ of the letters", "sold @ of the tickets"]
ITEMS += ["washed @ of the plates", "signed @ of the forms", "fed @ of the horses"]


class Scalar(pragmeter.Record):
    weak: str = "some"
    strong: str = "all"


@pragmeter.study("scalar")
class ScalarStudy(pragmeter.Settings):
    scalar: Scalar = Scalar()  # adds the settings scalar.weak and scalar.strong


@pragmeter.stage(settings=["model", "scalar"], writes="implicature.parquet")
def implicature(run: pragmeter.Run) -> None:
    """Ask whether a weak word, such as "some", rules out the strong one."""
    lm, weak, strong = run.lm(), run.settings.scalar.weak, run.settings.scalar.strong
    rows = []
    for item in ITEMS:
        row = {"item": item}
        for condition, word in [("weak", weak), ("strong", strong)]:
            said, asked = item.replace("@", word), item.replace("@", strong)
            prompt = lm.prompt(f'Kim says: "I {said}." Do you think Kim {asked}? Yes or No?')
            yes, no = lm.score([(prompt, "Yes"), (prompt, "No")])
            row[condition] = softmax([yes.logprob, no.logprob])[1]
        rows.append(row)
    run.write("implicature.parquet", pd.DataFrame(rows))


@pragmeter.chapter(reads="implicature.parquet")
def implicature_chapter(run: pragmeter.Run) -> pragmeter.Chapter:
    items = run.read("implicature.parquet")
    effect = pragmeter.stats.difference(items["weak"] - items["strong"])
    text = f"After the weak word, the probability of No changes by {effect:+.2f}."
    table = pragmeter.Table("implicature", "Probability of No", "", items)
    return pragmeter.Chapter(
        findings={"Scalar implicature": text},
        sections=[pragmeter.Section("Scalar implicature", text, tables=[table])],
        metrics={"implicature": effect},
    )
