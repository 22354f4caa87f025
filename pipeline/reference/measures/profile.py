"""The profile: where a speaker's probability goes among a scene's logic utterances."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
import scipy

from pipeline import registry
from pipeline.errors import UserError
from pipeline.reference.domain import Domain, Features
from pipeline.reference.measures.choices import Choice
from pipeline.reference.measures.descriptions import Measure, Said, added_by_plugins, average
from pipeline.reference.scenes import Scene
from pipeline.reference.speakers import Prior, RsaSettings, even_prior

# These measures are averaged over all candidates, and the rest over the true ones.
OUTCOMES = ("true", "identifying", "listener_success")
_NUMBERS = (float, int, np.bool_, Real)  # the usual ones first, since `Real` is slow to test


def properties(
    meanings: Sequence[Features],
    scene: Scene,
    target: int,
    domain: Domain,
    prior_of: Prior = even_prior,
) -> pd.DataFrame:
    """What each description achieves for this target, as a row with a column for each measure.

    Over- and under-specification are NaN for a false description.

    Args:
        meanings: The features that each description names.
        scene: The objects.
        target: The target's place among the objects.
        domain: The attributes of the objects.
        prior_of: Gives the literal listener's prior over the objects, as `RsaSettings.prior_of`
            does.
    """
    measures = registry.values("measure")
    by_attribute = [f"{kind}_{name}" for kind in ("over", "under") for name in domain.varying]
    if taken := measures.keys() & {"speaker", "scene", "coverage", "alpha", *by_attribute}:
        raise UserError(
            f"The profile already has a column named {min(taken)}.", "Rename your measure."
        )
    prior = prior_of(scene)
    rows = []
    false_row: list[float] = []  # our own measures give every false description the same values
    varying, has_plugins = domain.varying, bool(added_by_plugins())
    for features in meanings:
        if false_row and not has_plugins and not features <= scene.things[target].features:
            rows.append(false_row)
            continue
        said = Said(features, scene, target, domain, prior)
        row = [_checked(name, measure, said) for name, measure in measures.items()]
        if said.is_true:
            row += [name in found for found in (said.redundant, said.lacking) for name in varying]
        else:
            row = false_row = row + [np.nan] * len(by_attribute)
        rows.append(row)
    return pd.DataFrame(rows, columns=[*measures, *by_attribute], dtype=float)


def _checked(name: str, measure: Measure, said: Said) -> float:
    """A measure's value, which is NaN where the description does not count."""
    value = measure.function(said)
    if value is None:
        return np.nan
    is_number = isinstance(value, _NUMBERS) and not math.isinf(value)
    if not is_number or (measure.share and (value < 0 or value > 1)):
        raise UserError(
            f"The measure {name} gave {value!r:.60} for '{said.text}'.",
            f"It must give None or a number{' from 0 to 1' if measure.share else ''}.",
        )
    return value


def expectations(
    choice: Choice, domain: Domain, settings: RsaSettings
) -> dict[str, dict[str, float]]:
    """Each speaker's average of each property in one game, over the descriptions that have it."""
    table = properties(choice.meanings, choice.scene, choice.target, domain, settings.prior_of)
    has_value = table.notna().to_numpy()
    values = table.fillna(0).to_numpy()
    by_speaker = {}
    for speaker, log_weights in choice.speakers(settings).items():
        by_property = np.where(has_value, log_weights[:, None], -np.inf)
        with np.errstate(invalid="ignore"):  # where no description counts, the average is NaN
            probs = scipy.special.softmax(by_property, axis=0)
        averages = dict(zip(table.columns, (probs * values).sum(axis=0), strict=True))
        coverage = np.exp(log_weights).sum() if speaker in {"model", "other_target"} else np.nan
        by_speaker[speaker] = {"coverage": coverage, **averages}
    return by_speaker


def per_scene(choices: Sequence[Choice], domain: Domain, settings: RsaSettings) -> pd.DataFrame:
    """`expectations`, averaged over the games of a scene, or of scenes that are matched."""
    rows = [
        {"speaker": speaker, "scene": choice.scene.unit, **measures}
        for choice in choices
        for speaker, measures in expectations(choice, domain, settings).items()
    ]
    return pd.DataFrame(rows).groupby(["speaker", "scene"], sort=False).mean().reset_index()


def summarise(scenes: pd.DataFrame) -> pd.DataFrame:
    """Estimates over scenes, with a row for each measure and a column for each speaker.

    Args:
        scenes: Averages by speaker and scene, as `per_scene` gives.
    """
    measures = scenes.columns.drop(["speaker", "scene"])
    columns = {
        speaker: [average(measure, rows[measure]) for measure in measures]
        for speaker, rows in scenes.groupby("speaker", sort=False)
    }
    return pd.DataFrame(columns, index=pd.Index(measures, name="measure"))
