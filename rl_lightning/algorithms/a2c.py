"""A2C: the synchronous form of Mnih et al. 2016, "Asynchronous methods for deep RL".

One step of -A log pi - entropy bonus, and of the critic's error, for each short rollout of
several envs. `OnPolicy` is that already: A2C only chooses its settings.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from rl_lightning.algorithms.on_policy import OnPolicy, OnPolicyConfig
from rl_lightning.settings.config import Annealed, Fraction, PositiveCount
from rl_lightning.settings.schedule import Schedule


@dataclass(frozen=True)
class A2CConfig(OnPolicyConfig):
    num_envs: PositiveCount = 8
    gae_lambda: Fraction = 1.0
    entropy_coef: Annealed = 0.001
    lr: Annealed = Schedule(1e-3, 0.0)


class A2C(OnPolicy):
    Config: ClassVar[Any] = A2CConfig
    config: A2CConfig
