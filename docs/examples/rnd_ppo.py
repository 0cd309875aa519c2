"""Random network distillation (Burda et al. 2019): a bonus for states that are still new.

python -m rl_lightning.fit --algo rnd_ppo:RNDPPO --env Acrobot-v1
"""

from dataclasses import dataclass

from torch import nn

from rl_lightning import PPO, Schedule


@dataclass(frozen=True)
class RNDConfig(PPO.Config):
    curiosity: float | Schedule = 0.01
    """The weight of the bonus, which has unit spread in each rollout."""


class RNDPPO(PPO):
    Config = RNDConfig

    def build_networks(self):
        super().build_networks()
        self.fixed, self.predictor = (
            nn.Sequential(nn.Linear(self.obs_spec.shape[0], 64), nn.ReLU(), nn.Linear(64, 32))
            for _ in range(2)
        )
        self.fixed.requires_grad_(False)

    def build_optimizers(self):
        return {**super().build_optimizers(), "predictor": self.adam(self.predictor)}

    def novelty(self, obs):
        return (self.predictor(obs) - self.fixed(obs)).float().square().mean(-1)

    def process_rollout(self, rollout):  # its tensors are (T, envs, ...)
        novelty = self.novelty(rollout.next_obs).detach()
        bonus = self.annealed.curiosity * novelty / (novelty.std(correction=0) + 1e-8)
        self.record("novelty", novelty)
        return rollout.replace(reward=rollout.reward + bonus)

    def update(self, batch):
        super().update(batch)
        self.optimize("predictor", self.novelty(batch.next_obs))
