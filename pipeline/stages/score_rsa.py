"""Apply the meaning functions, and score every game's utterances with the RSA speaker."""

import logging
from typing import Any

import pandas as pd

from pipeline.errors import UserError
from pipeline.reference import meaning
from pipeline.reference.reading import Reader
from pipeline.reference.scenes import from_table
from pipeline.reference.speakers import score_games
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    settings, rsa = run.settings, run.settings.rsa
    scenes = from_table(run.read("objects.parquet"), settings.domain)
    utterances = run.read("utterances.parquet")
    asked, questions = meaning.questions_of(utterances, scenes)
    known = meaning.logic_truth(asked, scenes, settings.domain)

    truths: dict[str, Any] = {}
    notes: dict[str, Any] = {}
    if "rule" in rsa.meanings:
        truths["rule"] = meaning.by_rule(Reader(settings.domain, rsa.rule), questions)
        if len(misread := asked["utterance"][truths["rule"] == 1 - known]):
            raise UserError(
                f"The {rsa.rule} rule misreads the domain's own utterance '{misread.iloc[0]}'.",
                "In conf/domain/, give no two values the same words. For wording about places, set rsa.rule=thesis.",
            )
    if "prompt" in rsa.meanings:
        graded = meaning.by_prompt(run.lm("judge"), settings.prompt, rsa.shots, questions)
        verdicts = graded >= (rsa.threshold or 0.5)
        truths["prompt"] = verdicts.astype(float) if rsa.threshold else graded
        accuracy = meaning.balanced_accuracy(verdicts, known)
        notes["judge_accuracy"] = accuracy
        if warning := meaning.judge_warning(settings.judge.label, accuracy):
            log.warning(warning)
    meanings = pd.concat(
        [asked.assign(meaning=name, truth=truths[name]) for name in dict.fromkeys(rsa.meanings)], ignore_index=True
    )
    scores = score_games(utterances, meanings, scenes, rsa)

    most = meanings.groupby(["meaning", "scene", "utterance"])["truth"].max()
    notes["true_of_nothing"] = {name: int((most[name] == 0).sum()) for name in truths}
    log.info("Utterances true of nothing in their scene, which get probability 0: %s.", notes["true_of_nothing"])
    notes["left_out_for_depth"] = len(utterances) - len(scores) // len(truths)
    if notes["left_out_for_depth"]:
        log.warning(
            "rsa.depth above 1 uses the logic set, so %d top-k utterances are left out.", notes["left_out_for_depth"]
        )
    run.write("meanings.parquet", meanings, {"rsa": notes})
    run.write("rsa_scores.parquet", scores, {"rsa": notes})
