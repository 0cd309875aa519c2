"""Periodic resets: the networks start afresh, and relearn from the replay buffer.

python -m rl_lightning.fit --algo resetting_td3:ResettingTD3 --reset_every 8000
"""

from dataclasses import dataclass

from rl_lightning import TD3


@dataclass(frozen=True)
class ResettingConfig(TD3.Config):
    reset_every: int = 200_000
    """Updates between resets."""


class ResettingTD3(TD3):
    Config = ResettingConfig

    def after_update(self):
        if self.updates % self.config.reset_every == 0:
            self.reset_network(self.actor)
            self.reset_network(self.critic)
