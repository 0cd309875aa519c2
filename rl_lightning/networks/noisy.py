"""Noisy layers: Fortunato et al. 2018, "Noisy networks for exploration"."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from rl_lightning.networks.layers import in_float32


class NoisyLinear(nn.Linear):
    """y = (W + sigma_W * f(e_out) f(e_in)^T) x + b + sigma_b * f(e_out) (eq. 10 and 11).

    The noise is kept until `redraw`, and train or eval mode has no say in it.
    """

    noise: Tensor

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        self.initial_sigma = sigma / inputs**0.5
        super().__init__(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.empty(outputs, inputs))
        self.bias_sigma = nn.Parameter(torch.empty(outputs))
        self.register_buffer("noise", torch.empty(inputs + outputs))
        self.use_noise = True
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if hasattr(self, "noise"):  # nn.Linear calls this before the sigmas exist
            nn.init.constant_(self.weight_sigma, self.initial_sigma)
            nn.init.constant_(self.bias_sigma, self.initial_sigma)
            self.redraw()

    def redraw(self) -> None:
        normal = torch.randn_like(self.noise)
        self.noise.copy_(normal.sign() * normal.abs().sqrt())

    def forward(self, input: Tensor) -> Tensor:
        if not self.use_noise:
            return super().forward(input)
        into, out_of = self.noise.split([self.in_features, self.out_features])
        if len(input) <= 16:  # for a few rows, two products are cheaper than building the weights
            spread = linear(input * into, self.weight_sigma, self.bias_sigma)
            return torch.addcmul(super().forward(input), spread, out_of)
        weight = self.weight + self.weight_sigma * torch.outer(out_of, into)
        return linear(input, weight, self.bias + self.bias_sigma * out_of)


class NoisyHead(NoisyLinear):
    def forward(self, input: Tensor) -> Tensor:
        return in_float32(super().forward, input)


def noisy_layers(*networks: nn.Module) -> list[NoisyLinear]:
    return [m for network in networks for m in network.modules() if isinstance(m, NoisyLinear)]


@contextmanager
def mean_weights(layers: Sequence[NoisyLinear]) -> Iterator[None]:
    for layer in layers:
        layer.use_noise = False
    try:
        yield
    finally:
        for layer in layers:
            layer.use_noise = True
