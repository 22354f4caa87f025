"""Estimates with 95% intervals. Callers pass one value for each independent unit, such as a scene.

| The units' values are | Call |
|---|---|
| Wins, ties, losses or probabilities | `share` |
| Shares with several rows for each unit, to be pooled | `pooled_share` |
| Paired differences in wins, or in counted shares | `change` |
| Paired differences in probabilities | `difference` |
| Any other continuous measure | `mean` or `median` |
| Continuous, in several groups that share no unit | `contrast` |
| Not independent, since participants and items are crossed | `Crossing` |

No interval has zero width, and no p is 0. Where the data support no interval, there is none.
"""

from pipeline.stats.association import logistic_slope, pearson, spearman, spearman_within
from pipeline.stats.bounded import change, p_above, share
from pipeline.stats.crossed import Crossing
from pipeline.stats.estimate import ANY, CORRELATION, DIFFERENCE, SHARE, Estimate, holm
from pipeline.stats.means import contrast, crossed_mean, difference, mean, median
from pipeline.stats.resampling import JACKKNIFE_GROUPS, jackknife, pooled_share

__all__ = [
    "ANY",
    "CORRELATION",
    "DIFFERENCE",
    "JACKKNIFE_GROUPS",
    "SHARE",
    "Crossing",
    "Estimate",
    "change",
    "contrast",
    "crossed_mean",
    "difference",
    "holm",
    "jackknife",
    "logistic_slope",
    "mean",
    "median",
    "p_above",
    "pearson",
    "pooled_share",
    "share",
    "spearman",
    "spearman_within",
]
