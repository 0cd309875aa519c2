"""Experience that holds a policy still, to judge it by its training episodes, and then catches up.

These are the policy checkpoints of Fujimoto et al. 2023.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import ReplayExperience
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Step

LONGEST_EPISODE = 10_000
"""An episode that goes on is judged in stretches of this many steps."""


@dataclass
class Assessment:
    """A policy is as good as the worst of its episodes."""

    needed: int = 1
    episodes: int = 0
    worst: float = math.inf
    record: float = -math.inf

    def add(self, returns: Sequence[float]) -> bool | None:
        """True once the policy has set a record, False once it cannot, and None until then."""
        self.episodes, self.worst = self.episodes + len(returns), min([self.worst, *returns])
        if self.worst >= self.record and self.episodes < self.needed:
            return None
        passed = self.worst >= self.record
        self.record, self.episodes, self.worst = max(self.record, self.worst), 0, math.inf
        return passed

    def lengthen(self, needed: int, share: float) -> None:
        """The worst of more episodes is lower, so the record is lowered too."""
        if needed != self.needed and math.isfinite(self.record):
            self.record -= (1 - share) * abs(self.record)
        self.needed = needed


class AssessedExperience(ReplayExperience):
    """The updates that fall due wait until the policy has been judged."""

    def __init__(
        self,
        collector: Collector,
        config: Any,
        buffer: ReplayBuffer,
        on_record: Callable[[], None],
    ) -> None:
        super().__init__(collector, config, buffer)
        self.on_record = on_record
        self.assessment, self.owed = Assessment(), 0
        self.returns, self.lengths = [0.0] * config.num_envs, [0] * config.num_envs
        """Of the episodes in progress. A return is NaN if another policy had a part in it."""

    def advance(self) -> Iterator[Batch]:
        config, before = self.config, self.clock.env_steps
        if self.clock.updates >= config.long_assessment_from:
            self.assessment.lengthen(config.assessment_episodes, config.record_share)
        if before <= self.warmup_steps:
            self._disregard_episodes_in_progress()
        ended = [score for score in map(self._follow, self.collect()) if not math.isnan(score)]
        self.owed += self._updates_between(before, self.clock.env_steps)
        if before >= self.warmup_steps and (passed := self.assessment.add(ended)) is not None:
            if passed:
                self.on_record()
            self._disregard_episodes_in_progress()
            owed, self.owed = self.owed, 0
            for _ in range(owed):
                yield self.buffer.sample(config.batch_size)

    def _follow(self, step: Step) -> float:
        """The return of the episode that this step ends, or NaN."""
        self.returns[step.env] += step.reward
        self.lengths[step.env] += 1
        if step.terminated or step.truncated or self.lengths[step.env] == LONGEST_EPISODE:
            return self._close(step.env)
        return math.nan

    def _close(self, env: int) -> float:
        score, self.returns[env], self.lengths[env] = self.returns[env], 0.0, 0
        return score

    def _disregard_episodes_in_progress(self) -> None:
        self.returns = [math.nan if length else 0.0 for length in self.lengths]

    def truncate(self, env: int) -> None:
        super().truncate(env)
        self._close(env)

    def state_dict(self) -> dict[str, Any]:
        own = {"owed": self.owed, "returns": list(self.returns), "lengths": list(self.lengths)}
        return {**super().state_dict(), **own, "assessment": asdict(self.assessment)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.owed, self.returns, self.lengths = state["owed"], state["returns"], state["lengths"]
        self.assessment = Assessment(**state["assessment"])
