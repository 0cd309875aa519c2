"""The off-policy actor-critic: critics regress on a TD target, and the actor climbs them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.off_policy import OffPolicy, OffPolicyConfig
from rl_lightning.data.batch import Batch
from rl_lightning.errors import InputError
from rl_lightning.functional.targets import bootstrap, squared_error
from rl_lightning.networks.continuous import ActionValue
from rl_lightning.networks.layers import Ensemble, Norm, running_statistics
from rl_lightning.settings.config import Annealed, NonNegative, Positive, PositiveCount


@dataclass(frozen=True)
class ActorCriticConfig(OffPolicyConfig):
    critic_lr: Annealed | None = None
    """The critics' learning rate. Default: lr."""
    weight_decay: NonNegative = 0.0
    """L2 penalty on the actor."""
    critic_weight_decay: NonNegative = 0.0
    """L2 penalty on the critics."""
    n_critics: PositiveCount = 1
    """Critics that learn side by side. The target takes the lowest of their values."""
    action_layer: Literal[1, 2] = 1
    """The hidden layer of a critic at which the action joins."""
    batch_norm: bool = False
    """Batch norm on the observation, and between each linear layer and its activation."""
    batch_norm_after_action: bool = True
    """If false, a critic has batch norm only before the action joins, as in the DDPG paper."""
    final_init: Positive | None = None
    """Draw the last layers from U(-x, x). Default: torch's own initialisation."""

    def __post_init__(self) -> None:
        if self.batch_norm and self.batch_size < 2:
            raise InputError("batch_norm needs a batch_size of at least 2.")
        if self.action_layer == 2 and len(self.hidden_sizes) < 2:
            raise InputError("action_layer 2 needs at least two hidden_sizes.")

    @property
    def norm(self) -> Norm | None:
        return nn.BatchNorm1d if self.batch_norm else None


class ActorCritic(OffPolicy):
    Config: ClassVar[Any] = ActorCriticConfig
    config: ActorCriticConfig
    default_env = "Pendulum-v1"
    action_kinds = ("continuous",)
    questions = ("actor_is_due",)

    def update(self, batch: Batch) -> None:
        self.optimize("critic", self.mean_loss(batch, self.critic_loss(batch), prioritize=True))
        if self.actor_is_due():
            # Batch statistics would hide from the critic any shift that all actions share.
            with running_statistics(self.critic):
                self.optimize("actor", self.mean_loss(batch, self.actor_loss(batch)))
            self.update_targets(self.annealed.tau)

    def critic_loss(self, batch: Batch) -> Tensor:
        """(Q(s, a) - y)^2, summed over the critics: (B,)."""
        with torch.no_grad():
            target = self.td_target(batch)
        q = self.critic(batch.obs, batch.action)  # (critics, B)
        self.record("q", q)
        return squared_error(q, target)

    def td_target(self, batch: Batch) -> Tensor:
        """y = r + discount * Q'(s', a')."""
        q = self.target_critic(batch.next_obs, self.next_action(batch))
        return bootstrap(batch.reward, batch.discount, self.reduce_target_q(q))

    def reduce_target_q(self, q: Tensor) -> Tensor:
        """(critics, B, ...) -> (B, ...)."""
        return q.amin(0)

    def next_action(self, batch: Batch) -> Tensor:
        """a', the action that the target bootstraps from: (B, A)."""
        raise NotImplementedError

    def actor_loss(self, batch: Batch) -> Tensor:
        """One value per sample: (B,)."""
        raise NotImplementedError

    def actor_is_due(self) -> bool:
        """Whether the coming update also moves the actor and the targets."""
        return True

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        """The first critic's."""
        return self.infer(self.critic[0], obs, action).reshape(len(obs), -1).mean(1)

    def build_networks(self) -> None:
        self.actor = self.build_actor()
        self.critic = Ensemble(self.build_critic() for _ in range(self.config.n_critics))
        self.target_critic = self.target_for(self.critic)

    def build_actor(self) -> nn.Module:
        raise NotImplementedError

    def build_critic(self) -> nn.Module:
        """One critic: (obs, action) -> (B, ...)."""
        config = self.config
        return ActionValue(
            self.encoder(),
            self.action_spec.size,
            config.hidden_sizes,
            action_layer=config.action_layer,
            norm=config.norm,
            norm_after_action=config.norm if config.batch_norm_after_action else None,
            final_init=config.final_init,
        )

    def build_optimizers(self) -> dict[str, Optimizer]:
        config = self.config
        return {
            "actor": self.adam(self.actor, "lr", weight_decay=config.weight_decay),
            "critic": self.adam(self.critic, "critic_lr", weight_decay=config.critic_weight_decay),
        }
