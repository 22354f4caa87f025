"""What people said of the corpus's targets, beside the model, RSA and two classic algorithms."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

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
    """The annotated descriptions, and counts of those that were kept and left out.

    A description that uses position is left out, since the model is not shown positions. Annotated
    values that the domain lacks, such as `other`, are ignored.
    """
    known = {
        (name, value.lower()): (name, value)
        for name, attribute in domain.attributes.items()
        for value in attribute.wording
    }
    kept = []
    counts = {"descriptions": 0, "use_position": 0, "not_annotated": 0}
    for trial in trials.dropna(subset="description").to_dict("records"):
        annotation = [] if pd.isna(trial["annotation"]) else json.loads(trial["annotation"])
        pairs = [tuple(pair) for pair in annotation]
        if not pairs:
            counts["not_annotated"] += 1
        elif any(name in domain.position for name, _ in pairs):
            counts["use_position"] += 1
        else:
            counts["descriptions"] += 1
            features = frozenset(known[pair] for pair in pairs if pair in known)
            kept.append(_description(trial, features))
    return kept, counts


def read_by_rule(
    trials: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain
) -> tuple[list[Description], dict[str, int]]:
    """What `descriptions_of` gives, for a corpus with no annotation.

    A description is kept if the wide rule finds features in it, and they are true of the target.
    """
    reader = Reader(domain, "wide")
    kept = []
    counts = {"descriptions": 0, "unreadable": 0, "false": 0}
    for trial in trials.dropna(subset="description").to_dict("records"):
        scene = scenes[trial["scene"]]
        target = scene.things[scene.index(trial["target_id"])]
        reading = reader.read(trial["description"])
        if not reading.claims:
            counts["unreadable"] += 1
        elif not reading.true_of(target.features):
            counts["false"] += 1
        else:
            counts["descriptions"] += 1
            features = frozenset(
                (name, value) for name, value in target.features if reading.mentions(name)
            )
            kept.append(_description(trial, features))
    return kept, counts


def _description(trial: Mapping[Hashable, Any], features: Features) -> Description:
    return Description(
        trial["trial"], trial["scene"], trial["target_id"], trial["description"], features
    )


def dice(a: Features, b: Features) -> float:
    """Twice the overlap over the total size."""
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1.0


def masi(a: Features, b: Features) -> float:
    """Jaccard's index, times 2/3 if one set holds the other and 1/3 if they merely overlap."""
    if a == b:
        return 1.0
    jaccard = len(a & b) / len(a | b)
    return jaccard * (2 / 3 if a <= b or b <= a else 1 / 3)


def incremental(scene: Scene, target: int, domain: Domain) -> Features:
    """The Incremental Algorithm: take the noun, and each attribute that rules out a distractor."""
    target_values = dict(scene.things[target].features)
    chosen = {(name, value) for name, value in target_values.items() if name == domain.noun}
    distractors = [thing for index, thing in enumerate(scene.things) if index != target]
    for name in dict.fromkeys([*domain.preference, *domain.attributes]):
        if name not in target_values:
            continue
        feature = (name, target_values[name])
        remaining = [thing for thing in distractors if feature in thing.features]
        if len(remaining) < len(distractors):
            chosen.add(feature)
            distractors = remaining
    return frozenset(chosen)


def full_brevity(scene: Scene, target: int) -> list[Features]:
    """All the smallest sets of features that rule out as much as the full description does."""
    features = scene.things[target].features
    fewest_matches = scene.truth([features]).sum()
    for size in range(len(features)):
        subsets = map(frozenset, combinations(sorted(features), size))
        enough = [subset for subset in subsets if scene.truth([subset]).sum() == fewest_matches]
        if enough:
            return enough
    return [features]


def per_scene(
    descriptions: Sequence[Description],
    choices: Sequence[Choice],
    domain: Domain,
    settings: RsaSettings,
) -> pd.DataFrame:
    """Each speaker's expected agreement with a person who described the same target, by scene.

    The model and RSA speak among true utterances. A person is compared with each of the others.

    Args:
        descriptions: What people said, from `descriptions_of` or `read_by_rule`.
        choices: The model's games.
        domain: The attributes of the objects.
        settings: The RSA speaker that is set beside the model.
    """
    by_target: dict[tuple[str, str], list[Features]] = {}
    for description in descriptions:
        key = (description.scene, description.target_id)
        by_target.setdefault(key, []).append(description.features)
    rows = []
    for choice in choices:
        scene, target = choice.scene, choice.target
        people = by_target.get((scene.id, scene.things[target].id))
        if not people:
            continue
        for speaker, weights in _speakers(choice, people, domain, settings).items():
            meanings = list(weights)
            probs = pd.Series(list(weights.values())) / sum(weights.values())
            row: dict[str, object] = {"speaker": speaker, "scene": scene.unit}
            for name, overlap in {"dice": dice, "masi": masi}.items():
                agreement = probs @ [np.mean([overlap(a, b) for b in people]) for a in meanings]
                if speaker == "people":  # take out each person's agreement with themselves
                    n = len(people)
                    agreement = (n * agreement - 1) / (n - 1) if n > 1 else np.nan
                row[name] = agreement
            table = properties(meanings, scene, target, domain, settings.prior_of)
            averages = probs @ table.fillna(0) / (probs @ table.notna())
            rows.append(row | averages.to_dict())
    return pd.DataFrame(rows).groupby(["speaker", "scene"], sort=False).mean().reset_index()


def _speakers(
    choice: Choice, people: Sequence[Features], domain: Domain, settings: RsaSettings
) -> dict[str, Mapping[Features, float]]:
    """The weight that each speaker gives to each description in one game."""
    log_weights = choice.speakers(settings)

    def among_true(speaker: str) -> dict[Features, float]:
        probs = choice.among_true(log_weights[speaker])
        return dict(zip(choice.true_meanings, probs, strict=True))

    return {
        "model": among_true("model"),
        "rsa": among_true("rsa"),
        "incremental": {incremental(choice.scene, choice.target, domain): 1.0},
        "full_brevity": dict.fromkeys(full_brevity(choice.scene, choice.target), 1.0),
        "people": Counter(people),
    }
