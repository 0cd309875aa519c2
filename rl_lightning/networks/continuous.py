"""Actors and critics for continuous actions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rl_lightning.networks.layers import Head, Norm, mlp


class DeterministicActor(nn.Module):
    """obs (B, O) -> action (B, A) in [-1, 1]."""

    def __init__(
        self,
        obs_size: int,
        action_size: int,
        hidden_sizes: Sequence[int],
        norm: Norm | None = None,
        final_init: float | None = None,
    ) -> None:
        super().__init__()
        sizes = [obs_size, *hidden_sizes]
        self.body = mlp(sizes, norm)
        if norm is not None:
            self.body.insert(0, norm(obs_size))
        self.head = Head(sizes[-1], action_size, final_init)

    def forward(self, obs: Tensor) -> Tensor:
        return self.head(self.body(obs)).tanh()


class ActionValue(nn.Module):
    """obs (B, O), action (B, A) -> Q (B,). The action joins at hidden layer `action_layer`."""

    def __init__(
        self,
        obs_size: int,
        action_size: int,
        hidden_sizes: Sequence[int],
        action_layer: int = 1,
        norm: Norm | None = None,
        norm_after_action: Norm | None = None,
        final_init: float | None = None,
    ) -> None:
        super().__init__()
        before = [obs_size, *hidden_sizes[: action_layer - 1]]
        after = [before[-1] + action_size, *hidden_sizes[action_layer - 1 :]]
        self.before_action = mlp(before, norm)
        if norm is not None:
            self.before_action.insert(0, norm(obs_size))
        self.after_action = mlp(after, norm_after_action)
        self.head = Head(after[-1], 1, final_init)

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        joined = torch.cat([self.before_action(obs), action], dim=-1)
        return self.head(self.after_action(joined)).squeeze(-1)
