"""The pieces that networks are made of."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

Norm = Callable[[int], nn.Module]
"""Makes a normalisation layer for a width, as `nn.BatchNorm1d` does."""


def mlp(
    sizes: Sequence[int], norm: Norm | None = None, activation: type[nn.Module] = nn.ReLU
) -> nn.Sequential:
    """Linear, then `norm`, then `activation`, from each width in `sizes` to the next."""
    layers = nn.Sequential()
    for inputs, outputs in itertools.pairwise(sizes):
        layers.append(nn.Linear(inputs, outputs))
        if norm is not None:
            layers.append(norm(outputs))
        layers.append(activation())
    return layers


class Head(nn.Linear):
    """A last layer. It stays float32 under mixed precision, where a value of 257 would be 256."""

    def __init__(self, inputs: int, outputs: int, init_bound: float | None = None) -> None:
        self.init_bound = init_bound
        super().__init__(inputs, outputs)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.init_bound is not None:
            for parameter in self.parameters():
                nn.init.uniform_(parameter, -self.init_bound, self.init_bound)

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled(input.device.type):
            return super().forward(input)
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class Ensemble(nn.ModuleList):
    """Calls each member with the same arguments: (members, B, ...)."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([member(*inputs) for member in self])


@contextmanager
def running_statistics(network: nn.Module) -> Iterator[None]:
    """Inside, the network's batch norms use their running statistics and leave them unchanged."""
    norms = [m for m in network.modules() if isinstance(m, _BatchNorm) and m.training]
    for norm in norms:
        norm.training = False
    try:
        yield
    finally:
        for norm in norms:
            norm.training = True
