"""The statistics of a report."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rl_lightning.studies import comparison, statistics
from rl_lightning.studies.comparison import Comparison
from rl_lightning.studies.results import Result
from rl_lightning.studies.scoring import Score

MATRICES = arrays(float, (5, 3), elements=st.integers(-5, 5))
"""Runs by tasks, with ties."""


def compare(scores, normalize=None):
    """`scores[variant][env, task]` holds a score for each seed."""
    results = [
        Result(variant, f"{env} {task}", env, seed, score, [])
        for variant, tasks in scores.items()
        for (env, task), values in tasks.items()
        for seed, score in enumerate(values)
    ]
    return Comparison(list(scores), results, normalize or {}, Score())


@given(MATRICES, MATRICES)
def test_point_estimates_are_the_scipy_calls_that_rliable_makes(x, y):
    assert statistics.iqm(x.T) == pytest.approx(scipy.stats.trim_mean(x, 0.25, axis=None))
    wins = scipy.stats.mannwhitneyu(x, y).statistic.mean() / 25
    assert statistics.improvement(x.T, y.T) == pytest.approx(wins)
    assert statistics.profile(x.T, np.array([-1, 2])) == pytest.approx(
        [(x > -1).mean(), (x > 2).mean()]
    )


def test_the_interval_is_that_of_a_stratified_bootstrap():
    tasks = list(np.random.default_rng(1).normal([[0], [5], [9]], 1, (3, 6)))

    def iqm(*tasks, axis):
        return scipy.stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    theirs = scipy.stats.bootstrap(tasks, iqm, method="percentile", n_resamples=50_000, rng=1)
    ours = statistics.bootstrap(statistics.iqm, tasks, draws=50_000)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.02)


def test_a_p_value_and_holms_correction_by_hand():
    p = statistics.permutation_p([np.arange(4.0) + 4], [np.arange(4.0)])
    assert p == pytest.approx(2 / 70, abs=0.004)
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 499)
    monkeypatch.setitem(comparison.DRAWS, "others", 2)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize(("variants", "envs", "cells"), [(2, 1, 1), (4, 2, 1), (2, 1, 3)])
def test_identical_variants_rarely_get_a_winner(quick, seeds, variants, envs, cells):
    """The cells of one env repeat each other's scores, as those of a setting without effect do."""
    rng, trials = np.random.default_rng(0), 600

    def scores():
        by_env = rng.standard_normal((envs, seeds))
        return {(env, cell): by_env[env] for env in range(envs) for cell in range(cells)}

    studies = (compare({f"v{i}": scores() for i in range(variants)}) for _ in range(trials))
    false = sum(any(c.verdict != "undecided" for c in s.contests.values()) for s in studies)
    assert false / trials <= 0.05


@pytest.mark.parametrize("bystanders", [0, 2])
def test_a_gap_of_two_deviations_is_found_with_10_seeds(quick, bystanders):
    rng, means = np.random.default_rng(0), [0, 2] + [0] * bystanders
    studies = [
        compare({f"v{i}": {(0, 0): rng.normal(mean, 1, 10)} for i, mean in enumerate(means)})
        for _ in range(400)
    ]
    assert np.mean([study.contests["v1"].verdict == "better" for study in studies]) >= 0.9


def test_findings_in_plain_words():
    def finding(base, other):
        return compare({"a": {(0, 0): base}, "b": {(0, 0): other}}).finding("b")

    assert finding([6, 7, 8, 9, 10], [1, 2, 3, 4, 5]).startswith("“b” is worse than “a”")
    assert "cannot tell" in finding([1, 3, 5, 7, 9], [2, 4, 6, 8, 10])
    assert "too few" in finding([1, 2, 3], [101, 102, 103])
    assert "p = 1.00" in finding([5] * 5, [5] * 5)


def test_envs_are_normalised_before_they_are_pooled():
    scores = {
        "a": {("small", 0): [0, 1], ("large", 0): [-1_000, 1_000]},
        "b": {("small", 0): [2, 4], ("large", 0): [0, 0]},
        "partial": {("small", 0): [4]},
    }
    pooled = compare(scores).pooled
    assert {name: np.ravel(tasks).tolist() for name, tasks in pooled.items()} == {
        "a": [0, 0.25, 0, 1],
        "b": [0.5, 1, 0.5, 0.5],
    }
    assert compare(scores, {"small": (0, 2)}).pooled["b"][0].tolist() == [1, 2]
