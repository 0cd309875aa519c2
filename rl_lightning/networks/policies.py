"""Networks for stochastic policies and their critics."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from rl_lightning.networks.encoders import Encoder
from rl_lightning.networks.layers import in_float32, mlp

LOG_STD_RANGE = (-20.0, 2.0)
"""For a spread that a network outputs."""


class Orthogonal(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float) -> None:
        self.gain = gain
        super().__init__(inputs, outputs)

    def reset_parameters(self) -> None:
        nn.init.orthogonal_(self.weight, self.gain)
        nn.init.zeros_(self.bias)


class OrthogonalHead(Orthogonal):
    def forward(self, input: Tensor) -> Tensor:
        return in_float32(super().forward, input)


def tanh_network(
    encoder: Encoder, hidden_sizes: Sequence[int], outputs: int, gain: float
) -> nn.Sequential:
    """obs -> (B, outputs). A small `gain` makes a policy start out alike in every state."""
    sizes = [encoder.size, *hidden_sizes]
    hidden = mlp(sizes, activation=nn.Tanh, linear=partial(Orthogonal, gain=math.sqrt(2)))
    return encoder.then(hidden.append(OrthogonalHead(sizes[-1], outputs, gain)))


class FreeSpread(nn.Module):
    """Appends log standard deviations that are parameters, the same in every state."""

    def __init__(self, size: int, initial: float) -> None:
        super().__init__()
        self.initial = initial
        self.log_std = nn.Parameter(torch.full((1, size), initial))

    def reset_parameters(self) -> None:
        nn.init.constant_(self.log_std, self.initial)

    def forward(self, mean: Tensor) -> Tensor:
        return torch.cat([mean, self.log_std.expand_as(mean)], dim=-1)


class OutputSpread(nn.Module):
    """Takes the second half of a network's output as log standard deviations."""

    def __init__(self, initial: float = 0.0) -> None:
        super().__init__()
        self.initial = initial

    def forward(self, output: Tensor) -> Tensor:
        mean, log_std = output.chunk(2, -1)
        return torch.cat([mean, (log_std + self.initial).clamp(*LOG_STD_RANGE)], dim=-1)
