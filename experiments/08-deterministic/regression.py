"""The two learners of Silver et al. 2014, section 5.1.

Each takes 2m samples, fits a compatible critic to them by least squares, and steps its actor once.
"""

from dataclasses import replace

import torch
from torch import nn

from rl_lightning import DPG


def regress(features, reward):
    """The w of reward = features @ w + bias. If many fit, the shortest."""
    return torch.linalg.pinv(features - features.mean(0), rtol=1e-6) @ (reward - reward.mean())


class Deterministic(DPG):
    """mu = theta, and Q(a) = (a - theta)^T w + bias, so the gradient is w."""

    def update(self, batch):
        self.optimize("actor", self.actor_loss(batch))

    def actor_loss(self, batch):
        theta = self.policy(batch.obs)
        return -theta @ regress(batch.action - theta.detach(), batch.reward)

    def build_networks(self):
        self.config = replace(self.config, batch_size=2 * self.action_spec.size)
        super().build_networks()


class Stochastic(Deterministic):
    """pi = N(theta, exp(y)^2), and Q(a) = grad log pi(a)^T w + bias."""

    def actor_loss(self, batch):
        z = (batch.action - self.policy(batch.obs)) / self.actor.y.exp()
        log_prob = -(z.square() / 2 + self.actor.y).sum(1)
        with torch.no_grad():  # the two gradients of log pi, but for a factor that w takes up
            score = torch.cat([z, z.square() - 1], 1)
            advantage = (score - score.mean(0)) @ regress(score, batch.reward)
        return -log_prob * advantage

    def act(self, obs, mask=None):
        spread = self.actor.y.exp().numpy(force=True)
        return self.act_greedily(obs) + spread * self.exploration.sample()

    def build_networks(self):
        super().build_networks()
        self.actor.y = nn.Parameter(
            torch.full((self.action_spec.size,), self.now("noise_std")).log()
        )
