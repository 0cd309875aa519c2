"""Statistics for a few seeds: those of Agarwal et al. 2021 (rliable), and a permutation test.

`Scores` holds one array of runs for each task. The arrays may differ in length.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

Scores = Sequence[np.ndarray]
ALPHA = 0.04
"""Below the promised 5% of false winners, since the permutations are sampled."""
PERMUTATIONS = 20_000


class Estimate(NamedTuple):
    """With its 95% interval. The three are numbers, or arrays of one shape."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def iqm(scores: Scores) -> np.ndarray:
    """The mean of the middle half of all runs. Leading axes are kept, here and below."""
    pooled = np.sort(np.concatenate(scores, -1), -1)
    cut = pooled.shape[-1] // 4
    return pooled[..., cut : pooled.shape[-1] - cut].mean(-1)


def profile(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold, averaged over tasks."""
    return np.mean([(task[..., None] > thresholds).mean(-2) for task in scores], 0)


def improvement(scores: Scores, baseline: Scores) -> np.ndarray:
    """The chance that a run beats a baseline run on the same task. A tie counts as half."""
    gaps = (x[..., :, None] - y[..., None, :] for x, y in zip(scores, baseline, strict=True))
    return np.mean([(np.sign(gap).mean((-2, -1)) + 1) / 2 for gap in gaps], 0)


def bootstrap(statistic: Callable[..., np.ndarray], *samples: Scores, draws: int) -> Estimate:
    """A percentile interval, from runs that are drawn again within each task."""
    rng = np.random.default_rng(0)
    redrawn = [[rng.choice(task, (draws, len(task))) for task in scores] for scores in samples]
    return Estimate(statistic(*samples), *np.percentile(statistic(*redrawn), [2.5, 97.5], axis=0))


def curve(values: np.ndarray, draws: int = 500) -> Estimate:
    """The IQM at each point of (points, runs), with whole runs drawn again."""
    runs = np.arange(values.shape[1])
    return bootstrap(lambda picked: iqm([values[:, picked[0]]]).T, [runs], draws=draws)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """From -0.5 to 0.5. Ties share a rank."""
    return np.sign(values[:, None] - values).mean(1) / 2


def permutation_p(scores: Scores, baseline: Scores) -> float:
    """Two-sided: how often shuffling the labels within each stratum gives as large a gap."""
    rng = np.random.default_rng(0)
    observed, shuffled = 0.0, np.zeros(PERMUTATIONS)
    for x, y in zip(scores, baseline, strict=True):
        both = np.concatenate([x, y])
        both -= both.mean()
        observed += both[: len(x)].sum()
        shuffled += rng.permuted(np.tile(both, (PERMUTATIONS, 1)), axis=1)[:, : len(x)].sum(1)
    as_large = np.count_nonzero(np.abs(shuffled) >= abs(observed) - 1e-9)
    return float((1 + as_large) / (1 + PERMUTATIONS))


def smallest_p(scores: Scores, baseline: Scores) -> float:
    """What `permutation_p` would come to if every run beat every baseline run."""
    sizes = [(len(x), len(y)) for x, y in zip(scores, baseline, strict=True)]
    tails = 2 if all(n == m for n, m in sizes) else 1
    return tails / math.prod(math.comb(n + m, n) for n, m in sizes)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected, so that the chance of any false finding among them is at most the level used."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
