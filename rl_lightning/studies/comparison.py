"""The answer to a study: how good each variant is, and which differ from the baseline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl_lightning.studies import statistics
from rl_lightning.studies.results import Result
from rl_lightning.studies.statistics import ALPHA, Estimate, bootstrap

DRAWS = {"iqm": 50_000, "others": 2_000}


@dataclass(frozen=True)
class Contest:
    """A variant against the baseline, on the tasks that both have runs for."""

    improvement: Estimate
    p: float
    """Corrected for the number of variants."""
    too_few_seeds: bool
    direction: float

    @property
    def verdict(self) -> str:
        if self.p > ALPHA:
            return "undecided"
        return "better" if self.direction > 0 else "worse"


class Comparison:
    def __init__(
        self,
        variants: Sequence[str],
        results: Sequence[Result],
        normalize: Mapping[str, Sequence[float]],
    ) -> None:
        self.variants, self.baseline = list(variants), variants[0]
        self.runs: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in results:
            self.runs[result.variant, result.task].append(result)
        self.env_of = {result.task: result.env for result in results}
        self.tasks = list(self.env_of)
        envs = dict.fromkeys(self.env_of.values())
        self.is_normalized = len(envs) > 1 or bool(normalize)
        self.ranges = {
            env: normalize.get(env) or _range([r for r in results if r.env == env])
            for env in (envs if self.is_normalized else ())
        }
        self.pooled = {
            variant: [self._normalized(variant, task) for task in self.tasks]
            for variant in variants
            if self.tasks and all(self.runs[variant, task] for task in self.tasks)
        }
        """Only variants with runs on every task: the others' averages would not be comparable."""
        self.contests = self._contests()

    def scores(self, variant: str, task: str) -> np.ndarray:
        return np.array([result.score for result in self.runs[variant, task]])

    def _normalized(self, variant: str, task: str) -> np.ndarray:
        low, high = self.ranges.get(self.env_of[task], (0, 1))
        return (self.scores(variant, task) - low) / (high - low)

    def iqm(self, variant: str, task: str | None = None) -> Estimate | None:
        """Of one task's returns, or of the scores of all tasks."""
        scores = self.pooled.get(variant) if task is None else [self.scores(variant, task)]
        if not scores or not len(scores[0]):
            return None
        return bootstrap(statistics.iqm, scores, draws=DRAWS["iqm"])

    def _contests(self) -> dict[str, Contest]:
        contests, rivals = {}, self.variants[1:]
        for variant in rivals:
            pair = (variant, self.baseline)
            tasks = [task for task in self.tasks if all(self.runs[one, task] for one in pair)]
            if tasks:
                scores = ([self.scores(one, task) for task in tasks] for one in pair)
                ranks = self._ranks_by_seed(variant, tasks)
                contests[variant] = Contest(
                    bootstrap(statistics.improvement, *scores, draws=DRAWS["others"]),
                    statistics.permutation_p(*ranks),
                    too_few_seeds=statistics.smallest_p(*ranks) > ALPHA / len(rivals),
                    direction=sum(x.mean() - y.mean() for x, y in zip(*ranks, strict=True)),
                )
        corrected = statistics.holm([contest.p for contest in contests.values()])
        return {v: replace(contests[v], p=p) for v, p in zip(contests, corrected, strict=True)}

    def _ranks_by_seed(self, variant: str, tasks: list[str]) -> list[list[np.ndarray]]:
        """For the variant and the baseline: in each env, each seed's mean rank over its tasks.

        Runs that share an env and a seed are not independent, so they count as one.
        """
        ranks: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(dict)
        for task in tasks:
            both = self.runs[variant, task] + self.runs[self.baseline, task]
            found = statistics.centred_ranks(np.array([result.score for result in both]))
            for result, rank in zip(both, found, strict=True):
                ranks[result.variant, result.env].setdefault(result.seed, []).append(rank)
        envs = dict.fromkeys(self.env_of[task] for task in tasks)
        return [
            [np.array([np.mean(seed) for seed in ranks[one, env].values()]) for env in envs]
            for one in (variant, self.baseline)
        ]

    def finding(self, variant: str) -> str:
        """One plain sentence."""
        name, baseline, contest = f"“{variant}”", f"“{self.baseline}”", self.contests.get(variant)
        if contest is None:
            return f"{name} and {baseline} have no finished runs on a task in common."
        if contest.verdict != "undecided":
            p = f"p = {contest.p:.3f}" if contest.p >= 0.001 else "p < 0.001"
            return f"{name} is {contest.verdict} than {baseline} ({p})."
        if contest.too_few_seeds:
            return (
                f"These seeds cannot tell {name} from {baseline}: they are too few for any gap "
                "to count. Add seeds."
            )
        return f"These seeds cannot tell {name} from {baseline} (p = {contest.p:.2f})."


def _range(results: Sequence[Result]) -> tuple[float, float]:
    """From the worst evaluation at any point of training to the best final score."""
    scores = [result.score for result in results]
    low = min(
        *scores, *(v for r in results for v in r.series("env_steps", "eval/return")[1]), np.inf
    )
    return float(low), max(scores) if max(scores) > low else float(low) + 1
