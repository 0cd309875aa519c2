"""A target between the lowest and the highest critic.

python -m rl_lightning.fit --algo cautious_td3:CautiousTD3 --pessimism 0.6
"""

from dataclasses import dataclass

import torch

from rl_lightning import TD3


@dataclass(frozen=True)
class CautiousConfig(TD3.Config):
    pessimism: float = 0.75
    """1 takes the lowest critic, as TD3 does, and 0 the highest."""


class CautiousTD3(TD3):
    Config = CautiousConfig

    def reduce_target_q(self, q):  # q: (critics, batch, ...)
        self.record("critic_gap", q.amax(0) - q.amin(0))
        return torch.lerp(q.amax(0), q.amin(0), self.config.pessimism)
