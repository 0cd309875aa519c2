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
    sizes: Sequence[int],
    norm: Norm | None = None,
    activation: type[nn.Module] = nn.ReLU,
    linear: Callable[[int, int], nn.Module] = nn.Linear,
    dropout: float = 0.0,
) -> nn.Sequential:
    """Linear, `dropout`, `norm`, then `activation`, from each width in `sizes` to the next."""
    layers = nn.Sequential()
    for inputs, outputs in itertools.pairwise(sizes):
        layers.append(linear(inputs, outputs))
        if dropout:
            layers.append(nn.Dropout(dropout))
        if norm is not None:
            layers.append(norm(outputs))
        layers.append(activation())
    return layers


def in_float32(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """For last layers: under mixed precision, a value of 257 would come out as 256."""
    if not torch.is_autocast_enabled(x.device.type):
        return layer(x)
    with torch.autocast(x.device.type, enabled=False):
        return layer(x.float())


class Head(nn.Linear):
    """A last layer, in float32, which may start from U(-init_bound, init_bound)."""

    def __init__(
        self, inputs: int, outputs: int, init_bound: float | None = None, bias: bool = True
    ) -> None:
        self.init_bound = init_bound
        super().__init__(inputs, outputs, bias)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.init_bound is not None:
            for parameter in self.parameters():
                nn.init.uniform_(parameter, -self.init_bound, self.init_bound)

    def forward(self, input: Tensor) -> Tensor:
        return in_float32(super().forward, input)


class Ensemble(nn.ModuleList):
    """Calls each member with the same arguments: (members, B, ...)."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([member(*inputs) for member in self])


def set_target_mode(target: nn.Module, training: bool) -> None:
    """A target uses its running statistics, but drops units out as its network does."""
    for module in target.eval().modules():
        module.training = training and isinstance(module, nn.Dropout)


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
