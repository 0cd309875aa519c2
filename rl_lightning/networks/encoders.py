"""From an observation to a vector of features."""

from typing import NamedTuple, Self

import torch
from torch import nn

from rl_lightning.errors import InputError
from rl_lightning.networks.layers import Norm

_CONVOLUTIONS = (  # from this shortest side up: (filters, kernel, stride) of each layer
    (64, ((32, 8, 4), (64, 4, 2), (64, 3, 1))),  # Mnih et al. 2015
    (17, ((32, 3, 2), (32, 3, 2), (32, 3, 1))),
    (0, ((16, 3, 1),)),  # MinAtar's baseline
)


def conv_encoder(shape: tuple[int, ...]) -> nn.Sequential:
    """Convolutions to suit an image of shape (channels, height, width)."""
    channels, *sides = shape
    layers = nn.Sequential()
    for filters, kernel, stride in next(c for least, c in _CONVOLUTIONS if min(sides) >= least):
        layers.extend([nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()])
        channels = filters
    return layers.append(nn.Flatten())


class Encoder(NamedTuple):
    """A module, or None for a vector that is used as it is, and the width of what it gives."""

    module: nn.Module | None
    size: int

    @classmethod
    def measure(cls, module: nn.Module | None, obs_shape: tuple[int, ...]) -> Self:
        features = torch.zeros(2, *obs_shape)
        if module is not None:
            with torch.no_grad():
                features = module.eval()(features)
            module.train()
        if features.ndim != 2:
            raise InputError(f"An encoder should give (batch, features), not {features.ndim} axes.")
        return cls(module, features.shape[1])

    def then(self, layers: nn.Sequential, norm: Norm | None = None) -> nn.Sequential:
        """The encoder, `norm` on its features, then `layers`."""
        front = [self.module, norm and norm(self.size)]
        return nn.Sequential(*(module for module in front if module is not None), *layers)
