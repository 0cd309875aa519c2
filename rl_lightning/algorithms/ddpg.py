"""DDPG: Lillicrap et al. 2015, "Continuous control with deep reinforcement learning"."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from rl_lightning.algorithms.actor_critic import ActorCritic, ActorCriticConfig
from rl_lightning.data.batch import Batch
from rl_lightning.exploration import ActionNoise, NoiseConfig
from rl_lightning.networks.continuous import DeterministicActor
from rl_lightning.networks.encoders import Encoder


@dataclass(frozen=True)
class DDPGConfig(ActorCriticConfig, NoiseConfig):
    pass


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
        inputs = batch.obs, self.actor(batch.obs)
        q = self.critic(*inputs).mean(0) if self.config.average_critics else self.critic[0](*inputs)
        return -q.reshape(len(q), -1).mean(1)

    @property
    def policy(self) -> Any:
        """mu itself. A variant may put a method of `obs` here, and in `behaviour`."""
        return self.actor

    @property
    def behaviour(self) -> Any:
        """What training acts by, before the noise."""
        return self.policy

    def explore(self, obs: np.ndarray) -> np.ndarray:
        """a = mu(s) + noise (eq. 7)."""
        return self.exploration.perturb(self.infer(self.behaviour, obs), self.now("noise_std"))

    def build_networks(self) -> None:
        super().build_networks()
        self.target_actor = self.target_for(self.actor)

    def actor_layers(self, encoder: Encoder) -> nn.Module:
        """obs -> action in [-1, 1]."""
        config = self.config
        return DeterministicActor(
            encoder,
            self.action_spec.size,
            config.hidden_sizes,
            norm=config.norm,
            final_init=config.final_init,
        )

    def build_exploration(self, rng: np.random.Generator) -> ActionNoise:
        return self.config.build_noise((self.config.num_envs, self.action_spec.size), rng)
