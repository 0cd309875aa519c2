"""The action-value actor-critic (Sutton et al. 2000): grad J = E[Q(s, a) grad log pi(a | s)]."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from rl_lightning.algorithms.on_policy import OnPolicy, OnPolicyConfig
from rl_lightning.data.rollouts import Rollout
from rl_lightning.networks.continuous import ActionValue
from rl_lightning.settings.config import Annealed, Fraction, PositiveCount
from rl_lightning.settings.schedule import Schedule


@dataclass(frozen=True)
class QActorCriticConfig(OnPolicyConfig):
    gae_lambda: Fraction = 0.8
    """The critic learns by Sarsa(lambda). 0 is one-step Sarsa."""
    num_envs: PositiveCount = 8
    lr: Annealed = Schedule(3e-4, 0.0)
    critic_lr: Annealed | None = 3e-3
    normalize_advantages: bool = True
    """Standardise each batch's Q values. If false, they weight the gradient as they are."""


class QActorCritic(OnPolicy):
    Config: ClassVar[Any] = QActorCriticConfig
    config: QActorCriticConfig

    def advantages(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Q(s, a) itself weights the gradient. Its target is Sarsa's."""
        error, target = super().advantages(rollout)
        return target - error, target

    def values(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Q(s, a) and Q(s', a'). Where the rollout has no a', one is drawn from the policy."""
        steps = rollout.map(lambda tensor: tensor.flatten(0, 1))
        output = steps.mask_next(self.actor(steps.next_obs)).numpy(force=True)
        drawn = torch.from_numpy(self.distribution.draw(output, self.exploration.rng))
        q = self.value(steps.obs, steps.action).view_as(rollout.reward)
        next_q = self.value(steps.next_obs, drawn.to(self.device)).view_as(q)
        next_q[:-1] = torch.where(rollout.continues[:-1] > 0, q[1:], next_q[:-1])
        return q, next_q

    def value(self, obs: Tensor, action: Tensor | None = None) -> Tensor:
        assert action is not None
        if not action.is_floating_point():
            columns = action.reshape(len(obs), -1).unbind(1)
            pairs = zip(columns, self.action_spec.choices or (self.action_spec.size,), strict=True)
            action = torch.cat([nn.functional.one_hot(a, n) for a, n in pairs], dim=1).float()
        return self.critic(obs, action)

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self.infer(self.value, obs, action) * self.reward_scaler.scale

    def build_critic(self) -> nn.Module:
        """(obs, action) -> Q (B,). A discrete action comes one-hot."""
        size = sum(self.action_spec.choices) or self.action_spec.size
        return ActionValue(self.encoder(), size, self.config.hidden_sizes)
