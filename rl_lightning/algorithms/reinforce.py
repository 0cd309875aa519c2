"""REINFORCE: Williams 1992. Each refinement is a setting, and each lowers the variance.

grad J = E[ sum_t (G_t - b(s_t)) grad log pi(a_t | s_t) ]
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from rl_lightning.algorithms.on_policy import OnPolicy, OnPolicyConfig
from rl_lightning.common.errors import InputError
from rl_lightning.data.collector import Collector
from rl_lightning.data.rollouts import EpisodeExperience, PolicyBatch, Rollout
from rl_lightning.functional.returns import discounted_sum, explained_variance
from rl_lightning.settings.config import Annealed, Positive, PositiveCount
from rl_lightning.settings.schedule import Schedule

BASELINE_STEP = 0.1
"""How far a constant baseline moves towards each update's mean return."""


@dataclass(frozen=True)
class ReinforceConfig(OnPolicyConfig):
    reward_to_go: bool = True
    """Credit an action with the rewards after it. If false, with its whole episode's return."""
    baseline: Literal["none", "constant", "learned"] = "learned"
    """What is taken from the return: nothing, the mean of earlier returns, or a learned V(s)."""
    discount_steps: bool = False
    """Weight step t's reward-to-go by gamma^t, as the gradient of a discounted return does."""
    episodes_per_update: PositiveCount = 1
    """Whole episodes from each copy of the env."""
    rollout_steps: PositiveCount = 10_000
    """If those episodes take more steps than this, the last is cut short."""
    lr: Annealed = Schedule(2e-3, 0.0)
    max_grad_norm: Positive | None = None
    """Clipping an episode's gradient erases the size of its return, and so biases the method."""

    def __post_init__(self) -> None:
        if self.batch_size is not None or self.gae_lambda != OnPolicyConfig.gae_lambda:
            raise InputError(
                "reinforce learns from whole episodes: it has no batch_size or gae_lambda."
            )


class Reinforce(OnPolicy):
    Config: ClassVar[Any] = ReinforceConfig
    config: ReinforceConfig
    several_devices = False
    mean_return: Tensor

    def advantages(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """G - b, and G. The rollout is one column of whole episodes."""
        config, reward, continues = self.config, rollout.reward, rollout.continues
        if config.baseline == "learned":
            baseline, next_value = self.values(rollout)
            reward = reward + (1 - continues) * rollout.discount * next_value  # at a time limit
        else:
            baseline = self.mean_return.clone()
        returns = discounted_sum(reward, config.gamma * continues)
        step = torch.arange(len(reward), device=reward.device)[:, None]
        first = torch.where(continues.roll(1, 0) == 0, step, 0).cummax(0).values  # of its episode
        if not config.reward_to_go:
            returns = returns.gather(0, first)
        if config.baseline == "constant":  # for the next update: this one's would be biased
            self.mean_return.lerp_(returns.mean(), BASELINE_STEP)
        elif config.baseline == "learned":
            self.record("explained_variance", explained_variance(baseline, returns))
        if config.discount_steps and config.reward_to_go:
            return config.gamma ** (step - first) * (returns - baseline), returns
        return returns - baseline, returns

    def process_rollout(self, rollout: Rollout) -> Rollout:
        """Sum within episodes, and average over them. A mean over steps would favour short ones."""
        steps_per_episode = 1 / (1 - rollout.continues).mean()
        return rollout.replace(weight=rollout.weight * steps_per_episode)

    def update_critic(self, batch: PolicyBatch) -> None:
        if self.config.baseline == "learned":
            super().update_critic(batch)

    def build_networks(self) -> None:
        super().build_networks()
        self.register_buffer("mean_return", torch.zeros(()))

    def build_experience(self, collector: Collector) -> EpisodeExperience:
        return EpisodeExperience(collector, self.config, self)
