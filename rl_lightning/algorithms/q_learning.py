"""Q-learning (Watkins 1989) and Double Q-learning (van Hasselt 2010), with tables.

A table changes one number per step, which NumPy does sooner than torch could begin. So here a
`batch` is one transition of plain numbers, under the same names as in a `Batch`.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import StreamExperience
from rl_lightning.data.n_step import Transition
from rl_lightning.exploration import Choice, ChoiceConfig
from rl_lightning.functional.targets import masked
from rl_lightning.networks.discrete import Table
from rl_lightning.settings.config import AnnealedFraction, Config, PositiveCount
from rl_lightning.settings.schedule import Schedule


@dataclass(frozen=True)
class TableConfig(ChoiceConfig, Config):
    lr: AnnealedFraction = Schedule(0.5, 0.01)
    """The step size alpha."""
    epsilon: AnnealedFraction = Schedule(1.0, 0.1)
    n_step: PositiveCount = 1
    """Real rewards in a target before it bootstraps."""
    double: bool = False
    """Keep two tables: the one that learns picks the next action, and the other values it."""
    initial_value: float = 0.0
    """What the table starts with. A high value makes every action get tried."""


class QLearning(Algorithm):
    Config: ClassVar[Any] = TableConfig
    config: TableConfig
    exploration: Choice
    default_env = "CliffWalking-v1"
    action_kinds = ("discrete",)

    def update(self, batch: Transition) -> None:
        """Q(s, a) += alpha * (target - Q(s, a))."""
        q, other = self.arrays[0], self.arrays[-1]
        if self.config.double and self.exploration.rng.random() < 0.5:
            q, other = other, q
        target = batch.reward + batch.discount * self.next_value(batch, q, other)
        old = q.item(batch.obs, batch.action)
        q[batch.obs, batch.action] = old + self.now("lr") * (target - old)

    def next_value(self, batch: Transition, q: np.ndarray, other: np.ndarray) -> float:
        """Q_other(s', argmax_a Q(s', a)). With one table, `other` is `q`: the maximum."""
        choices = self.next_row(batch, q)
        return float((choices if other is q else self.next_row(batch, other))[choices.argmax()])

    def next_row(self, batch: Transition, q: np.ndarray) -> np.ndarray:
        """Q(s', a) for the actions that s' allows."""
        mask = batch.extras.get("next_action_mask")
        return q[batch.next_obs] if mask is None else q[batch.next_obs][mask]

    def values(self, obs: Any = slice(None)) -> np.ndarray:
        """The rows of Q for these states, or all of it. With two tables, their mean."""
        first, other = self.arrays[0], self.arrays[-1]
        return first[obs] if first is other else (first[obs] + other[obs]) / 2

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> Any:
        return self.exploration.choose_each(map(self.values, obs.tolist()), mask)

    def act_greedily(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        return masked(self.values(obs), mask).argmax(1)

    def forward(self, obs: Tensor, mask: Tensor | None = None) -> Tensor:
        """For export. Ranks stand in for the values, so that float32 makes no new ties."""
        order = np.argsort(-self.values(), axis=1, kind="stable").argsort(1)
        return masked(-torch.from_numpy(order).float()[obs], mask).argmax(1)

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self.values(obs)[np.arange(len(obs)), action]

    def wants_table(self) -> bool:
        return True

    def build_networks(self) -> None:
        shape = (self.obs_spec.states or 0, self.action_spec.size)
        tables = [Table(shape, self.config.initial_value) for _ in range(1 + self.config.double)]
        self.tables = nn.ModuleList(tables)
        self.arrays = [table.array for table in tables]

    def build_exploration(self, rng: np.random.Generator) -> Choice:
        return self.config.build_choice(rng, self.now)

    def build_experience(self, collector: Collector) -> StreamExperience:
        return StreamExperience(collector, self.config, batch_size=None)
