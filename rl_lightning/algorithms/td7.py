"""TD7: Fujimoto et al. 2023, "For SALE: state-action representation learning for deep
reinforcement learning".

TD3 with four more ideas, each a switch: `embeddings`, `prioritized`, `clip_values` and
`policy_checkpoints`.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, mse_loss
from torch.optim import Optimizer

from rl_lightning.algorithms.actor_critic import Activation
from rl_lightning.algorithms.td3 import TD3, TD3Config
from rl_lightning.data.assessed import AssessedExperience
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import Experience
from rl_lightning.data.prioritized import PrioritizedReplay
from rl_lightning.functional.targets import per_sample
from rl_lightning.networks.embeddings import EmbeddedActor, EmbeddedCritic, Embedding
from rl_lightning.networks.scaling import Snapshot
from rl_lightning.settings.config import Annealed, AnnealedFraction, Count, Fraction, PositiveCount


@dataclass(frozen=True)
class TD7Config(TD3Config):
    embeddings: bool = True
    """Give the actor and the critics learned embeddings of the state and the action."""
    prioritized: bool = True
    """Loss-adjusted prioritised replay, with its Huber loss (Fujimoto et al. 2020)."""
    clip_values: bool = True
    """Clip a bootstrapped value to the range of the targets so far."""
    policy_checkpoints: bool = True
    """Train between episodes, and evaluate the policy that did best in them, not the newest."""
    assessment_episodes: PositiveCount = 20
    """Episodes that a policy is judged by, late in the run. Before then it is one."""
    long_assessment_from: Count = 750_000
    """The update at which that begins."""
    record_share: Fraction = 0.9
    """The record to beat is then lowered to this share."""
    copy_every: PositiveCount = 250
    """Updates between moves of the targets, the fixed embeddings and the clipping range."""
    tau: AnnealedFraction = 1.0
    lr: Annealed = 3e-4
    priority_exponent: Fraction = 0.4
    importance_exponent: AnnealedFraction = 0.0
    critic_activation: Activation = "elu"
    average_critics: bool = True


class TD7(TD3):
    """The actor and the critics hold `fixed_embedding`, so their targets hold the one before it."""

    Config: ClassVar[Any] = TD7Config
    config: TD7Config
    several_devices = False
    target_range: Tensor
    clip_range: Tensor

    def update(self, batch: Batch) -> None:
        if self.config.embeddings:
            self.optimize("embedding", self.embedding_loss(batch))
        super().update(batch)

    def targets_are_due(self) -> bool:
        return False  # `after_update` moves them

    def after_update(self) -> None:
        if self.updates % self.config.copy_every == 0:
            self.update_targets(self.annealed.tau)
            self.clip_range.copy_(self.target_range)
            if isinstance(self.buffer, PrioritizedReplay):
                self.buffer.renew_largest()

    # State-action embeddings

    def embedding_loss(self, batch: Batch) -> Tensor:
        """(g(f(s), a) - f(s'))^2, with no gradient through f(s')."""
        with torch.no_grad():
            next_zs = self.embedding.state(batch.next_obs)
        zsa = self.embedding.state_action(self.embedding.state(batch.obs), batch.action)
        return mse_loss(zsa.float(), next_zs.float())

    def build_actor(self) -> nn.Module:
        if not self.config.embeddings:
            return super().build_actor()
        return EmbeddedActor(self.fixed_embedding, self.encoder(), self.actor_layers)

    def build_critic(self) -> nn.Module:
        if not self.config.embeddings:
            return super().build_critic()
        size = self.action_spec.size
        return EmbeddedCritic(self.fixed_embedding, self.encoder(), size, self.critic_layers)

    def build_embedding(self) -> Embedding:
        sizes = self.config.hidden_sizes
        return Embedding(self.encoder(), self.action_spec.size, sizes, max(sizes, default=256))

    # Loss-adjusted prioritised replay

    def critic_loss(self, batch: Batch) -> Tensor:
        """Huber: priorities already count a large error, so its gradient should not again."""
        if not self.config.prioritized:
            return super().critic_loss(batch)
        error = self.td_error(batch)
        batch.extras["largest_error"] = error.detach().abs().transpose(0, 1).flatten(1).amax(1)
        return per_sample(huber_loss(error, torch.zeros_like(error), reduction="none"))

    def priority(self, batch: Batch, loss: Tensor) -> Tensor:
        """max(|delta|, 1), for the critic that is further off."""
        return batch.extras.get("largest_error", loss).clamp(min=1)

    # Value clipping

    def reduce_target_q(self, q: Tensor) -> Tensor:
        """Wide inputs let a critic make up values for actions that it has not seen."""
        value = super().reduce_target_q(q)
        return value.clamp(*self.clip_range.unbind()) if self.config.clip_values else value

    def td_target(self, batch: Batch) -> Tensor:
        target = super().td_target(batch)
        low, high = self.target_range.unbind()
        self.target_range.copy_(
            torch.stack([target.min().minimum(low), target.max().maximum(high)])
        )
        return target

    # Policy checkpoints: `AssessedExperience` judges the policy

    @property
    def keeps_checkpoints(self) -> bool:
        return self.config.policy_checkpoints and not self.config.offline

    def policy(self, obs: Tensor) -> Tensor:
        return self.best_actor(obs, self.scaler) if self.keeps_checkpoints else self.actor(obs)

    @property
    def behaviour(self) -> Any:
        return self.actor

    def keep_policy(self) -> None:
        self.best_actor.take(self.actor, self.scaler)

    def build_experience(self, collector: Collector) -> Experience:
        plain = super().build_experience(collector)
        if not self.keeps_checkpoints:
            return plain
        return AssessedExperience(collector, self.config, self.buffer, self.keep_policy)

    # Building

    def build_networks(self) -> None:
        if self.config.embeddings:
            self.embedding = self.build_embedding()
            self.fixed_embedding = self.make_target(self.embedding)
        super().build_networks()
        if self.keeps_checkpoints:
            self.best_actor = Snapshot(self.actor, self.scaler)
        self.register_buffer("target_range", torch.tensor([math.inf, -math.inf]))
        self.register_buffer("clip_range", torch.zeros(2))

    def build_optimizers(self) -> dict[str, Optimizer]:
        own = {"embedding": self.adam(self.embedding)} if self.config.embeddings else {}
        return {**super().build_optimizers(), **own}
