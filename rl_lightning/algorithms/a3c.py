"""A3C: Mnih et al. 2016, "Asynchronous methods for deep reinforcement learning".

Each worker process runs A2C on envs of its own, and applies its gradients, without a lock, to
weights and optimizer statistics that all of them share.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from rl_lightning.algorithms.a2c import A2C, A2CConfig
from rl_lightning.algorithms.parts.workers import Workers
from rl_lightning.common.errors import InputError
from rl_lightning.settings.config import PositiveCount


@dataclass(frozen=True)
class A3CConfig(A2CConfig):
    workers: PositiveCount = 2
    """Processes that learn at once."""
    num_envs: PositiveCount = 4
    """Copies of the env in each worker."""


class A3C(A2C):
    Config: ClassVar[Any] = A3CConfig
    config: A3CConfig
    several_devices = False
    workers: Workers | None = None

    def check_machine(self, device: torch.device) -> None:
        if device.type != "cpu":
            raise InputError(
                "a3c shares its weights between CPU processes. Set the accelerator to cpu."
            )
        if self.config.subprocess_envs or self.task.vector_size:
            raise InputError(
                "a3c's workers make their own envs, so it takes no vector env and no "
                "subprocess_envs. a2c takes both."
            )

    def open_envs(self) -> None:
        self.workers = Workers(self, self.config.workers)

    def run_block(self, block: Any) -> None:
        assert self.workers is not None
        self.workers.run_until(block.stop)

    def close_envs(self) -> None:
        if self.workers is not None:
            self.workers.close()
            self.workers = None
