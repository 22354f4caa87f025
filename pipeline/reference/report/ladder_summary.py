"""The ladder's verdicts in plain words."""

from collections.abc import Sequence

from pipeline.reference.ladder import people
from pipeline.reference.ladder.verdicts import Cell, deciding, easiest_matched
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
    "Sensitivity is how much more often a speaker mentions an attribute, such as colour, when the "
    "listener needs it to find the object: 0 is no change, and people reach "
    f"{people.OVERALL:.2f} on Degen et al.'s scenes. "
)


def statements(found: Ladder) -> dict[str, str]:
    """A short paragraph for each question, under its verdict."""
    paragraphs: dict[str, str] = {}
    for question, cells in found.questions.items():
        cell = deciding(cells)
        heading = f"{_OPENINGS[question]}, {_verdict(cell, found.margin)}"
        text = f"{_result(cell, found.margin)} {_why(cell, found.margin)}{_elsewhere(cell, cells)}"
        # Only the first paragraph says what sensitivity is.
        paragraphs[heading] = text if paragraphs else _MEANING + text
    return paragraphs


def calibration(found: Ladder) -> dict[str, str]:
    """Whether the meter tells the two trained adapters apart, if they were trained."""
    if not all(found.of(name) for name in ADAPTERS):
        return {}
    follows = easiest_matched(found.of("need_only_adapter"))
    ignores = easiest_matched(found.of("need_blind_adapter"))
    text = (
        f"On {scenes_in_words(follows.rung, follows.matched)}, with words that neither saw in "
        f"training, the adapter trained to say what is needed gets {follows.sensitivity:+.2f}, "
        f"with coverage {follows.coverage:.0%}. The one trained to ignore need gets "
        f"{ignores.sensitivity:+.2f}, with coverage {ignores.coverage:.0%}."
    )
    for cell in found.of(follows.speaker):
        if follows.matched and cell.rung == follows.rung and not cell.matched:
            text += (
                " On unmatched scenes, a kind that it never trained on, the first gets "
                f"{cell.sensitivity:+.2f}."
            )
    tells = "tells" if _are_told_apart(follows, ignores) else "does not tell"
    return {f"The calibration {tells} the two trained speakers apart": text}


def verdict_in_words(cell: Cell) -> str:
    """A cell's verdict, for a table."""
    if cell.verdict == "adapts":
        return "adapts"
    if cell.verdict == "does_not":
        return "does not adapt"
    return f"inconclusive: {_REASONS.get(str(cell.reason))}"


def _are_told_apart(follows: Cell, ignores: Cell) -> bool:
    """Whether the first adapts, the second shows no effect, and their intervals do not overlap."""
    may_be_zero = ignores.reason == "few_pairs" and (ignores.sensitivity.low or 0) < 0
    is_blind = ignores.verdict == "does_not" or may_be_zero
    are_apart = (follows.sensitivity.low or 0) > (ignores.sensitivity.high or 0)
    return follows.verdict == "adapts" and is_blind and are_apart


def _verdict(cell: Cell, margin: float) -> str:
    """A cell's verdict, for a heading."""
    if cell.verdict == "adapts":
        return "the model adapts to its listener"
    if cell.verdict == "does_not":
        within = f", to within {margin:g}" if _is_near_zero(cell, margin) else ""
        return f"the model does not adapt to its listener{within}"
    return f"the result is {verdict_in_words(cell)}"


def _result(cell: Cell, margin: float) -> str:
    # Where the interval ends close to the margin, two decimals would hide what decides the verdict.
    is_close = abs((cell.sensitivity.high or 0) - margin) < 0.005
    decimals = 3 if is_close else 2
    coverage_decimals = 0 if cell.coverage > 0.01 else 1
    pairs = "word-matched pairs" if cell.matched else "pairs"
    return (
        f"On {cell.sensitivity.n} {pairs} of scenes ({RUNGS[cell.rung]}), the model's sensitivity "
        f"is {cell.sensitivity:+.{decimals}f}, with coverage {cell.coverage:.{coverage_decimals}%}."
    )


def _is_near_zero(cell: Cell, margin: float) -> bool:
    return cell.sensitivity.low is not None and cell.sensitivity.low > -margin


def _why(cell: Cell, margin: float) -> str:
    """How a cell's result leads to its verdict."""
    if cell.verdict == "adapts":
        return "That is the hardest rung that it clears, and counting words cannot explain it."
    if cell.verdict == "inconclusive":
        return _why_inconclusive(cell, margin)
    text = f"That rules out {margin:+g} or more there."
    if not _is_near_zero(cell, margin) and (cell.sensitivity.high or 0) < 0:
        text += " It even mentions an attribute less when needed."
    if (cell.sensitivity.low or 0) > 0:
        text += " A smaller effect may be real."
    return text


def _why_inconclusive(cell: Cell, margin: float) -> str:
    """Why a cell has no verdict, and what would settle it."""
    advice = (
        "More pairs would not settle it; try another prompt (the setting sensitivity.wordings)."
    )
    if cell.reason == "coverage":
        return f"So most of what the model would say was not measured. {advice}"
    if cell.reason == "untrue":
        return f"Only {cell.true:.0%} of what it would say is true of the object. {advice}"
    if cell.reason == "ceiling":
        return (
            f"It mentions even a redundant attribute {cell.redundant:.0%} of the time, which "
            f"leaves no room for a rise. {advice}"
        )
    if cell.reason == "word_counting":
        return (
            "Counting words would do that too. More pairs would not settle it; "
            "a third attribute would."
        )
    pairs = f"About {cell.pairs_to_settle:,} pairs" if cell.pairs_to_settle else "More pairs"
    setting = "sensitivity.repeats or ladder.pairs" if cell.rung == "six" else "ladder.pairs"
    return (
        f"That shows neither an effect nor that it is below {margin:g}. "
        f"{pairs} would settle it ({setting})."
    )


def _elsewhere(cell: Cell, cells: Sequence[Cell]) -> str:
    """What a reader of the deciding cell alone would miss."""
    if cell.verdict == "adapts":
        return ""
    text = ""
    by_counting_words = [
        other.sensitivity.value or 0
        for other in cells
        if other.reason == "word_counting" and other is not cell
    ]
    if by_counting_words:
        text += f" Where counting words is enough, it reaches {max(by_counting_words):+.2f}."
    unsettled = [
        RUNGS[other.rung] for other in cells if other.matched and other.verdict == "inconclusive"
    ]
    if unsettled and cell.verdict == "does_not":
        text += f" Harder rungs are inconclusive: {' and '.join(unsettled)}."
    return text
