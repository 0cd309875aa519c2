"""A behaviour-cloning term, which keeps the actor near the actions in replay.

python -m rl_lightning.fit --algo cloning_td3:CloningTD3 --cloning "{start: 1, end: 0}"
"""

from dataclasses import dataclass

from rl_lightning import TD3, Schedule


@dataclass(frozen=True)
class CloningConfig(TD3.Config):
    cloning: float | Schedule = 0.4
    """The weight of the squared distance to the stored action."""


class CloningTD3(TD3):
    Config = CloningConfig

    def actor_loss(self, batch):
        distance = (self.actor(batch.obs) - batch.action).square().mean(-1)  # (B,)
        self.record("cloning_distance", distance)
        return super().actor_loss(batch) + self.annealed.cloning * distance
