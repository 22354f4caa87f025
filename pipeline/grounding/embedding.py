"""The embedding test (Mohapatra et al., section 7): does a dialogue lie near what it means?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from pipeline import stats
from pipeline.grounding.cases import by_phenomenon, shortened
from pipeline.grounding.perplexity import won
from pipeline.grounding.quadruples import VERSIONS, Quadruple
from pipeline.grounding.settings import EmbeddingSettings
from pipeline.lm import LanguageModel

DISTANCES = ("d12", "d13", "d14", "d23", "d24", "d34")


def measure(vectors: ArrayLike, distance: str) -> dict[str, float]:
    """The distances among D1 to D4, and V (Eq. 2), which is NaN where its denominator is 0."""
    d = dict(zip(DISTANCES, pdist(vectors, distance).tolist(), strict=True))
    below = abs(d["d12"] - d["d23"])
    return d | {"v": abs(d["d12"] - d["d24"]) / below if below else np.nan}


def embed_quadruples(
    lm: LanguageModel, quadruples: Sequence[Quadruple], settings: EmbeddingSettings, truncate: bool
) -> pd.DataFrame:
    """A row for each quadruple, with its texts as they were embedded."""
    given = [
        text
        for q in quadruples
        for text in (q.excerpts if settings.context == "excerpt" else q.in_context)
    ]
    texts = [
        shortened(text, lambda kept: lm.fits(lm.literal(kept), "")) if truncate else text
        for text in given
    ]
    vectors = lm.embed(
        texts, [f"{version.upper()} of {q.id}" for q in quadruples for version in VERSIONS]
    )
    rows = []
    for n, quadruple in enumerate(quadruples):
        its = slice(4 * n, 4 * n + 4)
        rows.append(
            {
                "case": quadruple.id,
                "phenomenon": quadruple.phenomenon,
                "truncated": texts[its] != given[its],
            }
            | dict(zip(VERSIONS, texts[its], strict=True))
            | measure(vectors[its], settings.distance)
        )
    return pd.DataFrame(rows)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 5, and two measures that a denominator near zero cannot inflate."""
    rows = [
        {
            "phenomenon": phenomenon,
            "cases": len(its),
            "v_mean": stats.mean(its["v"], (0, np.inf)),
            "v_median": stats.median(its["v"]),
            "nearer_d3": stats.share(
                won((its["d14"] - its["d13"]) / (its["d14"] + its["d13"]).clip(lower=1e-30))
            ),
            "repeats_a_text": int((its[list(VERSIONS)].nunique(axis=1) < len(VERSIONS)).sum()),
            "undefined": int(its["v"].isna().sum()),
        }
        for phenomenon, its in by_phenomenon(table)
    ]
    return pd.DataFrame(rows).set_index("phenomenon")
