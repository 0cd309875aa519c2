"""From an observation to a vector of features."""

import math
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from rl_lightning.common import naming
from rl_lightning.common.errors import InputError
from rl_lightning.networks.layers import Norm, mlp
from rl_lightning.specs import ObservationSpec

IMAGE_FEATURES = 128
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


class Parts(nn.Module):
    """The vector of a Dict or Tuple observation as its leaves: {name: (B, *shape)}."""

    def __init__(self, spec: ObservationSpec) -> None:
        super().__init__()
        self.shapes = {name: part.shape for name, part in spec.parts}
        self.frames = spec.frames
        self.widths = [math.prod(shape) // spec.frames for shape in self.shapes.values()]

    def forward(self, obs: Tensor) -> dict[str, Tensor]:
        columns = obs.unflatten(1, (self.frames, -1)).split(self.widths, dim=2)
        pairs = zip(self.shapes.items(), columns, strict=True)
        return {name: column.reshape(-1, *shape) for (name, shape), column in pairs}


class MixedEncoder(nn.Module):
    """Each image's features, narrowed so that they do not drown the vectors beside them."""

    def __init__(self, shapes: dict[str, tuple[int, ...]]) -> None:
        super().__init__()
        self.members = nn.ModuleList(map(self._member, shapes.values()))

    @staticmethod
    def _member(shape: tuple[int, ...]) -> nn.Module:
        if len(shape) < 3:
            return nn.Identity()
        encoder = Encoder.measure(conv_encoder(shape), shape)
        return encoder.then(mlp([encoder.size, IMAGE_FEATURES]))

    def forward(self, obs: dict[str, Tensor]) -> Tensor:
        pairs = zip(self.members, obs.values(), strict=True)
        return torch.cat([member(part) for member, part in pairs], dim=1)


def encoder_for(spec: ObservationSpec, named: Any = None) -> nn.Module | None:
    """`named` is the user's class. It is built with the shape of what it will be given."""
    if spec.parts and (named is not None or spec.has_images):
        parts = Parts(spec)
        return nn.Sequential(parts, naming.build(named or MixedEncoder, nn.Module, parts.shapes))
    if named is not None:
        return naming.build(named, nn.Module, spec.shape)
    return conv_encoder(spec.shape) if spec.is_image else None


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
