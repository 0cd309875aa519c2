"""TD3: Fujimoto et al. 2018, "Addressing function approximation error in actor-critic methods".

An actor climbs whatever errors its critic has. Three ideas keep those errors small, and each is
a setting. With `n_critics=1, target_noise=0, policy_delay=1` this is DDPG, bit for bit.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from rl_lightning.algorithms.ddpg import DDPG, DDPGConfig
from rl_lightning.data.batch import Batch
from rl_lightning.functional.targets import smooth_action
from rl_lightning.settings.config import Annealed, NonNegative, PositiveCount


@dataclass(frozen=True)
class TD3Config(DDPGConfig):
    n_critics: PositiveCount = 2
    """Twin critics: the target takes the lowest of their values. 1 turns this off."""
    target_noise: Annealed = 0.2
    """Target smoothing: the scale of the noise on the target's action. 0 turns this off."""
    target_noise_clip: NonNegative = 0.5
    """That noise is clipped to this size."""
    policy_delay: PositiveCount = 2
    """Delayed actor: critic updates per update of the actor and the targets. 1 turns this off."""


class TD3(DDPG):
    """Twin critics need no code here: `reduce_target_q` already takes min_i Q'_i (eq. 10)."""

    Config: ClassVar[Any] = TD3Config
    config: TD3Config

    def next_action(self, batch: Batch) -> Tensor:
        """a' = mu'(s') + clip(N(0, sigma), -c, c), so that a narrow peak counts little (eq. 14)."""
        action = super().next_action(batch)
        if self.config.target_noise == 0:
            return action
        noise = self.annealed.target_noise * torch.randn_like(action)
        return smooth_action(action, noise, self.config.target_noise_clip)

    def actor_is_due(self) -> bool:
        """Let the critics settle between moves of the actor (section 5.2)."""
        return (self.updates + 1) % self.config.policy_delay == 0
