"""Apply the meaning functions, and score every game's utterances with the RSA speaker."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.corpora.overview import warn_of_unread_words
from pipeline.reference.semantics import meaning
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speakers import score_games
from pipeline.reference.stages.shared import MEANING, SPEAKER, read_scenes, unused_in_meanings

log = logging.getLogger(__name__)


@stage(
    settings=[*MEANING, "rsa.shots", *SPEAKER],
    reads=["objects.parquet", "utterances.parquet"],
    writes=["meanings.parquet", "rsa_scores.parquet"],
    plugins="speaker",
    unused=unused_in_meanings,
)
def score_rsa(run: Run[ReferenceStudy]) -> None:
    """Score the utterances with the RSA speaker."""
    rsa = run.settings.rsa
    scenes, domain = read_scenes(run)
    rsa.check_prior(domain)
    utterances = run.read("utterances.parquet")
    asked, questions = meaning.questions_of(utterances, scenes)
    known = meaning.logic_truth(asked, scenes, domain)  # NaN for all but logic utterances

    truths: dict[str, Any] = {}
    notes: dict[str, Any] = {}
    if "rule" in rsa.meanings:
        own_utterances = utterances["utterance"][utterances["own"]]
        warn_of_unread_words(own_utterances, domain, rsa.rule, "your utterances")
        by_rule = meaning.by_rule(Reader(domain, rsa.rule), questions)
        truths["rule"] = np.where(np.isnan(known), by_rule, known)
        _warn_of_misreading(asked["utterance"][by_rule == 1 - known], rsa.rule)
    if "prompt" in rsa.meanings:
        graded = meaning.by_prompt(run.lm("judge"), run.settings.prompt, rsa.shots, questions)
        verdicts = graded >= (rsa.threshold or 0.5)
        truths["prompt"] = verdicts.astype(float) if rsa.threshold else graded
        accuracy = meaning.balanced_accuracy(verdicts, known)
        notes["judge_accuracy"] = accuracy
        if warning := meaning.judge_warning(run.settings.judge.label, accuracy):
            log.warning(warning)
    meanings = pd.concat(
        [asked.assign(meaning=name, truth=truths[name]) for name in dict.fromkeys(rsa.meanings)],
        ignore_index=True,
    )
    scores = score_games(utterances, meanings, scenes, rsa)

    highest_truth = meanings.groupby(["meaning", "scene", "utterance"])["truth"].max()
    true_of_nothing = {name: int((highest_truth[name] == 0).sum()) for name in truths}
    for name, count in true_of_nothing.items():
        if count:
            message = (
                "By the %s, %d utterances fit no object in their scene, and get probability 0."
            )
            log.info(message, name, count)
    left_out = len(utterances) - len(scores) // len(truths)
    if left_out:
        log.warning(
            "rsa.depth above 1 uses the logic set, so %d other utterances are left out.", left_out
        )
    notes |= {"true_of_nothing": true_of_nothing, "left_out_for_depth": left_out}
    run.write("meanings.parquet", meanings, {"rsa": notes})
    run.write("rsa_scores.parquet", scores, {"rsa": notes})


def _warn_of_misreading(misread: pd.Series, rule: str) -> None:
    """Warn of the first logic utterance whose known truth the rule gets wrong, if there is one."""
    if len(misread):
        log.warning(
            "The %s rule misreads the domain's own utterance '%s'. Logic utterances keep their "
            "known truth, but others in those words may be misread. For wording about places or "
            "with `not`, try rsa.rule=thesis.",
            rule,
            misread.iloc[0],
        )
