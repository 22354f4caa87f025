"""The embedding test (Mohapatra et al., section 7): does a dialogue lie near what it means?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from pipeline import stats
from pipeline.grounding.cases import by_phenomenon, shortened
from pipeline.grounding.perplexity import won
from pipeline.grounding.quadruples import VERSIONS, Quadruple
from pipeline.grounding.settings import EmbeddingSettings
from pipeline.lm import LanguageModel

DISTANCES = ("d12", "d13", "d14", "d23", "d24", "d34")


def measure(vectors: ArrayLike, distance: str) -> dict[str, float]:
    """The distances among D1 to D4, and V (Eq. 2), which is NaN where its denominator is 0."""
    distances = scipy.spatial.distance.pdist(vectors, distance).tolist()
    d = dict(zip(DISTANCES, distances, strict=True))
    numerator = abs(d["d12"] - d["d24"])
    denominator = abs(d["d12"] - d["d23"])
    return d | {"v": numerator / denominator if denominator else np.nan}


def embed_quadruples(
    lm: LanguageModel, quadruples: Sequence[Quadruple], settings: EmbeddingSettings, truncate: bool
) -> pd.DataFrame:
    """A row for each quadruple, with its texts as they were embedded, their distances, and V.

    Args:
        lm: The model that embeds the texts.
        quadruples: The four versions of each dialogue.
        settings: Which text to encode and to average over, and which distance to use.
        truncate: Whether to drop the first words of a text that is too long for the model.
    """

    def fits(text: str) -> bool:
        return lm.fits(lm.literal(text), "")

    originals: list[str] = []
    for quadruple in quadruples:
        originals += quadruple.excerpts if settings.context == "excerpt" else quadruple.in_context
    texts = [shortened(text, fits) if truncate else text for text in originals]
    names = [f"{version.upper()} of {q.id}" for q in quadruples for version in VERSIONS]
    skipped = None
    if settings.context == "in_dialogue":
        excerpts = [excerpt for quadruple in quadruples for excerpt in quadruple.excerpts]
        skipped = [_start_of(*pair) for pair in zip(excerpts, texts, strict=True)]
    vectors = lm.embed(texts, names, skipped)

    rows = []
    for n, quadruple in enumerate(quadruples):
        span = slice(4 * n, 4 * n + 4)
        row = {
            "case": quadruple.id,
            "phenomenon": quadruple.phenomenon,
            "truncated": texts[span] != originals[span],
            **dict(zip(VERSIONS, texts[span], strict=True)),
            **measure(vectors[span], settings.distance),
        }
        rows.append(row)
    return pd.DataFrame(rows)


def _start_of(excerpt: str, dialogue: str) -> int:
    """Where an excerpt begins in the dialogue that it ends. A room may be described within it."""
    if dialogue.endswith(excerpt):
        return len(dialogue) - len(excerpt)
    return max(0, dialogue.rfind(excerpt.partition("\n")[0]))


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 5, and measures that a denominator near zero cannot inflate."""
    rows = []
    for phenomenon, cases in by_phenomenon(table):
        unlike_d3, unlike_d4 = (abs(cases["d12"] - cases[name]) for name in ("d23", "d24"))
        distinct_texts = cases[list(VERSIONS)].nunique(axis=1)
        row = {
            "phenomenon": phenomenon,
            "cases": len(cases),
            "v_above_1": _share_smaller(unlike_d3, unlike_d4),
            "rewording_nearer": _share_smaller(cases["d23"], cases["d24"]),
            "v_mean": stats.mean(cases["v"], (0, np.inf)),
            "v_median": stats.median(cases["v"]),
            "nearer_d3": _share_smaller(cases["d13"], cases["d14"]),
            "repeats_a_text": int((distinct_texts < len(VERSIONS)).sum()),
            "undefined": int(cases["v"].isna().sum()),
        }
        rows.append(row)
    return pd.DataFrame(rows).set_index("phenomenon")


def _share_smaller(first: pd.Series, second: pd.Series) -> stats.Estimate:
    """The share of cases in which the first distance is the smaller. A tie is half."""
    return stats.share(won((second - first) / (second + first).clip(lower=1e-30)))
