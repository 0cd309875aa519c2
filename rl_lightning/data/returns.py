"""Discounted sums of the rewards that were really received."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from rl_lightning.common.ranks import ranks
from rl_lightning.envs.player import Step
from rl_lightning.networks.scaling import RunningMoments


class RunningReturns:
    """G <- r + gamma * G for each env: as large as a return, but known without looking ahead.

    It runs on through a time limit, as the values that an agent learns do.
    """

    def __init__(self, num_envs: int, gamma: float) -> None:
        self.gamma = gamma
        self.carried = [0.0] * num_envs

    def push(self, steps: Sequence[Step]) -> list[float]:
        returns, carried, gamma = [], self.carried, self.gamma
        for step in steps:
            returns.append(total := step.reward + gamma * carried[step.env])
            # Undiscounted, a sum that ran through time limits would grow for ever.
            ends = step.terminated or (step.truncated and gamma == 1)
            carried[step.env] = 0.0 if ends else total
        return returns

    def restore(self, carried: list[float]) -> None:
        """Weights may be loaded into a model with another number of envs."""
        self.carried = (carried + self.carried)[: len(self.carried)]


class RewardScaler(nn.Module):
    """Divides rewards by the spread of the running returns, so a critic's targets are near 1."""

    def __init__(self, num_envs: int, gamma: float, enabled: bool) -> None:
        super().__init__()
        self.enabled = enabled
        self.running, self.moments = RunningReturns(num_envs, gamma), RunningMoments(())
        self.pending: list[float] = []

    def observe(self, steps: Sequence[Step]) -> None:
        if self.enabled:
            self.pending += self.running.push(steps)

    @property
    def scale(self) -> float:
        return float(self.moments.std)

    def forward(self, reward: Tensor) -> Tensor:
        if self.pending:
            self.moments.update(np.concatenate(ranks.gather(self.pending)))
            self.pending.clear()
        return reward / self.scale

    def python_state(self) -> dict[str, Any]:
        return {
            "moments": dict(vars(self.moments)),
            "pending": np.array(self.pending),
            "carried": list(self.running.carried),
        }

    def load_python_state(self, state: dict[str, Any]) -> None:
        vars(self.moments).update(state["moments"])
        self.pending = state["pending"].tolist()
        self.running.restore(state["carried"])
