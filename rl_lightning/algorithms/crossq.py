"""CrossQ: Bhatt et al. 2024, "Batch normalization in deep reinforcement learning for greater
sample efficiency and simplicity".

Batch norm fails in a critic because (s, a) and (s', a') come from different policies. Normalised
together, in one batch, they train so steadily that SAC needs no target networks.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rl_lightning.algorithms.actor_critic import BelowOne
from rl_lightning.algorithms.sac import SAC, SACConfig
from rl_lightning.common.errors import InputError
from rl_lightning.data.batch import Batch
from rl_lightning.networks.layers import running_statistics
from rl_lightning.networks.renorm import BatchRenorm, before_each_linear
from rl_lightning.settings.config import Count, Fraction, PositiveCount


@dataclass(frozen=True)
class CrossQConfig(SACConfig):
    renorm_momentum: Fraction = 0.01
    """The share of the way to a batch's statistics that the running ones move."""
    renorm_warmup: Count = 100_000
    """Batches of plain batch norm, before renormalisation begins."""
    target_networks: bool = False
    policy_delay: PositiveCount = 3
    adam_beta1: BelowOne = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size < 2:
            raise InputError("CrossQ's batch norm needs a batch_size of at least 2.")


class CrossQ(SAC):
    Config: ClassVar[Any] = CrossQConfig
    config: CrossQConfig

    def current_q(self, batch: Batch) -> Tensor:
        """One pass gives Q(s, a) and Q(s', a'), with the statistics of both."""
        with torch.no_grad(), running_statistics(self.actor):
            next_action = self.next_action(batch)
        obs, action = torch.cat([batch.obs, batch.next_obs]), torch.cat([batch.action, next_action])
        q, next_q = self.critic(obs, action).chunk(2, 1)
        batch.extras["next_q"] = next_q.detach()
        return q

    def next_q(self, batch: Batch) -> Tensor:
        if self.config.target_networks:
            return super().next_q(batch)
        if "next_q" not in batch.extras:
            self.current_q(batch)
        return batch.extras["next_q"]

    def build_actor(self) -> nn.Module:
        return before_each_linear(super().build_actor(), self.build_norm)

    def build_critic(self) -> nn.Module:
        return before_each_linear(super().build_critic(), self.build_norm)

    def build_norm(self, size: int) -> nn.Module:
        return BatchRenorm(size, self.config.renorm_momentum, self.config.renorm_warmup)
