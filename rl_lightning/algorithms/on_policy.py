"""The base of the policy-gradient methods: a stochastic actor, and a critic of its returns."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.returns import RewardScaler
from rl_lightning.data.rollouts import PolicyBatch, Rollout, RolloutExperience
from rl_lightning.envs.player import Step
from rl_lightning.functional.distributions import distribution_for
from rl_lightning.functional.returns import explained_variance, generalized_advantage, standardize
from rl_lightning.functional.targets import masked, weighted_mean
from rl_lightning.networks.policies import FreeSpread, OutputSpread, tanh_network
from rl_lightning.settings.config import (
    Annealed,
    Count,
    Fraction,
    NetworkConfig,
    Positive,
    PositiveCount,
    Sizes,
)


@dataclass(frozen=True)
class OnPolicyConfig(NetworkConfig):
    rollout_steps: PositiveCount = 16
    """Steps of each copy of the env between rounds of updates."""
    update_epochs: PositiveCount = 1
    """Passes over each rollout."""
    batch_size: PositiveCount | None = None
    """Steps per update. None takes the whole rollout."""
    gae_lambda: Fraction = 0.95
    """From one-step advantages (0) to n-step ones that reach the end of the rollout (1)."""
    entropy_coef: Annealed = 0.0
    """The weight of the bonus for the policy's entropy."""
    normalize_advantages: bool = False
    """Give each batch's advantages zero mean and unit spread."""
    normalize_reward: bool = True
    """Learn from rewards divided by the running spread of the discounted return."""
    spread: Literal["parameter", "network"] = "parameter"
    """Where a Gaussian policy's standard deviation comes from."""
    log_std_init: float = 0.0
    """Its logarithm at the start, where bounded actions span [-1, 1]."""
    critic_lr: Annealed | None = None
    """The critic's learning rate. Default: lr."""
    hidden_sizes: Sizes = (64, 64)
    max_grad_norm: Positive | None = 0.5
    steps: PositiveCount = 300_000
    eval_every: Count = 25_000
    log_every: PositiveCount = 5_000


class OnPolicy(NeuralAlgorithm):
    """`self.actor(obs)` gives the output that `self.distribution` reads."""

    Config: ClassVar[Any] = OnPolicyConfig
    config: OnPolicyConfig
    experience: RolloutExperience
    default_env = "CartPole-v1"
    action_kinds = ("discrete", "continuous", "unbounded", "multi-discrete")
    several_devices = True

    def update(self, batch: PolicyBatch) -> None:
        self.optimize("actor", self.actor_objective(batch))
        self.update_critic(batch)

    def actor_objective(self, batch: PolicyBatch) -> Tensor:
        """The mean `policy_loss`, less the entropy bonus."""
        if self.config.normalize_advantages:
            batch = batch.replace(advantage=standardize(batch.advantage, batch.weight > 0))
        entropy = self.distribution.entropy(self.output(batch))
        self.record("entropy", entropy)
        bonus = self.annealed.entropy_coef * weighted_mean(entropy, batch.weight)
        return weighted_mean(self.policy_loss(batch), batch.weight) - bonus

    def update_critic(self, batch: PolicyBatch) -> None:
        self.optimize("critic", weighted_mean(self.value_loss(batch), batch.weight))

    def policy_loss(self, batch: PolicyBatch) -> Tensor:
        """-A log pi(a | s), whose gradient is the policy gradient: (B,)."""
        return -batch.advantage * self.log_prob(batch)

    def value_loss(self, batch: PolicyBatch) -> Tensor:
        """(V(s) - target)^2: (B,)."""
        return (self.value(batch.obs, batch.action) - batch.value_target).square()

    def log_prob(self, batch: PolicyBatch) -> Tensor:
        return self.distribution.log_prob(self.output(batch), batch.action)

    def output(self, batch: Batch) -> Tensor:
        """The actor's, without the actions that a mask forbids."""
        return batch.mask(self.actor(batch.obs))

    def value(self, obs: Tensor, action: Tensor | None = None) -> Tensor:
        """(B,). Only a critic of actions needs the action."""
        return self.critic(obs).reshape(len(obs))

    # Once per rollout, in plain Python

    def process_rollout(self, rollout: Rollout) -> Rollout:
        """A place to change the rewards, or add extras, before the advantages are worked out."""
        return rollout

    def advantages(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """The advantages and the critic's targets: (T, envs) each."""
        value, next_value = self.values(rollout)
        advantage = generalized_advantage(
            rollout.reward,
            rollout.discount,
            rollout.continues,
            value,
            next_value,
            self.config.gae_lambda,
        )
        self.record("explained_variance", explained_variance(value, value + advantage))
        return advantage, value + advantage

    def values(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """V(s) and V(s'): (T, envs) each."""
        value = self.value(rollout.obs.flatten(0, 1)).view_as(rollout.reward)
        next_value, unknown = value.roll(-1, 0), rollout.continues == 0
        unknown[-1] = True
        next_value[unknown] = self.value(rollout.next_obs[unknown])
        return value, next_value

    def before_epochs(self, batch: PolicyBatch) -> None:
        """Called with the whole rollout, before its first update."""

    def after_epochs(self, batch: PolicyBatch) -> None:
        """Called with the whole rollout, after its last update."""

    def prepare(self, rollout: Rollout) -> PolicyBatch:
        """Neither the actor nor the scaler has changed since the rollout began, so its outputs
        can be worked out here in one pass, and not at every step."""
        self.follow_schedules()
        rollout = self._on_device(rollout).map_obs(self.scaler)
        rollout = self.process_rollout(rollout.replace(reward=self.reward_scaler(rollout.reward)))
        with torch.no_grad():
            advantage, value_target = self.advantages(rollout)
            steps = rollout.map(lambda tensor: tensor.detach().flatten(0, 1))
            fields, output = vars(steps), self.output(steps)
            return PolicyBatch(
                **{name: tensor for name, tensor in fields.items() if name != "continues"},
                advantage=advantage.flatten(),
                value_target=value_target.flatten(),
                old_output=output,
                old_log_prob=self.distribution.log_prob(output, fields["action"]),
            )

    def scale(self, batch: PolicyBatch) -> PolicyBatch:
        return batch  # `prepare` has done it

    # Acting

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The rollout keeps the action as it was drawn. Only the env gets it clipped."""
        if self.experience.is_empty():
            self.scaler.refresh()
        self.scaler.observe(obs)
        return self.distribution.draw(
            masked(self.infer(self.actor, obs), mask), self.exploration.rng
        )

    def policy(self, obs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.distribution.mode(masked(self.actor(obs), mask))

    def after_step(self, steps: list[Step]) -> None:
        self.reward_scaler.observe(steps)

    # Building

    def build_networks(self) -> None:
        config = self.config
        self.distribution = distribution_for(self.action_spec)
        self.reward_scaler = RewardScaler(config.num_envs, config.gamma, config.normalize_reward)
        self.actor = self.build_actor()
        self.critic = self.build_critic()

    def build_actor(self) -> nn.Module:
        """obs -> logits, or means followed by log standard deviations."""
        config, spec = self.config, self.action_spec
        outputs = sum(spec.choices) or spec.size
        spread: nn.Module | None = None
        if spec.kind in ("continuous", "unbounded"):
            spread = FreeSpread(outputs, config.log_std_init)
            if config.spread == "network":
                outputs, spread = 2 * outputs, OutputSpread(config.log_std_init)
        actor = tanh_network(self.encoder(), config.hidden_sizes, outputs, gain=0.01)
        return actor if spread is None else actor.append(spread)

    def build_critic(self) -> nn.Module:
        """obs -> V, as (B,) or (B, 1)."""
        return tanh_network(self.encoder(), self.config.hidden_sizes, 1, gain=1.0)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {
            "actor": self.adam(self.actor, "lr", eps=1e-5),
            "critic": self.adam(self.critic, "critic_lr", eps=1e-5),
        }

    def build_experience(self, collector: Collector) -> RolloutExperience:
        return RolloutExperience(collector, self.config, self)
