"""Networks with an output for each discrete action, and tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from rl_lightning.networks.encoders import Encoder
from rl_lightning.networks.layers import Head, mlp
from rl_lightning.networks.noisy import NoisyHead, NoisyLinear


class Stream(nn.Sequential):
    """Hidden layers and a head: (B, sizes[0]) -> (B, *shape). `sigma` makes the layers noisy."""

    def __init__(self, sizes: Sequence[int], shape: tuple[int, ...], sigma: float | None) -> None:
        head = Head if sigma is None else partial(NoisyHead, sigma=sigma)
        super().__init__(*_hidden(sizes, sigma), head(sizes[-1], int(np.prod(shape))))
        self.shape = shape

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).reshape(-1, *self.shape)


def _hidden(sizes: Sequence[int], sigma: float | None) -> nn.Sequential:
    return mlp(sizes, linear=nn.Linear if sigma is None else partial(NoisyLinear, sigma=sigma))


def value_network(
    encoder: Encoder,
    hidden_sizes: Sequence[int],
    shape: tuple[int, ...],
    sigma: float | None = None,
) -> nn.Module:
    """obs -> (B, *shape), where the shape is () for V, (actions,) or (actions, atoms)."""
    stream = Stream([encoder.size, *hidden_sizes], shape, sigma)
    return stream if encoder.module is None else nn.Sequential(encoder.module, stream)


class DuelingNetwork(nn.Module):
    """Q = V + A - mean_a A (Wang et al. 2016, eq. 9). Each stream has its own last hidden layer."""

    def __init__(
        self,
        encoder: Encoder,
        hidden_sizes: Sequence[int],
        shape: tuple[int, ...],
        sigma: float | None = None,
    ) -> None:
        super().__init__()
        shared = [encoder.size, *hidden_sizes[:-1]]
        own = [shared[-1], *hidden_sizes[-1:]]
        self.trunk = encoder.then(_hidden(shared, sigma))
        self.value = Stream(own, (1, *shape[1:]), sigma)
        self.advantage = Stream(own, shape, sigma)

    def forward(self, obs: Tensor) -> Tensor:
        features = self.trunk(obs)
        return dueling_q(self.value(features), self.advantage(features))


def dueling_q(value: Any, advantage: Any) -> Any:
    """Of tensors or arrays, (B, 1, ...) and (B, actions, ...)."""
    return value + advantage - advantage.mean(1)[:, None]


class Table(nn.Module):
    """A value, or a row of them, for each state. It stays on the CPU, where NumPy can reach it."""

    values: Tensor

    def __init__(self, shape: tuple[int, ...], initial: float) -> None:
        super().__init__()
        self.register_buffer("values", torch.full(shape, initial, dtype=torch.float64))

    @property
    def array(self) -> np.ndarray:
        """The same memory as `values`."""
        return self._buffers["values"].numpy()  # type: ignore[union-attr]

    def _apply(self, fn: Callable[..., Any], recurse: bool = True) -> Self:
        return self
