"""Sarsa (Rummery and Niranjan 1994) and Expected Sarsa: the values of the policy that explores."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rl_lightning.algorithms.parts.lookahead import ChoosesAhead
from rl_lightning.algorithms.q_learning import QLearning, TableConfig
from rl_lightning.data.n_step import Transition


@dataclass(frozen=True)
class SarsaConfig(TableConfig):
    expected: bool = False
    """Average over the next action, in place of using the one that is taken."""


class Sarsa(ChoosesAhead, QLearning):
    Config: ClassVar[Any] = SarsaConfig
    config: SarsaConfig

    def next_value(self, batch: Transition, q: np.ndarray, other: np.ndarray) -> float:
        """Q(s', a') for the action that is taken next, or sum_a pi(a | s') Q(s', a)."""
        if self.config.expected:
            policy = self.exploration.probabilities(self.next_row(batch, q))
            return float(policy @ self.next_row(batch, other))
        return float(other[batch.next_obs, batch.extras["next_action"]])

    def behave(self, obs: np.ndarray, mask: np.ndarray | None) -> Any:
        return QLearning.act(self, obs, mask)
