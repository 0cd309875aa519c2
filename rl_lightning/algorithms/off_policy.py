"""The base of the algorithms that learn from a replay buffer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from rl_lightning.algorithms.neural import Network, NeuralAlgorithm
from rl_lightning.algorithms.parts import saving, starting
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import Experience, OfflineExperience, ReplayExperience
from rl_lightning.data.frames import FrameStore
from rl_lightning.data.memory import check_fits, check_priorities_fit
from rl_lightning.data.mirror import Mirror
from rl_lightning.data.prioritized import PRIORITY, PrioritizedReplay
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.exploration import random_actions
from rl_lightning.functional.targets import weighted_mean
from rl_lightning.settings.config import (
    AnnealedFraction,
    Count,
    Fraction,
    NetworkConfig,
    PositiveCount,
)


@dataclass(frozen=True)
class OffPolicyConfig(NetworkConfig):
    batch_size: PositiveCount = 256
    """Transitions per update."""
    buffer_size: PositiveCount = 1_000_000
    """Transitions that replay keeps."""
    buffer_on_device: bool = False
    """Keep a copy of replay on the GPU, and gather batches there. Not for images."""
    warmup_steps: Count = 1_000
    """Env steps of uniformly random actions before the first update."""
    prefill: str | None = None
    """A run, checkpoint or saved replay to fill the buffer from. It counts towards the warm-up."""
    offline: bool = False
    """Learn from the prefill alone. `steps`, and every interval, then count updates."""
    train_every: PositiveCount = 1
    """Env steps between rounds of updates."""
    updates_per_train: PositiveCount = 1
    """Updates in each round."""
    n_step: PositiveCount = 1
    """Real rewards in a target before it bootstraps."""
    prioritized: bool = False
    """Replay transitions in proportion to a power of their TD error (Schaul et al. 2016)."""
    priority_exponent: Fraction = 0.6
    """That power, alpha. 0 is uniform replay."""
    importance_exponent: AnnealedFraction = 0.6
    """beta: how far importance weights undo the bias of prioritised replay."""
    target_networks: bool = True
    """Bootstrap from slow copies of the networks. If false, from the networks themselves."""
    tau: AnnealedFraction = 0.005
    """The share of the way to its network that a target moves in one target update."""


class OffPolicy(NeuralAlgorithm):
    Config: ClassVar[Any] = OffPolicyConfig
    config: OffPolicyConfig
    several_devices = True

    def explore(self, obs: np.ndarray) -> np.ndarray:
        """The actions to train with once the warm-up is over. Masks come as in `policy`."""
        raise NotImplementedError

    def build_experience(self, collector: Collector) -> Experience:
        config, spec, frames = self.config, self.obs_spec, None
        if spec.has_images:
            if config.buffer_on_device:
                raise InputError("buffer_on_device does not take images, which stay on the host.")
            frames = FrameStore(spec, config.buffer_size, config.num_envs, config.n_step)
        rng = seeding.generator(config.seed, "replay")
        self.buffer: ReplayBuffer
        if config.prioritized:
            check_priorities_fit(config.buffer_size)
            self.buffer = PrioritizedReplay(
                config.buffer_size,
                rng,
                frames,
                alpha=config.priority_exponent,
                beta=lambda: self.now("importance_exponent"),
            )
        else:
            self.buffer = ReplayBuffer(config.buffer_size, rng, frames)
        self.buffer.rows = min(config.buffer_size, config.steps + config.num_envs)
        if config.offline and not config.prefill:
            raise InputError("offline needs data to learn from. Give it with prefill.")
        return (OfflineExperience if config.offline else ReplayExperience)(
            collector, config, self.buffer
        )

    def start_from_saved(self) -> None:
        super().start_from_saved()
        if self.config.prefill and not self.buffer.added:
            starting.prefill(self, Path(self.config.prefill))

    def save_replay(self, path: str | Path) -> int:
        """Write the buffer to a file that `prefill` takes. Returns its number of transitions."""
        return starting.write_replay(saving.describe(self, True), Path(path))

    def check_machine(self, device: torch.device) -> None:
        if isinstance(self.experience, ReplayExperience) and not self.config.offline:
            transitions = min(self.config.buffer_size, self.config.steps)
            check_fits(transitions, self.obs_spec, self.action_spec)

    def open_envs(self) -> None:
        super().open_envs()
        if isinstance(self.experience, ReplayExperience):
            self.buffer.mirror = Mirror(self.device) if self.config.buffer_on_device else None

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        self.scaler.observe(obs)
        self.scaler.refresh_if_due()
        warmup_steps = getattr(self.experience, "warmup_steps", self.config.warmup_steps)
        if self.clock.env_steps < warmup_steps and not self.config.init_from:
            return random_actions(self.action_spec, len(obs), self.exploration.rng, mask)
        explore: Any = self.explore
        return explore(obs) if mask is None else explore(obs, mask)

    def target_for(self, network: Network) -> Network:
        return self.make_target(network) if self.config.target_networks else network

    def mean_loss(self, batch: Batch, loss: Tensor, prioritize: bool = False) -> Tensor:
        """Weight and average a loss that has one value per sample, and let it set priorities."""
        mean = weighted_mean(loss, batch.weight)
        if prioritize and PRIORITY in batch.extras:
            batch.extras[PRIORITY].copy_(self.priority(batch, loss.detach().abs()))
        return mean

    def priority(self, batch: Batch, loss: Tensor) -> Tensor:
        """The size of the TD error behind each sample's `critic_loss`."""
        return loss.sqrt()

    def _learn(self, batch: Batch) -> None:
        super()._learn(batch)
        if PRIORITY in batch.extras and isinstance(self.buffer, PrioritizedReplay):
            self.buffer.reprioritize(batch.extras[PRIORITY].numpy(force=True))
