"""The ladder's verdicts in plain words."""

from collections.abc import Sequence

from pipeline.reference.ladder import people
from pipeline.reference.ladder.verdicts import Cell, deciding
from pipeline.reference.report.ladder_findings import RUNGS, Ladder, scenes_in_words

ADAPTERS = {
    "need_only_adapter": "trained to say what is needed",
    "need_blind_adapter": "trained to ignore need",
}
_OPENINGS = {"default": "By default", "taught": "After examples that say only what is needed"}
_REASONS = {
    "coverage": "low coverage",
    "untrue": "few true descriptions",
    "ceiling": "at the ceiling",
    "word_counting": "may be word counting",
    "few_pairs": "too few pairs",
}
_MEANING = (
    "Sensitivity is how much more often a speaker mentions an attribute, such as colour, when the listener needs it "
    f"to find the object: 0 is no change, and people reach {people.OVERALL:.2f} on Degen et al.'s scenes. "
)


def statements(found: Ladder) -> dict[str, str]:
    """A short paragraph for each question, under its verdict."""
    said: dict[str, str] = {}
    for question, cells in found.questions.items():
        cell = deciding(cells)
        verdict = {
            "adapts": "the model adapts to its listener",
            "does_not": "the model does not adapt to its listener"
            + f", to within {found.margin:g}" * _is_near_zero(cell, found.margin),
            "inconclusive": f"the result is inconclusive: {_REASONS.get(str(cell.reason))}",
        }[cell.verdict]
        detail = (
            f"{_result(cell, found.margin)} {_why(cell, found.margin)}{_elsewhere(cell, cells)}"
        )
        said[f"{_OPENINGS[question]}, {verdict}"] = detail if said else _MEANING + detail
    return said


def calibration(found: Ladder) -> dict[str, str]:
    """Whether the meter tells the two trained adapters apart, if they were trained."""
    if not all(found.of(name) for name in ADAPTERS):
        return {}
    follows, ignores = (
        next((x for x in found.of(name) if x.matched), found.of(name)[0]) for name in ADAPTERS
    )
    is_blind = ignores.verdict == "does_not" or (
        ignores.reason == "few_pairs" and (ignores.sensitivity.low or 0) < 0
    )
    passed = (
        follows.verdict == "adapts"
        and is_blind
        and (follows.sensitivity.low or 0) > (ignores.sensitivity.high or 0)
    )
    untrained = "".join(
        f" On unmatched scenes, a kind that it never trained on, the first gets {x.sensitivity:+.2f}."
        for x in found.of(follows.speaker)
        if follows.matched and x.rung == follows.rung and not x.matched
    )
    return {
        f"The calibration {'tells' if passed else 'does not tell'} the two trained speakers apart": (
            f"On {scenes_in_words(follows.rung, follows.matched)}, with words that neither saw in training, the "
            f"adapter trained to say what is needed gets {follows.sensitivity:+.2f}, with coverage "
            f"{follows.coverage:.0%}. The one trained to ignore need gets {ignores.sensitivity:+.2f}, with coverage "
            f"{ignores.coverage:.0%}.{untrained}"
        )
    }


def verdict_in_words(cell: Cell) -> str:
    """A cell's verdict, for a table."""
    return {"adapts": "adapts", "does_not": "does not adapt"}.get(
        cell.verdict, f"inconclusive: {_REASONS.get(str(cell.reason))}"
    )


def _result(cell: Cell, margin: float) -> str:
    is_close = (
        abs((cell.sensitivity.high or 0) - margin) < 0.005
    )  # so that rounding would hide what decides
    return (
        f"On {cell.sensitivity.n} {'word-matched ' * cell.matched}pairs of scenes ({RUNGS[cell.rung]}), the model's "
        f"sensitivity is {cell.sensitivity:+.{2 + is_close}f}, with coverage "
        f"{cell.coverage:.{0 if cell.coverage > 0.01 else 1}%}."
    )


def _is_near_zero(cell: Cell, margin: float) -> bool:
    return cell.sensitivity.low is not None and cell.sensitivity.low > -margin


def _why(cell: Cell, margin: float) -> str:
    if cell.verdict == "adapts":
        return "That is the hardest rung that it clears, and counting words cannot explain it."
    if cell.verdict == "does_not":
        is_reversed = not _is_near_zero(cell, margin) and (cell.sensitivity.high or 0) < 0
        return (
            f"That rules out {margin:+g} or more there."
            + " It even mentions an attribute less when needed." * is_reversed
            + " A smaller effect may be real." * ((cell.sensitivity.low or 0) > 0)
        )
    another = (
        "More pairs would not settle it; try another prompt (the setting sensitivity.wordings)."
    )
    settling = f"About {cell.pairs_to_settle:,} pairs" if cell.pairs_to_settle else "More pairs"
    return {
        "coverage": f"So most of what the model would say was not measured. {another}",
        "untrue": f"Only {cell.true:.0%} of what it would say is true of the object. {another}",
        "ceiling": f"It mentions even a redundant attribute {cell.redundant:.0%} of the time, which leaves no room "
        f"for a rise. {another}",
        "word_counting": "Counting words would do that too. More pairs would not settle it; a third attribute would.",
        "few_pairs": f"That shows neither an effect nor that it is below {margin:g}. {settling} would settle it "
        f"({'sensitivity.repeats or ' * (cell.rung == 'six')}ladder.pairs).",
    }[str(cell.reason)]


def _elsewhere(cell: Cell, cells: Sequence[Cell]) -> str:
    """What a reader of the deciding cell alone would miss."""
    if cell.verdict == "adapts":
        return ""
    counted = [
        x.sensitivity.value or 0 for x in cells if x.reason == "word_counting" and x is not cell
    ]
    unsettled = [RUNGS[x.rung] for x in cells if x.matched and x.verdict == "inconclusive"]
    text = f" Where counting words is enough, it reaches {max(counted):+.2f}." if counted else ""
    if unsettled and cell.verdict == "does_not":
        text += f" Harder rungs are inconclusive: {' and '.join(unsettled)}."
    return text
