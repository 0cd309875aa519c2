"""COPDAC-Q: Silver et al. 2014, "Deterministic policy gradient algorithms", section 4.3.

Everything is linear in fixed features phi(s). With mu(s) = theta^T phi(s), the critic

    Q(s, a) = (a - mu(s))^T W^T phi(s) + v^T phi(s)

is compatible: its slope in the action gives the true gradient. Plain gradient steps on the two
losses below are the paper's eq. 19 to 22.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import StreamExperience
from rl_lightning.exploration import ActionNoise, NoiseConfig
from rl_lightning.functional.targets import bootstrap
from rl_lightning.networks.layers import Head
from rl_lightning.networks.tiles import TileCoding
from rl_lightning.settings.config import Annealed, GradientConfig, PositiveCount


@dataclass(frozen=True)
class DPGConfig(NoiseConfig, GradientConfig):
    lr: Annealed = 0.01
    """The actor's step size."""
    critic_lr: Annealed | None = 1.0
    """The critic's."""
    noise_std: Annealed = 0.5
    num_envs: PositiveCount = 16
    batch_size: PositiveCount = 16
    """Successive transitions per update. Each is used once."""
    n_step: PositiveCount = 1
    """Real rewards in a target before it bootstraps."""
    tiles: PositiveCount = 6
    """Tiles across 4 standard deviations of each dimension of the observation."""
    tilings: PositiveCount = 16
    """Grids of tiles, each shifted a little."""
    features: PositiveCount = 4_096
    """The tiles are hashed into this many features."""


class DPG(NeuralAlgorithm):
    Config: ClassVar[Any] = DPGConfig
    config: DPGConfig
    exploration: ActionNoise
    default_env = "rl_lightning/QuadraticBandit-v0"
    action_kinds = ("continuous", "unbounded")

    def update(self, batch: Batch) -> None:
        self.optimize("critic", self.critic_loss(batch))
        self.optimize("actor", self.actor_loss(batch))

    def critic_loss(self, batch: Batch) -> Tensor:
        """delta^2 / 2."""
        with torch.no_grad():
            target = self.td_target(batch)
        return 0.5 * (self.q(batch.obs, batch.action) - target).square()

    def td_target(self, batch: Batch) -> Tensor:
        """r + discount * Q(s', mu(s')), which is v^T phi(s')."""
        return bootstrap(
            batch.reward, batch.discount, self.critic(self.features(batch.next_obs))[:, 0]
        )

    def actor_loss(self, batch: Batch) -> Tensor:
        """Its gradient is -grad mu(s) dQ/da."""
        features = self.features(batch.obs)
        return -(self.actor(features) * self.critic(features)[:, 1:].detach()).sum(1)

    def q(self, obs: Tensor, action: Tensor) -> Tensor:
        features = self.features(obs)
        output = self.critic(features)  # v^T phi, then W^T phi
        return output[:, 0] + ((action - self.actor(features).detach()) * output[:, 1:]).sum(1)

    def policy(self, obs: Tensor) -> Tensor:
        return self.actor(self.features(obs))

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Not clipped here: the critic has to see which way the noise went."""
        self.scaler.observe(obs)
        self.scaler.refresh_if_due()
        return self.act_greedily(obs) + self.now("noise_std") * self.exploration.sample()

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self.infer(self.q, obs, action)

    def build_networks(self) -> None:
        self.features = self.build_features()
        size, actions = self.config.features, self.action_spec.size
        self.actor, self.critic = (
            Head(size, actions, 0.0, bias=False),
            Head(size, 1 + actions, 0.0, bias=False),
        )

    def build_features(self) -> nn.Module:
        """obs -> phi (B, features)."""
        config = self.config
        inputs = int(np.prod(self.obs_spec.shape))
        return TileCoding(inputs, 4 / config.tiles, config.tilings, config.features)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {"actor": self.sgd(self.actor, "lr"), "critic": self.sgd(self.critic, "critic_lr")}

    def build_exploration(self, rng: np.random.Generator) -> ActionNoise:
        return self.config.build_noise((self.config.num_envs, self.action_spec.size), rng)

    def build_experience(self, collector: Collector) -> StreamExperience:
        return StreamExperience(collector, self.config, self.config.batch_size)
