"""All that the reference study found, as tables of estimates. Metrics, figures and the page are views of this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.io.files import digest
from pipeline.reference.domain import Domain
from pipeline.reference.ladder.verdicts import Cell
from pipeline.reference.measures import correlation, design, fitting, people, profile, sensitivity
from pipeline.reference.measures.choices import choices_of
from pipeline.reference.measures.design import Design
from pipeline.reference.report.ladder_findings import Ladder
from pipeline.reference.scenes import Scene
from pipeline.reference.speakers import RsaSettings
from pipeline.stats import Estimate


@dataclass(frozen=True)
class Profile:
    per_scene: pd.DataFrame
    summary: pd.DataFrame
    alpha: Estimate
    speakers: pd.DataFrame
    people: pd.DataFrame | None
    people_counts: dict[str, int]
    design: Design | None


@dataclass(frozen=True)
class Reference:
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
        return {unit: digest(sorted(its)) for unit, its in contents.items()}


@dataclass(frozen=True)
class Sensitivity:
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
    """The correlations and the profile on the corpus's scenes."""
    scores = correlation.join_scores(llm_scores, rsa_scores)
    per_game = correlation.per_game(scores)
    found = None
    if choices := choices_of(llm_scores, scenes, domain):
        per_scene = profile.per_scene(choices, domain, rsa)
        said, counts = people.descriptions_of(trials, domain)
        if trials["annotation"].isna().all():
            said, counts = people.read_by_rule(trials, scenes, domain)
        found = Profile(
            per_scene=per_scene,
            summary=profile.summarise(per_scene),
            alpha=fitting.estimate_alpha(choices, rsa.prior_of),
            speakers=fitting.compare_speakers(choices, rsa.cost, rsa.prior_of),
            people=profile.summarise(people.per_scene(said, choices, domain, rsa))
            if said
            else None,
            people_counts=counts,
            design=design.analyse(trials, choices, domain, rsa),
        )
    summary = correlation.summarise(
        scores, per_game, {name: scene.unit for name, scene in scenes.items()}
    )
    return Reference(scenes, llm_scores, scores, per_game, summary, found)


def of_sensitivity(
    scenes: Mapping[str, Scene], table: pd.DataFrame, domain: Domain, rsa: RsaSettings
) -> Sensitivity:
    """The model's context sensitivity, and RSA's on the same pairs."""
    per_pair = sensitivity.effects(table)
    ideal = sensitivity.effects(sensitivity.as_rsa(table, scenes, domain, rsa))
    samples = sensitivity.samples_in(table)
    model, of_rsa = (
        x.set_index("attribute")
        for x in (sensitivity.summarise(per_pair, samples), sensitivity.summarise(ideal))
    )
    needed, redundant = per_pair[["needed", "redundant"]].mean()
    effect = model["probability"].to_dict()["all"]
    cell = Cell(
        "sampled" if samples else "model",
        "default",
        "six",
        True,
        effect,
        needed,
        redundant,
        *sensitivity.held(table),
    )
    return Sensitivity(scenes, per_pair, model, of_rsa, cell)
