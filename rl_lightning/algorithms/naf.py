"""NAF: Gu et al. 2016, "Continuous deep Q-learning with model-based acceleration", section 4.

Q is quadratic in the action, so its maximum is known, and Q-learning needs no actor.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.off_policy import OffPolicy, OffPolicyConfig
from rl_lightning.data.batch import Batch
from rl_lightning.exploration import ActionNoise, NoiseConfig
from rl_lightning.functional.targets import bootstrap
from rl_lightning.networks.continuous import QuadraticActionValue
from rl_lightning.settings.config import Annealed


@dataclass(frozen=True)
class NAFConfig(OffPolicyConfig, NoiseConfig):
    noise_std: Annealed = 0.3
    diagonal: bool = False
    """Leave out the terms of Q that couple one action with another."""


class NAF(OffPolicy):
    Config: ClassVar[Any] = NAFConfig
    config: NAFConfig
    exploration: ActionNoise
    default_env = "Pendulum-v1"
    action_kinds = ("continuous",)

    def update(self, batch: Batch) -> None:
        self.optimize("critic", self.mean_loss(batch, self.critic_loss(batch), prioritize=True))
        self.update_targets(self.annealed.tau)

    def critic_loss(self, batch: Batch) -> Tensor:
        """(Q(s, a) - y)^2."""
        with torch.no_grad():
            target = self.td_target(batch)
        q = self.critic(batch.obs, batch.action)
        self.record("q", q)
        return (q - target).square()

    def td_target(self, batch: Batch) -> Tensor:
        """y = r + discount * V'(s'), since V' = max_a Q'."""
        return bootstrap(batch.reward, batch.discount, self.target_critic.value(batch.next_obs))

    def policy(self, obs: Tensor) -> Tensor:
        return self.critic.best_action(obs)

    def explore(self, obs: np.ndarray) -> np.ndarray:
        return self.exploration.perturb(self.act_greedily(obs), self.now("noise_std"))

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self.infer(self.critic, obs, action)

    def build_networks(self) -> None:
        self.critic: Any = self.build_critic()
        self.target_critic: Any = self.target_for(self.critic)

    def build_critic(self) -> nn.Module:
        """(obs, action) -> Q, with the methods `value(obs)` and `best_action(obs)`."""
        config, size = self.config, self.action_spec.size
        return QuadraticActionValue(self.encoder(), size, config.hidden_sizes, config.diagonal)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {"critic": self.adam(self.critic)}

    def build_exploration(self, rng: np.random.Generator) -> ActionNoise:
        return self.config.build_noise((self.config.num_envs, self.action_spec.size), rng)
