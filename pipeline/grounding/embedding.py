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
        settings: Whether to embed excerpts or whole dialogues, and which distance to use.
        truncate: Whether to drop the first words of a text that is too long for the model.
    """

    def fits(text: str) -> bool:
        return lm.fits(lm.literal(text), "")

    originals: list[str] = []
    for quadruple in quadruples:
        originals += quadruple.excerpts if settings.context == "excerpt" else quadruple.in_context
    texts = [shortened(text, fits) if truncate else text for text in originals]
    names = [f"{version.upper()} of {q.id}" for q in quadruples for version in VERSIONS]
    vectors = lm.embed(texts, names)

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


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 5, and two measures that a denominator near zero cannot inflate."""
    rows = []
    for phenomenon, cases in by_phenomenon(table):
        to_d3, to_d4 = cases["d13"], cases["d14"]
        relative_margin = (to_d4 - to_d3) / (to_d4 + to_d3).clip(lower=1e-30)
        distinct_texts = cases[list(VERSIONS)].nunique(axis=1)
        row = {
            "phenomenon": phenomenon,
            "cases": len(cases),
            "v_mean": stats.mean(cases["v"], (0, np.inf)),
            "v_median": stats.median(cases["v"]),
            "nearer_d3": stats.share(won(relative_margin)),
            "repeats_a_text": int((distinct_texts < len(VERSIONS)).sum()),
            "undefined": int(cases["v"].isna().sum()),
        }
        rows.append(row)
    return pd.DataFrame(rows).set_index("phenomenon")
