"""State-action learned embeddings, SALE (Fujimoto et al. 2023)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from rl_lightning.networks.encoders import Encoder
from rl_lightning.networks.layers import mlp


def average_l1_norm(x: Tensor) -> Tensor:
    """x / mean |x|: an embedding can then neither grow nor collapse to zero."""
    return x / x.abs().mean(-1, keepdim=True).clamp(min=1e-8)


def _layers(*sizes: int) -> nn.Sequential:
    return mlp(sizes[:-1], activation=nn.ELU).append(nn.Linear(sizes[-2], sizes[-1]))


class Embedding(nn.Module):
    """zs = f(s), and zsa = g(zs, a), which learns to predict the next state's zs."""

    def __init__(self, encoder: Encoder, action_size: int, sizes: Sequence[int], size: int) -> None:
        super().__init__()
        self.size = size
        self.f = encoder.then(_layers(encoder.size, *sizes, size))
        self.g = _layers(size + action_size, *sizes, size)

    def state(self, obs: Tensor) -> Tensor:
        return average_l1_norm(self.f(obs))

    def state_action(self, zs: Tensor, action: Tensor) -> Tensor:
        return self.g(torch.cat([zs, action], -1))


class EmbeddedActor(nn.Module):
    """An ordinary actor, from `build`, that sees [norm(linear(s)), zs]."""

    def __init__(
        self, embedding: Embedding, encoder: Encoder, build: Callable[[Encoder], nn.Module]
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.own = encoder.then(nn.Sequential(nn.Linear(encoder.size, embedding.size)))
        self.layers = build(Encoder(None, 2 * embedding.size))

    def forward(self, obs: Tensor) -> Tensor:
        own = average_l1_norm(self.own(obs))
        return self.layers(torch.cat([own, self.embedding.state(obs)], -1))


class EmbeddedCritic(nn.Module):
    """An ordinary critic that sees [norm(linear(s, a)), zs], and zsa in place of the action."""

    def __init__(
        self,
        embedding: Embedding,
        encoder: Encoder,
        action_size: int,
        build: Callable[[Encoder, int], nn.Module],
    ) -> None:
        super().__init__()
        self.embedding, self.encoder = embedding, encoder.then(nn.Sequential())
        self.own = nn.Linear(encoder.size + action_size, embedding.size)
        self.layers = build(Encoder(None, 2 * embedding.size), embedding.size)

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        own = average_l1_norm(self.own(torch.cat([self.encoder(obs), action], -1)))
        zs = self.embedding.state(obs)
        return self.layers(torch.cat([own, zs], -1), self.embedding.state_action(zs, action))
