"""The off-policy actor-critic: critics regress on a TD target, and the actor climbs them."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from annotated_types import Interval
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.off_policy import OffPolicy, OffPolicyConfig
from rl_lightning.common.errors import InputError
from rl_lightning.data.batch import Batch
from rl_lightning.functional.targets import bootstrap, difference, per_sample
from rl_lightning.networks.continuous import ActionValue
from rl_lightning.networks.encoders import Encoder
from rl_lightning.networks.layers import Ensemble, Norm, running_statistics
from rl_lightning.settings.config import Annealed, NonNegative, Positive, PositiveCount, Sizes

Activation = Literal["relu", "elu"]
BelowOne = Annotated[float, Interval(ge=0, lt=1)]


@dataclass(frozen=True)
class ActorCriticConfig(OffPolicyConfig):
    critic_lr: Annealed | None = None
    """The critics' learning rate. Default: lr."""
    weight_decay: NonNegative = 0.0
    """L2 penalty on the actor."""
    critic_weight_decay: NonNegative = 0.0
    """L2 penalty on the critics."""
    adam_beta1: BelowOne = 0.9
    """Adam's momentum, for the actor and the critics."""
    n_critics: PositiveCount = 1
    """Critics that learn side by side. The target takes the lowest of their values."""
    sampled_critics: PositiveCount | None = None
    """The target looks at only this many of them, drawn for each update. Default: all."""
    average_critics: bool = False
    """The actor climbs the mean of the critics."""
    critic_hidden_sizes: Sizes | None = None
    """Widths of a critic's hidden layers. Default: hidden_sizes."""
    critic_activation: Activation = "relu"
    """After each of those layers."""
    layer_norm: bool = False
    """Layer norm in the critics, between each linear layer and its activation."""
    dropout: BelowOne = 0.0
    """The share of units dropped after each of a critic's hidden linear layers."""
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
        if self.action_layer == 2 and len(self.critic_sizes) < 2:
            raise InputError("action_layer 2 needs at least two hidden_sizes.")
        if self.batch_norm and self.layer_norm:
            raise InputError("Choose batch_norm or layer_norm, not both.")
        if (self.sampled_critics or 0) > self.n_critics:
            raise InputError(f"sampled_critics cannot exceed n_critics, {self.n_critics}.")

    @property
    def critic_sizes(self) -> Sizes:
        return self.hidden_sizes if self.critic_hidden_sizes is None else self.critic_hidden_sizes

    @property
    def norm(self) -> Norm | None:
        return nn.BatchNorm1d if self.batch_norm else None


class ActorCritic(OffPolicy):
    Config: ClassVar[Any] = ActorCriticConfig
    config: ActorCriticConfig
    default_env = "Pendulum-v1"
    action_kinds = ("continuous",)
    questions = ("actor_is_due", "targets_are_due")

    def update(self, batch: Batch) -> None:
        self.optimize("critic", self.mean_loss(batch, self.critic_loss(batch), prioritize=True))
        if self.actor_is_due():
            # Batch statistics would hide from the critic any shift that all actions share.
            with running_statistics(self.critic):
                self.optimize("actor", self.mean_loss(batch, self.actor_loss(batch)))
        if self.targets_are_due():
            self.update_targets(self.annealed.tau)

    def critic_loss(self, batch: Batch) -> Tensor:
        """(Q(s, a) - y)^2, summed over the critics: (B,)."""
        return per_sample(self.td_error(batch).square())

    def td_error(self, batch: Batch) -> Tensor:
        """Q(s, a) - y: (critics, B, ...)."""
        q = self.current_q(batch)
        self.record("q", q)
        with torch.no_grad():
            target = self.td_target(batch)
        return difference(q, target)

    def td_target(self, batch: Batch) -> Tensor:
        """y = r + discount * Q'(s', a')."""
        q = self.next_q(batch)
        if self.config.sampled_critics:
            q = q[torch.rand(len(q), device=q.device).argsort()[: self.config.sampled_critics]]
        return bootstrap(batch.reward, batch.discount, self.reduce_target_q(q))

    def current_q(self, batch: Batch) -> Tensor:
        """Q(s, a): (critics, B, ...)."""
        return self.critic(batch.obs, batch.action)

    def next_q(self, batch: Batch) -> Tensor:
        """Q'(s', a'): (critics, B, ...)."""
        return self.target_critic(batch.next_obs, self.next_action(batch))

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
        """Whether the coming update also moves the actor."""
        return True

    def targets_are_due(self) -> bool:
        return self.actor_is_due()

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        """The first critic's."""
        return self.infer(self.critic[0], obs, action).reshape(len(obs), -1).mean(1)

    def build_networks(self) -> None:
        self.actor = self.build_actor()
        self.critic = Ensemble(self.build_critic() for _ in range(self.config.n_critics))
        self.target_critic = self.target_for(self.critic)

    def build_actor(self) -> nn.Module:
        return self.actor_layers(self.encoder())

    def build_critic(self) -> nn.Module:
        """One critic: (obs, action) -> (B, ...)."""
        return self.critic_layers(self.encoder(), self.action_spec.size)

    def actor_layers(self, encoder: Encoder) -> nn.Module:
        raise NotImplementedError

    def critic_layers(self, encoder: Encoder, action_size: int) -> nn.Module:
        config = self.config
        norm = nn.LayerNorm if config.layer_norm else config.norm
        return ActionValue(
            encoder,
            action_size,
            config.critic_sizes,
            action_layer=config.action_layer,
            norm=norm,
            norm_after_action=norm if config.layer_norm or config.batch_norm_after_action else None,
            final_init=config.final_init,
            activation={"relu": nn.ReLU, "elu": nn.ELU}[config.critic_activation],
            dropout=config.dropout,
        )

    def build_optimizers(self) -> dict[str, Optimizer]:
        config = self.config
        adam = functools.partial(self.adam, betas=(config.adam_beta1, 0.999))
        return {
            "actor": adam(self.actor, "lr", weight_decay=config.weight_decay),
            "critic": adam(self.critic, "critic_lr", weight_decay=config.critic_weight_decay),
        }
