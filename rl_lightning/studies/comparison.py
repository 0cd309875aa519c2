"""The answer to a study: how good each variant is, and which differ from the baseline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl_lightning.studies import statistics
from rl_lightning.studies.plan import Normalize
from rl_lightning.studies.results import Result
from rl_lightning.studies.scoring import Score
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
        normalize: Normalize,
        score: Score,
    ) -> None:
        self.variants, self.baseline, self.score = list(variants), variants[0], score
        self.runs: dict[tuple[str, str], list[Result]] = defaultdict(list)
        self.first_runs: dict[str, Result] = {}
        """One for each task, which tells its env and its cell."""
        for result in results:
            self.runs[result.variant, result.task].append(result)
            self.first_runs.setdefault(result.task, result)
        self.references = normalize if isinstance(normalize, list) else []
        self.is_normalized = len({result.env for result in results}) > 1 or bool(normalize)
        self.label = "normalised score" if self.is_normalized else score.label
        self.ranges = self._ranges(results, normalize) if self.is_normalized else {}
        """The scores that count as 0 and 1: by task if two variants set them, or else by env."""
        self.unscaled = [t for t in self.first_runs if self.references and t not in self.ranges]
        self.first_runs = {t: r for t, r in self.first_runs.items() if t not in self.unscaled}
        self.tasks = list(self.first_runs)
        self.pooled = {
            variant: [self.normalized(variant, task) for task in self.tasks]
            for variant in variants
            if self.tasks and all(self.runs[variant, task] for task in self.tasks)
        }
        """Only variants with runs on every task: the others' averages would not be comparable."""
        self.contests = self._contests()

    def _ranges(self, results: Sequence[Result], given: Normalize) -> dict[str, Sequence[float]]:
        if isinstance(given, dict):
            return {
                env: given.get(env) or _range([r for r in results if r.env == env], self.score)
                for env in dict.fromkeys(result.env for result in results)
            }
        ranges: dict[str, Sequence[float]] = {}
        for task in self.first_runs:
            if all(self.runs[variant, task] for variant in given):
                worst, best = (float(self.scores(variant, task).mean()) for variant in given)
                if self.score.sign * (best - worst) > 0:
                    ranges[task] = worst, best
        return ranges

    def scores(self, variant: str, task: str) -> np.ndarray:
        return np.array([result.score for result in self.runs[variant, task]])

    def normalized(self, variant: str, task: str) -> np.ndarray:
        worst, best = self.ranges.get(
            task if self.references else self.first_runs[task].env, (0, 1)
        )
        return (self.scores(variant, task) - worst) / (best - worst)

    def iqm(self, variant: str, task: str | None = None) -> Estimate | None:
        """Of one task's own scores, or of the pooled scores of all tasks."""
        scores = self.pooled.get(variant) if task is None else [self.scores(variant, task)]
        if not scores or not len(scores[0]):
            return None
        return bootstrap(statistics.iqm, scores, draws=DRAWS["iqm"])

    def _contests(self) -> dict[str, Contest]:
        contests, rivals, sign = {}, self.variants[1:], self.score.sign
        for variant in rivals:
            pair = (variant, self.baseline)
            tasks = [task for task in self.tasks if all(self.runs[one, task] for one in pair)]
            if tasks:
                scores = ([sign * self.scores(one, task) for task in tasks] for one in pair)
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
            found = statistics.centred_ranks(self.score.sign * np.array([r.score for r in both]))
            for result, rank in zip(both, found, strict=True):
                ranks[result.variant, result.env].setdefault(result.seed, []).append(rank)
        envs = dict.fromkeys(self.first_runs[task].env for task in tasks)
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


def _range(results: Sequence[Result], score: Score) -> tuple[float, float]:
    """From the worst value at any point of training to the best score."""
    scores = score.sign * np.array([result.score for result in results])
    seen = [score.sign * result.series("env_steps", score.metric)[1] for result in results]
    worst = float(np.nanmin(np.concatenate([scores, *seen])))
    best = float(scores.max()) if scores.max() > worst else worst + 1
    return score.sign * worst, score.sign * best
