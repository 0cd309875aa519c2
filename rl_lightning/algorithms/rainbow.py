"""Names for settings of DQN's switches. Every one can still be set by itself."""

from dataclasses import dataclass
from typing import Any, ClassVar

from rl_lightning.algorithms.dqn import DQN, DQNConfig
from rl_lightning.settings.config import AnnealedFraction, PositiveCount


@dataclass(frozen=True)
class DoubleConfig(DQNConfig):
    double: bool = True


@dataclass(frozen=True)
class DuelingConfig(DQNConfig):
    dueling: bool = True


@dataclass(frozen=True)
class RainbowConfig(DQNConfig):
    double: bool = True
    dueling: bool = True
    prioritized: bool = True
    n_step: PositiveCount = 3
    noisy: bool = True
    categorical: bool = True
    epsilon: AnnealedFraction = 0.0


class DoubleDQN(DQN):
    """van Hasselt et al. 2016."""

    Config: ClassVar[Any] = DoubleConfig


class DuelingDQN(DQN):
    """Wang et al. 2016."""

    Config: ClassVar[Any] = DuelingConfig


class Rainbow(DQN):
    """Hessel et al. 2018."""

    Config: ClassVar[Any] = RainbowConfig
