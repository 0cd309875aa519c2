"""PPO: Schulman et al. 2017, "Proximal policy optimization algorithms".

An importance ratio lets a rollout serve many updates. Both forms keep the policy near the one
that gathered it: one by clipping the ratio, the other by a penalty on the KL divergence.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from rl_lightning.algorithms.on_policy import OnPolicy, OnPolicyConfig
from rl_lightning.common.ranks import ranks
from rl_lightning.data.rollouts import PolicyBatch
from rl_lightning.settings.config import Annealed, NonNegative, Positive, PositiveCount
from rl_lightning.settings.schedule import Schedule


@dataclass(frozen=True)
class PPOConfig(OnPolicyConfig):
    clip_range: Annealed = 0.2
    """How far from 1 a ratio may go and still have a gradient."""
    rollout_steps: PositiveCount = 2_048
    update_epochs: PositiveCount = 10
    batch_size: PositiveCount | None = 64
    normalize_advantages: bool = True
    lr: Annealed = Schedule(3e-4, 0.0)


class PPO(OnPolicy):
    Config: ClassVar[Any] = PPOConfig
    config: PPOConfig

    def policy_loss(self, batch: PolicyBatch) -> Tensor:
        """-min(r A, clip(r, 1 - e, 1 + e) A) (eq. 7)."""
        ratio, clip = self.ratio(batch), self.annealed.clip_range
        return -torch.minimum(
            ratio * batch.advantage, ratio.clamp(1 - clip, 1 + clip) * batch.advantage
        )

    def ratio(self, batch: PolicyBatch) -> Tensor:
        """r = pi(a | s) / pi_old(a | s)."""
        ratio = (self.log_prob(batch) - batch.old_log_prob).exp()
        self.record("clip_fraction", (ratio - 1).abs() > self.annealed.clip_range)
        return ratio

    def kl(self, batch: PolicyBatch) -> Tensor:
        """KL(pi_old || pi) in each state."""
        return self.distribution.kl(batch.old_output, self.output(batch))

    @torch.no_grad()
    def after_epochs(self, batch: PolicyBatch) -> None:
        kl = self.kl(batch).mean()
        ranks.average([kl])
        self.adapt(kl)

    def adapt(self, kl: Tensor) -> None:
        """Given how far the policy has moved on a rollout."""
        self.record("kl", kl)


@dataclass(frozen=True)
class PenaltyConfig(PPOConfig):
    kl_target: Positive = 0.01
    """The KL divergence per rollout that the penalty is adapted to."""
    kl_penalty: NonNegative = 1.0
    """The penalty's weight beta at the start. 0 leaves the importance ratio alone."""
    clip_range: Annealed = 0.2
    """Nothing is clipped: this is only for the logged clip_fraction."""


class PPOPenalty(PPO):
    Config: ClassVar[Any] = PenaltyConfig
    config: PenaltyConfig
    beta: Tensor

    def policy_loss(self, batch: PolicyBatch) -> Tensor:
        """-(r A - beta KL) (eq. 8)."""
        return self.beta * self.kl(batch) - self.ratio(batch) * batch.advantage

    def adapt(self, kl: Tensor) -> None:
        """Halve beta if the policy moved too little, and double it if too much (section 4)."""
        super().adapt(kl)
        self.record("kl_penalty", self.beta)
        # The bounds let beta come back after a long stretch of one-sided steps.
        if kl < self.config.kl_target / 1.5 and self.beta > 1e-4:
            self.beta /= 2
        elif kl > self.config.kl_target * 1.5 and self.beta < 1e4:
            self.beta *= 2

    def build_networks(self) -> None:
        super().build_networks()
        self.register_buffer("beta", torch.tensor(self.config.kl_penalty))
