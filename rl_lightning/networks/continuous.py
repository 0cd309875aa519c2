"""Actors and critics for continuous actions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rl_lightning.networks.encoders import Encoder
from rl_lightning.networks.layers import Head, Norm, mlp
from rl_lightning.networks.policies import OutputSpread


class DeterministicActor(nn.Sequential):
    """obs -> action (B, A) in [-1, 1]."""

    def __init__(
        self,
        encoder: Encoder,
        action_size: int,
        hidden_sizes: Sequence[int],
        norm: Norm | None = None,
        final_init: float | None = None,
    ) -> None:
        super().__init__()
        sizes = [encoder.size, *hidden_sizes]
        self.body = encoder.then(mlp(sizes, norm), norm)
        self.head = Head(sizes[-1], action_size, final_init)
        self.output: nn.Module = nn.Tanh()


class GaussianActor(DeterministicActor):
    """obs -> (B, 2A): means, followed by log standard deviations."""

    def __init__(self, encoder: Encoder, action_size: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(encoder, 2 * action_size, *args, **kwargs)
        self.output = OutputSpread()


class ActionValue(nn.Module):
    """obs, action (B, A) -> Q (B,). The action joins at hidden layer `action_layer`."""

    def __init__(
        self,
        encoder: Encoder,
        action_size: int,
        hidden_sizes: Sequence[int],
        action_layer: int = 1,
        norm: Norm | None = None,
        norm_after_action: Norm | None = None,
        final_init: float | None = None,
        **layers: Any,
    ) -> None:
        """`layers` go to `mlp`."""
        super().__init__()
        before = [encoder.size, *hidden_sizes[: action_layer - 1]]
        after = [before[-1] + action_size, *hidden_sizes[action_layer - 1 :]]
        on_input = None if norm is nn.LayerNorm else norm  # it would erase the state's own size
        self.before_action = encoder.then(mlp(before, norm, **layers), on_input)
        self.after_action = mlp(after, norm_after_action, **layers)
        self.head = Head(after[-1], 1, final_init)

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        joined = torch.cat([self.before_action(obs), action], dim=-1)
        return self.head(self.after_action(joined)).squeeze(-1)


class QuadraticActionValue(nn.Module):
    """Q(s, a) = V(s) - |L(s)^T (a - mu(s))|^2 / 2, whose maximum is V(s), at mu(s)."""

    def __init__(
        self, encoder: Encoder, action_size: int, hidden_sizes: Sequence[int], diagonal: bool
    ) -> None:
        super().__init__()
        self.diagonal = diagonal
        sizes = [encoder.size, *hidden_sizes]
        self.body = encoder.then(mlp(sizes))
        self.value_head = Head(sizes[-1], 1)
        self.action_head = Head(sizes[-1], action_size, 3e-3)
        self.factor_head = Head(sizes[-1], action_size**2, 3e-3)

    def value(self, obs: Tensor) -> Tensor:
        return self.value_head(self.body(obs)).squeeze(-1)

    def best_action(self, obs: Tensor) -> Tensor:
        return self.action_head(self.body(obs)).tanh()

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        features, size = self.body(obs), action.shape[-1]
        entries = self.factor_head(features).unflatten(-1, (size, size))
        factor = entries.diagonal(dim1=-2, dim2=-1).exp().diag_embed()
        if not self.diagonal:
            factor = factor + entries.tril(-1)
        offset = action - self.action_head(features).tanh()
        return self.value_head(features).squeeze(-1) + quadratic_advantage(factor, offset)


def quadratic_advantage(factor: Tensor, offset: Tensor) -> Tensor:
    """-(1/2) d^T L L^T d, for L (B, A, A) and d (B, A) (Gu et al. 2016, section 4)."""
    return -0.5 * (offset.unsqueeze(-1) * factor).sum(-2).square().sum(-1)
