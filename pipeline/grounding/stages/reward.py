"""Train an adapter to prefer the correct response of each training pair to the wrong one."""

import logging
from functools import partial

from pipeline.errors import UserError
from pipeline.grounding import GroundingStudy
from pipeline.grounding.cases import Case, count, read_cases
from pipeline.grounding.perplexity import RESPONSES, score_responses
from pipeline.grounding.stages.shared import CASES, SCORING, read_test_cases, unused_in_tables
from pipeline.grounding.training.dialogues import overlap, validation_pairs
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.train.plan import check_target

log = logging.getLogger(__name__)

ADAPTER = "reward_adapter"


def _training_pairs(run: Run[GroundingStudy]) -> list[Case]:
    """Read the pairs, and refuse any that is a test case."""
    check_target(run.settings.model, run.folder / ADAPTER)
    pairs = read_cases(run.data("pairs.path"))
    if repeat := overlap(pairs, read_test_cases(run)):
        pair, case = repeat
        raise UserError(
            f"{run.data('pairs.path')}: the pair {pair.id} repeats the test case {case.id}.",
            "A model must not be tested on what it was trained on. "
            "Take it out of pairs.path or cases.path.",
        )
    return pairs


@stage(
    data=["cases.path", "pairs.path"],
    settings=[*CASES, *SCORING, "seed", "training", "reward"],
    writes=[ADAPTER, "grounding_reward.parquet"],
    needs="weights",
    unused=unused_in_tables,
    check=_training_pairs,
)
def grounding_reward(run: Run[GroundingStudy]) -> None:
    """Train an adapter on right and wrong turns."""
    from pipeline.grounding.training.reward import train_on_pairs

    settings = run.settings
    lm = run.lm()
    adapter = run.out / ADAPTER
    pairs = _training_pairs(run)
    score = partial(
        score_responses,
        cases=pairs,
        chat=settings.grounding.chat,
        truncate=settings.grounding.truncate,
    )
    table = score(lm).assign(validation=False)
    if settings.training.stops_early:
        table["validation"] = validation_pairs(pairs, settings.seed)
    notes = count(table, generated=all(pair.generated for pair in pairs))
    notes["objective"] = settings.reward.objective
    lm.close()
    notes |= train_on_pairs(lm, table, settings.reward, settings.training, run.job(), adapter)

    after = score(run.adapted(adapter))
    table = table.assign(**{f"ppl_{name}_after": after[f"ppl_{name}"] for name in RESPONSES})
    perplexity_ratio = (after["ppl_correct"] / table["ppl_correct"]).median()
    if perplexity_ratio > 1.01:
        log.warning(
            "Training has made even its own correct responses less likely: perplexity × %.3g.",
            perplexity_ratio,
        )
    notes["adapter"] = run.adapted(adapter).source.revision
    run.write("grounding_reward.parquet", table, {"training": notes})
    log.info("Use the adapter with model.adapter=%s", run.folder / ADAPTER)
