"""The findings in plain words, for the top of the report and for the terminal."""

from pipeline.reference.ladder.verdicts import CEILING, LEAST_COVERAGE
from pipeline.reference.report import ladder_summary
from pipeline.reference.report.findings import Findings, Reference
from pipeline.reference.semantics.meaning import judge_warning
from pipeline.report.tables import label

FEW_SCENES = 20


def data(found: Findings) -> list[str]:
    """What the model was tested on."""
    parts = []
    if "ladder" in found.counts:
        parts.append(
            "{pairs} generated pairs of scenes on the ladder".format(**found.counts["ladder"])
        )
    if found.reference:
        corpus = found.counts["corpus"]
        kind = (
            "generated scenes"
            if corpus["generated"]
            else f"scenes from {found.corpus} ({corpus['trials']} trials)"
        )
        parts.append(f"{corpus['scenes']} {kind}, in {found.counts['utterances']['games']} games")
    if found.sensitivity:
        parts.append(
            "{pairs} generated pairs of six objects, which vary {attributes}".format(
                **found.counts["sensitivity"]
            )
        )
    return parts


def statements(found: Findings) -> dict[str, str]:
    """A short paragraph for each part of the run, under its verdict."""
    return verdicts(found) | further(found)


def verdicts(found: Findings) -> dict[str, str]:
    """Whether the model adapts to its listener, which is what a reader sees first."""
    return (
        ladder_summary.statements(found.ladder) | ladder_summary.calibration(found.ladder)
        if found.ladder
        else {}
    )


def further(found: Findings) -> dict[str, str]:
    """The other findings."""
    return _reference(found.reference) if found.reference else {}


def cautions(found: Findings) -> list[str]:
    """What limits the findings."""
    notes = []
    if found.reference and (units := len(found.reference.units)) < FEW_SCENES:
        kind = "distinct" if units == len(found.reference.scenes) else "sets of matched"
        notes.append(f"With few {kind} scenes ({units}), the intervals over scenes are rough.")
    profile = found.reference.profile if found.reference else None
    if profile and (coverage := profile.summary["model"]["coverage"].value) < LEAST_COVERAGE:
        notes.append(
            f"The logic utterances hold only {coverage:.1%} of the model's probability, before renormalising."
        )
    if profile and (
        unread := sum(profile.people_counts.get(kind, 0) for kind in ("unreadable", "false"))
    ):
        notes.append(
            f"{unread} descriptions are left out as unreadable or false; synonyms in a domain file help."
        )
    total = found.sensitivity.model.to_dict("index")["all"] if found.sensitivity else None
    if total and (total["redundant"].value or 0) > CEILING:
        notes.append(
            f"On six objects, the model mentions even a redundant attribute {total['redundant'].value:.1%} of the "
            "time, which leaves little room for a rise. In log-odds, which have no ceiling, the change is "
            f"{total['log_odds']:+.2f}."
        )
    if found.sensitivity and found.sensitivity.per_pair["wording"].nunique() == 1:
        notes.append(
            "Context sensitivity was measured in one prompt wording; sensitivity.wordings adds more."
        )
    if "answers" in (sampled := found.counts.get("sensitivity", {})):
        notes.append(
            "Of {answers} sampled answers, {unreadable} unreadable and {false} false ones are left out.".format(
                **sampled
            )
        )
    if found.counts.get("rsa", {}).get("left_out_for_depth"):
        notes.append(
            "Above depth 1, RSA scores the logic utterances only, so the others are left out."
        )
    if "judge" in found.models:
        notes.append(
            judge_warning(found.models["judge"]["name"], found.counts["rsa"]["judge_accuracy"])
            or ""
        )
    return [note for note in notes if note]


def _reference(found: Reference) -> dict[str, str]:
    first = found.summary.iloc[0]
    rows = found.summary[
        (found.summary["meaning"] == first["meaning"])
        & (found.summary["source"] == first["source"])
    ]
    pcc = dict(zip(rows["speaker"], rows["pcc"], strict=True))
    said = {
        "Correlation with RSA": f"On {label(first['source'])} utterances, under the {first['meaning']} meaning "
        f"function, the mean PCC is {pcc['model']:.2f} and the SRCC {first['srcc']:.2f}. That alone shows no "
        f"pragmatics: a speaker who sees only length gets a PCC of {pcc['length']:.2f}, and a literal one "
        f"{pcc['literal']:.2f}."
    }
    if found.profile:
        model = found.profile.summary["model"]
        said["Profile"] = (
            f"The logic utterances have a coverage of {model['coverage'].value:.1%}. Among them, "
            f"{model['true']:.2f} of the model's probability is on true ones and "
            f"{model['identifying']:.2f} on those that identify the target. Its fitted alpha is "
            f"{found.profile.alpha:.2f}, where 0 is a speaker with no listener in mind."
        )
    if found.profile and found.profile.design and len(own := found.profile.design.sensitivity):
        said["Your pairs"] = (
            f"Where one scene of a pair needs an attribute and the other does not, the model's probability of "
            f"mentioning it changes by {own['model'][0]:+.3f}, and the RSA speaker's by {own['rsa'][0].value:+.3f}."
        )
    return said
