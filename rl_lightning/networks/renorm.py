"""Batch renormalisation: Ioffe 2017."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

R_MAX, D_MAX = 3.0, 5.0


class BatchRenorm(nn.BatchNorm1d):
    """Gives the running statistics' output with the batch statistics' gradient.

    For its first `warmup` batches it is plain batch norm.
    """

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor
    momentum: float

    def __init__(self, size: int, momentum: float, warmup: int) -> None:
        super().__init__(size, eps=1e-3, momentum=momentum)
        self.warmup = warmup

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        mean = input.float().mean(0)
        centred = input - mean
        variance = centred.square().mean(0)
        std = (variance + self.eps).sqrt()
        with torch.no_grad():
            running_std = (self.running_var + self.eps).sqrt()
            is_on = self.num_batches_tracked >= self.warmup
            r = torch.where(is_on, (std / running_std).clamp(1 / R_MAX, R_MAX), 1)
            d = torch.where(is_on, (mean - self.running_mean) / running_std, 0).clamp(-D_MAX, D_MAX)
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance, self.momentum)
            self.num_batches_tracked.add_(1)
        return centred * (self.weight * r / std) + (self.weight * d + self.bias)


def before_each_linear(network: nn.Module, norm: Callable[[int], nn.Module]) -> nn.Module:
    """Put a `norm` in front of every linear layer of the network, in place."""
    for name, child in network.named_children():
        if isinstance(child, nn.Linear):
            setattr(network, name, nn.Sequential(norm(child.in_features), child))
        else:
            before_each_linear(child, norm)
    return network
