"""How often the rule reads people's free descriptions as Degen et al. coded them.

Run: python -m benchmarks.free_text [PATH_TO_THEIR_DATA]
"""

import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks.wordings import option
from pipeline.io.rows import Row
from pipeline.reference.corpora.degen import files_in, read_degen
from pipeline.reference.domain import Domain
from pipeline.reference.production.coding import USABLE, Coder

CODED = {"1": {"size", "colour"}, "2": {"colour", "type"}, "3": {"subtype", "type", "supertype"}}


def main(path="data/degen"):
    print("| Experiment | Coded by the authors | Counted by the rule | Of those, read alike |")
    print("|---|---|---|---|")
    for number, file in files_in(Path(path)).items():
        corpus = read_degen(file, Domain(**option("domain/degen")))
        scenes = {scene.id: scene for scene in corpus.scenes}
        answers = corpus.answers.query("status == 'coded'").fillna("")
        rows = [Row("", {"description": text}) for text in answers["description"]]
        coder, counts = Coder(rows, corpus.domain), Counter()
        for row, answer in zip(rows, answers.itertuples(), strict=True):
            scene = scenes[answer.trial]
            coding = coder.code(row, scene.things[0], scene)
            if coding.status in USABLE:
                both = (coding.mentions, json.loads(answer.mentions))
                ours, theirs = (corpus.domain.at_one_level(x) & CODED[number] for x in both)
                counts.update(counted=1, alike=int(ours == theirs))
        alike = counts["alike"] / counts["counted"]
        print(f"| {number} | {len(rows):,} | {counts['counted']:,} | {alike:.1%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
