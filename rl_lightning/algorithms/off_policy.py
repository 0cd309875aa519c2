"""The base of the algorithms that learn from a replay buffer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from rl_lightning import seeding
from rl_lightning.algorithms.neural import Network, NeuralAlgorithm
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import ReplayExperience
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Step
from rl_lightning.functional.targets import weighted_mean
from rl_lightning.settings.config import AnnealedFraction, Count, NetworkConfig, PositiveCount


@dataclass(frozen=True)
class OffPolicyConfig(NetworkConfig):
    batch_size: PositiveCount = 256
    """Transitions per update."""
    buffer_size: PositiveCount = 1_000_000
    """Transitions that replay keeps."""
    warmup_steps: Count = 1_000
    """Env steps of uniformly random actions before the first update."""
    train_every: PositiveCount = 1
    """Env steps between rounds of updates."""
    updates_per_train: PositiveCount = 1
    """Updates in each round."""
    n_step: PositiveCount = 1
    """Real rewards in a target before it bootstraps."""
    target_networks: bool = True
    """Bootstrap from slow copies of the networks. If false, from the networks themselves."""
    tau: AnnealedFraction = 0.005
    """The share of the way to its network that a target moves in one target update."""


class OffPolicy(NeuralAlgorithm):
    Config: ClassVar[Any] = OffPolicyConfig
    config: OffPolicyConfig
    experience: ReplayExperience

    def explore(self, obs: np.ndarray) -> np.ndarray:
        """The actions to train with once the warm-up is over."""
        raise NotImplementedError

    def extras(self, step: Step) -> Mapping[str, Any]:
        """Numbers or arrays to store with a step. They come back in `batch.extras`."""
        return {}

    def build_experience(self, collector: Collector) -> ReplayExperience:
        buffer = ReplayBuffer(
            self.config.buffer_size, seeding.generator(self.config.seed, "replay")
        )
        return ReplayExperience(collector, self.config, buffer, self.extras)

    def act(self, obs: np.ndarray) -> np.ndarray:
        self.scaler.observe(obs)
        self.scaler.refresh_if_due()
        if self.clock.env_steps >= self.config.warmup_steps:
            return self.explore(obs)
        rng, size = self.exploration.rng, self.action_spec.size
        if self.action_spec.kind == "discrete":
            return rng.integers(size, size=len(obs))
        return rng.uniform(-1, 1, (len(obs), size))

    def target_for(self, network: Network) -> Network:
        return self.make_target(network) if self.config.target_networks else network

    def mean_loss(self, batch: Batch, loss: Tensor) -> Tensor:
        """Weight and average a loss that has one value per sample."""
        return weighted_mean(loss, batch.weight)
