"""The findings in plain words, for the top of the report and for the terminal."""

from collections.abc import Iterator

import pandas as pd

from pipeline import registry
from pipeline.reference.ladder.verdicts import CEILING, LEAST_COVERAGE
from pipeline.reference.report import ladder_summary
from pipeline.reference.report.findings import Findings, Reference, Sensitivity
from pipeline.reference.semantics.meaning import judge_warning
from pipeline.report.tables import label

FEW_SCENES = 20


def data(found: Findings) -> list[str]:
    """What the model was tested on."""
    counts = found.counts
    parts = []
    if "ladder" in counts:
        parts.append(f"{counts['ladder']['pairs']} generated pairs of scenes on the ladder")
    if found.reference:
        corpus = counts["corpus"]
        if corpus["generated"]:
            kind = "generated scenes"
        else:
            kind = f"scenes from {found.corpus} ({corpus['trials']} trials)"
        parts.append(f"{corpus['scenes']} {kind}, in {counts['utterances']['games']} games")
    if found.sensitivity:
        pairs, attributes = counts["sensitivity"]["pairs"], counts["sensitivity"]["attributes"]
        parts.append(f"{pairs} generated pairs of six objects, which vary {attributes}")
    return parts


def statements(found: Findings) -> dict[str, str]:
    """A short paragraph for each part of the run, under its verdict."""
    return verdicts(found) | further(found)


def verdicts(found: Findings) -> dict[str, str]:
    """Whether the model adapts to its listener, which is what a reader sees first."""
    if not found.ladder:
        return {}
    return ladder_summary.statements(found.ladder) | ladder_summary.calibration(found.ladder)


def further(found: Findings) -> dict[str, str]:
    """The findings that follow the verdicts: the correlation, the profile and the user's pairs."""
    return _reference(found.reference) if found.reference else {}


def cautions(found: Findings) -> list[str]:
    """What limits the findings."""
    notes: list[str] = []
    if found.reference:
        notes += _cautions_on_corpus(found.reference)
    if found.rsa.speaker != "rsa" and (found.reference or found.sensitivity):
        notes.append(
            f"rsa.speaker is {found.rsa.speaker}, so the figures given for RSA are that speaker's, "
            "except in the table of which speaker predicts the model best."
        )
    if found.sensitivity:
        notes += _cautions_on_pairs(found.sensitivity)
    counts = found.counts.get("sensitivity", {})
    if "answers" in counts:
        notes.append(
            f"Of {counts['answers']} sampled answers, {counts['unreadable']} unreadable and "
            f"{counts['false']} false ones are left out."
        )
    if "not_followed" in counts:
        notes.append(
            f"On six objects, descriptions that were too unlikely to follow hold at most "
            f"{counts['not_followed']:.1%} of the model's probability, on average."
        )
    if found.counts.get("rsa", {}).get("left_out_for_depth"):
        notes.append(
            "Above depth 1, RSA scores the logic utterances only, so the others are left out."
        )
    if "judge" in found.models:
        accuracy = found.counts["rsa"]["judge_accuracy"]
        if warning := judge_warning(found.models["judge"]["name"], accuracy):
            notes.append(warning)
    return notes


def _cautions_on_corpus(reference: Reference) -> Iterator[str]:
    units = len(reference.units)
    if units < FEW_SCENES:
        kind = "distinct" if units == len(reference.scenes) else "sets of matched"
        yield f"With few {kind} scenes ({units}), the intervals over scenes are rough."
    if not reference.profile:
        return
    coverage = reference.profile.summary["model"]["coverage"].value
    if coverage < LEAST_COVERAGE:
        yield (
            f"The logic utterances hold only {coverage:.1%} of the model's probability, "
            "before renormalising."
        )
    counts = reference.profile.people_counts
    if left_out := counts.get("unreadable", 0) + counts.get("false", 0):
        yield (
            f"{left_out} descriptions are left out as unreadable or false; "
            "synonyms in a domain file help."
        )


def _cautions_on_pairs(sensitivity: Sensitivity) -> Iterator[str]:
    overall = sensitivity.model.to_dict("index")["all"]
    redundant = overall["redundant"].value or 0
    if redundant > CEILING:
        yield (
            f"On six objects, the model mentions even a redundant attribute {redundant:.1%} of the "
            "time, which leaves little room for a rise. In log-odds, which have no ceiling, the "
            f"change is {overall['log_odds']:+.2f}."
        )
    if sensitivity.per_pair["wording"].nunique() == 1:
        yield (
            "Context sensitivity was measured in one prompt wording; "
            "sensitivity.wordings adds more."
        )


def _reference(reference: Reference) -> dict[str, str]:
    paragraphs = {"Correlation with RSA": _correlation(reference)}
    profile = reference.profile
    if not profile:
        return paragraphs
    model = profile.summary["model"]
    paragraphs["Profile"] = (
        f"The logic utterances have a coverage of {model['coverage'].value:.1%}. Among them, "
        f"{model['true']:.2f} of the model's probability is on true ones and "
        f"{model['identifying']:.2f} on those that identify the target. Its fitted alpha is "
        f"{profile.alpha:.2f}, where 0 is a speaker with no listener in mind."
    )
    has_own_speaker = any(entry.code for entry in registry.entries("speaker"))
    if has_own_speaker and len(profile.speakers):
        paragraphs["Speakers"] = _ranking(profile.speakers)
    if profile.design and len(profile.design.sensitivity):
        overall = profile.design.sensitivity.iloc[0]
        paragraphs["Your pairs"] = (
            "Where one scene of a pair needs an attribute and the other does not, the model's "
            f"probability of mentioning it changes by {overall['model']:+.3f}, and the RSA "
            f"speaker's by {overall['rsa'].value:+.3f}."
        )
    return paragraphs


def _ranking(speakers: pd.DataFrame) -> str:
    """The speakers, from the one that predicts the model best to the one that does so worst."""
    fits = dict(zip(speakers["speaker"], speakers["log_likelihood"], strict=True))
    ranked = sorted(fits, key=lambda name: -fits[name].value)
    listed = "; ".join(f"{label(name)} {fits[name].value:.2f}" for name in ranked)
    return (
        "The log-likelihood of the model's choices on held-out scenes, from the best speaker down: "
        f"{listed}. The report gives the intervals."
    )


def _correlation(reference: Reference) -> str:
    """The model's correlation and two controls', under the first meaning function and source."""
    table = reference.summary
    meaning, source, srcc = table.iloc[0][["meaning", "source", "srcc"]]
    rows = table[(table["meaning"] == meaning) & (table["source"] == source)]
    pcc = dict(zip(rows["speaker"], rows["pcc"], strict=True))
    return (
        f"On {label(source)} utterances, under the {meaning} meaning function, the mean PCC is "
        f"{pcc['model']:.2f} and the SRCC {srcc:.2f}. That alone shows no pragmatics: a speaker "
        f"who sees only length gets a PCC of {pcc['length']:.2f}, and a literal one "
        f"{pcc['literal']:.2f}."
    )
