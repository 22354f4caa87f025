"""All that the reference study found, as tables of estimates.

The metrics, the figures and the page are views of these findings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.io.files import digest
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.verdicts import Cell
from pipeline.reference.measures import correlation, design, fitting, people, profile, sensitivity
from pipeline.reference.measures.choices import Choice, choices_of
from pipeline.reference.measures.design import Design
from pipeline.reference.report.ladder_findings import Ladder
from pipeline.reference.scenes import Scene
from pipeline.reference.speakers import RsaSettings
from pipeline.stats import Estimate


@dataclass(frozen=True)
class Profile:
    """Where each speaker's probability goes among the logic utterances, and the fitted speakers."""

    per_scene: pd.DataFrame
    summary: pd.DataFrame
    alpha: Estimate
    speakers: pd.DataFrame
    people: pd.DataFrame | None
    people_counts: dict[str, int]
    design: Design | None


@dataclass(frozen=True)
class Reference:
    """The results on the corpus's scenes: the scores, their correlations, and the profile."""

    scenes: Mapping[str, Scene]
    llm_scores: pd.DataFrame
    scores: pd.DataFrame
    per_game: pd.DataFrame
    summary: pd.DataFrame
    profile: Profile | None  # None without logic utterances

    @property
    def units(self) -> dict[str, str]:
        """A hash of the content of each scene, or of each set of matched scenes."""
        contents: dict[str, list[str]] = {}
        for scene in self.scenes.values():
            contents.setdefault(scene.unit, []).append(scene.content)
        return {unit: digest(sorted(scenes)) for unit, scenes in contents.items()}


@dataclass(frozen=True)
class Sensitivity:
    """The results on the generated pairs of six objects, for the model and for RSA."""

    scenes: Mapping[str, Scene]
    per_pair: pd.DataFrame
    model: pd.DataFrame  # by attribute
    rsa: pd.DataFrame
    cell: Cell | None = None  # the model's result, as a rung of the ladder

    @property
    def headline(self) -> Estimate:
        """The model's effect on the probability of a mention, over all pairs."""
        return self.model["probability"].to_dict()["all"]


@dataclass(frozen=True)
class Findings:
    """The facts of a run and its results. A result is None if its stages were not run."""

    models: dict[str, dict[str, Any]]
    counts: dict[str, Any]
    corpus: str
    rsa: RsaSettings
    reference: Reference | None
    sensitivity: Sensitivity | None
    ladder: Ladder | None = None


def of_reference(
    scenes: Mapping[str, Scene],
    trials: pd.DataFrame,
    llm_scores: pd.DataFrame,
    rsa_scores: pd.DataFrame,
    *,
    domain: Domain,
    rsa: RsaSettings,
) -> Reference:
    """The correlations and the profile on the corpus's scenes.

    Args:
        scenes: The scenes, by id.
        trials: The table trials.parquet.
        llm_scores: The table llm_scores.parquet.
        rsa_scores: The table rsa_scores.parquet.
        domain: The attributes of the objects, and their words.
        rsa: The RSA speaker that is set beside the model.
    """
    scores = correlation.join_scores(llm_scores, rsa_scores)
    per_game = correlation.per_game(scores)
    choices = choices_of(llm_scores, scenes, domain)
    model_profile = _profile(choices, scenes, trials, domain, rsa) if choices else None
    units = {name: scene.unit for name, scene in scenes.items()}
    summary = correlation.summarise(scores, per_game, units)
    return Reference(scenes, llm_scores, scores, per_game, summary, model_profile)


def _profile(
    choices: Sequence[Choice],
    scenes: Mapping[str, Scene],
    trials: pd.DataFrame,
    domain: Domain,
    rsa: RsaSettings,
) -> Profile:
    per_scene = profile.per_scene(choices, domain, rsa)
    if trials["annotation"].isna().all():
        descriptions, counts = people.read_by_rule(trials, scenes, domain)
    else:
        descriptions, counts = people.descriptions_of(trials, domain)
    agreement = None
    if descriptions:
        agreement = profile.summarise(people.per_scene(descriptions, choices, domain, rsa))
    return Profile(
        per_scene=per_scene,
        summary=profile.summarise(per_scene),
        alpha=fitting.estimate_alpha(choices, rsa.prior_of),
        speakers=fitting.compare_speakers(choices, rsa.cost, rsa.prior_of),
        people=agreement,
        people_counts=counts,
        design=design.analyse(trials, choices, domain, rsa),
    )


def of_sensitivity(
    scenes: Mapping[str, Scene], table: pd.DataFrame, domain: Domain, rsa: RsaSettings
) -> Sensitivity:
    """The model's context sensitivity, and RSA's on the same pairs."""
    per_pair = sensitivity.effects(table)
    rsa_per_pair = sensitivity.effects(sensitivity.as_rsa(table, scenes, domain, rsa))
    samples = sensitivity.samples_in(table)
    of_model = sensitivity.summarise(per_pair, samples).set_index("attribute")
    of_rsa = sensitivity.summarise(rsa_per_pair).set_index("attribute")
    needed, redundant = per_pair[["needed", "redundant"]].mean()
    coverage, true = sensitivity.held(table)
    cell = Cell(
        speaker="sampled" if samples else "model",
        question="default",
        rung="six",
        matched=True,
        sensitivity=of_model["probability"].to_dict()["all"],
        needed=needed,
        redundant=redundant,
        coverage=coverage,
        true=true,
    )
    return Sensitivity(scenes, per_pair, of_model, of_rsa, cell)
