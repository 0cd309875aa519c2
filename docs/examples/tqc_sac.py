"""Truncated quantile critics (Kuznetsov et al. 2020): drop the most hopeful quantiles.

python -m rl_lightning.fit --algo tqc_sac:TQC
"""

from dataclasses import dataclass

import torch
from torch import nn

from rl_lightning import SAC
from rl_lightning.networks.layers import Head


@dataclass(frozen=True)
class TQCConfig(SAC.Config):
    quantiles: int = 25
    """Outputs of each critic."""
    dropped: int = 2
    """The highest quantiles that a target leaves out, per critic."""


class TQC(SAC):
    Config = TQCConfig

    def build_critic(self):
        critic = super().build_critic()
        critic.head = Head(critic.head.in_features, self.config.quantiles)
        return critic

    def reduce_target_q(self, q):  # (critics, B, quantiles) -> (B, kept)
        kept = len(q) * (self.config.quantiles - self.config.dropped)
        return q.transpose(0, 1).flatten(1).sort(1).values[:, :kept]

    def reduce_actor_q(self, q):
        return q.mean((0, 2))

    def critic_loss(self, batch):
        with torch.no_grad():
            target = self.td_target(batch)
        error = target[:, None] - self.critic(batch.obs, batch.action)[..., None]
        count = self.config.quantiles  # error: (critics, B, quantiles, kept)
        levels = (torch.arange(count, device=error.device)[:, None] + 0.5) / count
        huber = nn.functional.huber_loss(error, torch.zeros_like(error), reduction="none")
        return ((levels - (error < 0).float()).abs() * huber).mean((0, 2, 3))
