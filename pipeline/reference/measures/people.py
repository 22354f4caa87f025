"""What people said of the corpus's targets, beside the model, RSA and two classic algorithms."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pipeline.reference.domain import Domain, Features
from pipeline.reference.measures.choices import Choice
from pipeline.reference.measures.profile import properties
from pipeline.reference.scenes import Scene
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speakers import RsaSettings


@dataclass(frozen=True)
class Description:
    """A person's words, and the features that they name."""

    trial: str
    scene: str
    target_id: str
    text: str
    features: Features


def descriptions_of(
    trials: pd.DataFrame, domain: Domain
) -> tuple[list[Description], dict[str, int]]:
    """The annotated descriptions that use no position, which the model is not shown, and counts.

    Annotated values that the domain lacks, such as `other`, are ignored.
    """
    known = {
        (name, value.lower()): (name, value)
        for name, a in domain.attributes.items()
        for value in a.wording
    }
    kept, counts = [], Counter(descriptions=0, use_position=0, not_annotated=0)
    for trial in trials.dropna(subset="description").to_dict("records"):
        pairs = (
            []
            if pd.isna(trial["annotation"])
            else [tuple(pair) for pair in json.loads(trial["annotation"])]
        )
        kind = (
            "use_position" if any(name in domain.position for name, _ in pairs) else "descriptions"
        )
        counts[kind if pairs else "not_annotated"] += 1
        if pairs and kind == "descriptions":
            features = frozenset(known[pair] for pair in pairs if pair in known)
            kept.append(
                Description(
                    trial["trial"],
                    trial["scene"],
                    trial["target_id"],
                    trial["description"],
                    features,
                )
            )
    return kept, dict(counts)


def read_by_rule(
    trials: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain
) -> tuple[list[Description], dict[str, int]]:
    """For a corpus with no annotation: the descriptions in which the wide rule finds true features, and counts."""
    reader = Reader(domain, "wide")
    kept, counts = [], Counter(descriptions=0, unreadable=0, false=0)
    for trial in trials.dropna(subset="description").to_dict("records"):
        scene, reading = scenes[trial["scene"]], reader.read(trial["description"])
        own = scene.things[scene.index(trial["target_id"])].features
        kind = (
            "unreadable"
            if not reading.claims
            else "descriptions"
            if reading.true_of(own)
            else "false"
        )
        counts[kind] += 1
        if kind == "descriptions":
            features = frozenset((name, value) for name, value in own if reading.mentions(name))
            kept.append(
                Description(
                    trial["trial"], scene.id, trial["target_id"], trial["description"], features
                )
            )
    return kept, dict(counts)


def dice(a: Features, b: Features) -> float:
    """Twice the overlap over the total size."""
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1.0


def masi(a: Features, b: Features) -> float:
    """Jaccard's index, times 2/3 if one set holds the other and 1/3 if they merely overlap."""
    return 1.0 if a == b else len(a & b) / len(a | b) * (2 / 3 if a <= b or b <= a else 1 / 3)


def incremental(scene: Scene, target: int, domain: Domain) -> Features:
    """The Incremental Algorithm: take each attribute that rules something out, and always the noun."""
    own = dict(scene.things[target].features)
    said = {(name, value) for name, value in own.items() if name == domain.noun}
    rivals = [thing for index, thing in enumerate(scene.things) if index != target]
    for name in dict.fromkeys([*domain.preference, *domain.attributes]):
        remaining = [
            thing for thing in rivals if name not in own or (name, own[name]) in thing.features
        ]
        if len(remaining) < len(rivals):
            said.add((name, own[name]))
            rivals = remaining
    return frozenset(said)


def full_brevity(scene: Scene, target: int) -> list[Features]:
    """All the smallest sets of features that rule out as much as the full description does."""
    own = scene.things[target].features
    least = scene.truth([own]).sum()
    by_size = (
        [frozenset(subset) for subset in combinations(sorted(own), size)]
        for size in range(len(own) + 1)
    )
    return next(
        found for sets in by_size if (found := [s for s in sets if scene.truth([s]).sum() == least])
    )


def per_scene(
    descriptions: Sequence[Description],
    choices: Sequence[Choice],
    domain: Domain,
    settings: RsaSettings,
) -> pd.DataFrame:
    """Each speaker's expected agreement with a person who described the same target, by scene.

    The model and RSA speak among true utterances. A person is compared with each of the others.
    """
    said: dict[tuple[str, str], list[Features]] = {}
    for description in descriptions:
        said.setdefault((description.scene, description.target_id), []).append(description.features)
    rows = []
    for choice in choices:
        scene, target = choice.scene, choice.target
        if not (people := said.get((scene.id, scene.things[target].id))):
            continue
        true = [
            meaning
            for meaning, is_true in zip(choice.meanings, choice.true, strict=True)
            if is_true
        ]
        weights = choice.speakers(settings)
        speakers: Mapping[str, Mapping[Features, float]] = {
            **{
                name: dict(zip(true, choice.among_true(weights[name]), strict=True))
                for name in ("model", "rsa")
            },
            "incremental": {incremental(scene, target, domain): 1.0},
            "full_brevity": dict.fromkeys(full_brevity(scene, target), 1.0),
            "people": Counter(people),
        }
        for speaker, says in speakers.items():
            row = {"speaker": speaker, "scene": scene.unit}
            weight = pd.Series(list(says.values())) / sum(says.values())
            agreement = {
                f.__name__: weight @ [np.mean([f(a, b) for b in people]) for a in says]
                for f in (dice, masi)
            }
            if speaker == "people":  # take out each person's agreement with themselves
                n = len(people)
                agreement = {
                    name: (n * x - 1) / (n - 1) if n > 1 else np.nan
                    for name, x in agreement.items()
                }
            table = properties(list(says), scene, target, domain, settings.prior_of)
            rows.append(
                row | agreement | (weight @ table.fillna(0) / (weight @ table.notna())).to_dict()
            )
    return pd.DataFrame(rows).groupby(["speaker", "scene"], sort=False).mean().reset_index()
