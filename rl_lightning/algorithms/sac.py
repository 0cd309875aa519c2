"""SAC: Haarnoja et al. 2018, "Soft actor-critic algorithms and applications".

The actor-critic of TD3, with a stochastic actor that is paid for its entropy.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.actor_critic import ActorCritic, ActorCriticConfig
from rl_lightning.data.batch import Batch
from rl_lightning.functional.distributions import Gaussian, squash
from rl_lightning.functional.targets import bootstrap
from rl_lightning.networks.continuous import GaussianActor
from rl_lightning.networks.encoders import Encoder
from rl_lightning.settings.config import Positive, PositiveCount


@dataclass(frozen=True)
class SACConfig(ActorCriticConfig):
    n_critics: PositiveCount = 2
    temperature: Positive = 1.0
    """alpha, the reward for a nat of entropy. If it is learned, its value at the start."""
    learn_temperature: bool = True
    """Adapt alpha so that the entropy stays at its target."""
    target_entropy: float | None = None
    """For actions in [-1, 1]. Default: minus the number of their dimensions."""
    policy_delay: PositiveCount = 1
    """Critic updates per update of the actor and alpha. The targets move at every one."""


class SAC(ActorCritic):
    Config: ClassVar[Any] = SACConfig
    config: SACConfig

    def sample(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """An action that gradients pass through, and its log-probability."""
        output = self.actor(obs)
        return squash(output, torch.randn_like(output.chunk(2, -1)[0]))

    def next_action(self, batch: Batch) -> Tensor:
        """a' ~ pi(s'). There is no target actor."""
        action, batch.extras["next_log_prob"] = self.sample(batch.next_obs)
        return action

    def td_target(self, batch: Batch) -> Tensor:
        """y = r + discount * (Q'(s', a') - alpha log pi(a' | s')) (eq. 3 and 5)."""
        target = super().td_target(batch)
        bonus = -self.temperature() * batch.discount * batch.extras["next_log_prob"]
        return bootstrap(bonus, torch.ones_like(bonus), target)

    def actor_loss(self, batch: Batch) -> Tensor:
        """alpha log pi(a | s) - Q(s, a), for a ~ pi(s) (eq. 7)."""
        action, log_prob = self.sample(batch.obs)
        batch.extras["log_prob"] = log_prob.detach()
        return self.temperature() * log_prob - self.reduce_actor_q(self.critic(batch.obs, action))

    def reduce_actor_q(self, q: Tensor) -> Tensor:
        """(critics, B, ...) -> (B,): as for the target, or else their mean."""
        value = q.mean(0) if self.config.average_critics else self.reduce_target_q(q)
        return value.reshape(len(value), -1).mean(1)

    def update(self, batch: Batch) -> None:
        """Then alpha rises if the entropy is below its target, and falls if above (eq. 18)."""
        super().update(batch)
        entropy = -batch.extras.get("log_prob", batch.extras["next_log_prob"]).mean()
        self.record("entropy", entropy)
        self.record("temperature", self.temperature())
        if self.config.learn_temperature and self.actor_is_due():
            self.optimize("temperature", self.log_temperature * (entropy - self.target_entropy))

    def actor_is_due(self) -> bool:
        return (self.updates + 1) % self.config.policy_delay == 0

    def targets_are_due(self) -> bool:
        return True

    def temperature(self) -> Tensor:
        return self.log_temperature.detach().exp()

    def policy(self, obs: Tensor) -> Tensor:
        return Gaussian().mode(self.actor(obs)).tanh()

    def explore(self, obs: np.ndarray) -> np.ndarray:
        return np.tanh(Gaussian().draw(self.infer(self.actor, obs), self.exploration.rng))

    def build_networks(self) -> None:
        super().build_networks()
        given = self.config.target_entropy
        self.target_entropy = -self.action_spec.size if given is None else given
        self.log_temperature = nn.Parameter(torch.tensor(math.log(self.config.temperature)))

    def actor_layers(self, encoder: Encoder) -> nn.Module:
        """obs -> means, followed by log standard deviations, before the tanh."""
        config = self.config
        size = self.action_spec.size
        return GaussianActor(encoder, size, config.hidden_sizes, config.norm, config.final_init)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {**super().build_optimizers(), "temperature": self.adam([self.log_temperature])}
