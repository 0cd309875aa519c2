"""DDPG: Lillicrap et al. 2015, "Continuous control with deep reinforcement learning"."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from torch import Tensor, nn

from rl_lightning.algorithms.actor_critic import ActorCritic, ActorCriticConfig
from rl_lightning.data.batch import Batch
from rl_lightning.exploration import ActionNoise, GaussianNoise, OrnsteinUhlenbeckNoise
from rl_lightning.networks.continuous import DeterministicActor
from rl_lightning.settings.config import Annealed, Fraction


@dataclass(frozen=True)
class DDPGConfig(ActorCriticConfig):
    noise: Literal["gaussian", "ou"] = "gaussian"
    """Exploration noise: independent, or an Ornstein-Uhlenbeck process."""
    noise_std: Annealed = 0.1
    """The scale of that noise, where actions span [-1, 1]."""
    ou_theta: Fraction = 0.15
    """The share of the Ornstein-Uhlenbeck noise that fades with each step."""


class DDPG(ActorCritic):
    """A deterministic actor mu(s) stands in for the maximum over actions in Q-learning."""

    Config: ClassVar[Any] = DDPGConfig
    config: DDPGConfig
    exploration: ActionNoise

    def next_action(self, batch: Batch) -> Tensor:
        """a' = mu'(s')."""
        return self.target_actor(batch.next_obs)

    def actor_loss(self, batch: Batch) -> Tensor:
        """-Q(s, mu(s)), whose gradient is the deterministic policy gradient (eq. 6)."""
        q = self.critic[0](batch.obs, self.actor(batch.obs))
        return -q.reshape(len(q), -1).mean(1)

    def policy(self, obs: Tensor) -> Tensor:
        return self.actor(obs)

    def explore(self, obs: np.ndarray) -> np.ndarray:
        """a = mu(s) + noise (eq. 7)."""
        noise = self.now(self.config.noise_std) * self.exploration.sample()
        return np.minimum(np.maximum(self.infer(self.policy, obs) + noise, -1), 1)

    def build_networks(self) -> None:
        super().build_networks()
        self.target_actor = self.target_for(self.actor)

    def build_actor(self) -> nn.Module:
        """obs -> action in [-1, 1]."""
        config = self.config
        return DeterministicActor(
            self.obs_spec.shape[0],
            self.action_spec.size,
            config.hidden_sizes,
            norm=config.norm,
            final_init=config.final_init,
        )

    def build_exploration(self, rng: np.random.Generator) -> ActionNoise:
        shape = (self.config.num_envs, self.action_spec.size)
        if self.config.noise == "ou":
            return OrnsteinUhlenbeckNoise(shape, rng, self.config.ou_theta)
        return GaussianNoise(shape, rng)
