"""Bringing observations to the scale that networks expect."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl_lightning.common.ranks import ranks
from rl_lightning.networks.views import Views
from rl_lightning.specs import ObservationSpec

CLIP = 10.0
"""Standardised observations are clipped to this many standard deviations."""


class RunningMoments:
    """The mean and variance of a stream, merged a chunk at a time (Chan et al. 1979)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count = 0
        self.mean = np.zeros(shape)
        self.variance = np.zeros(shape)

    def update(self, chunk: np.ndarray) -> None:
        chunk = chunk.astype(np.float64)
        self.count += len(chunk)
        share, shift = len(chunk) / self.count, chunk.mean(0) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * chunk.var(0)

    @property
    def std(self) -> np.ndarray:
        """1 where nothing has varied. A fixed epsilon would flatten values in very small units."""
        std = np.sqrt(self.variance)
        return np.where(std > np.maximum(1e-7 * np.abs(self.mean), 1e-30), std, 1.0)


class ObservationScaler(nn.Module):
    """Canonical observations to network inputs: images to [0, 1], vectors standardised if asked.

    Observations wait in `pending` until `refresh`, so that the algorithm decides when the
    statistics move, and a step costs only an append.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, spec: ObservationSpec, standardise: bool) -> None:
        super().__init__()
        self.maximum = spec.maximum if spec.is_image else None
        standardise = standardise and spec.has_units
        self.standardises = standardise or bool(spec.parts and spec.has_images)
        self.learns, self.clip = standardise, CLIP if standardise else np.inf
        std = np.ones(spec.shape if self.standardises else (0,), np.float32)
        self.learned: Any = slice(None)
        """The entries that have units. Pixels and one-hot entries keep their scale."""
        if spec.parts and self.standardises:
            std[:], has_units = _per_entry(spec, "maximum"), _per_entry(spec, "has_units")
            self.learned = np.flatnonzero(has_units)
        self.moments = RunningMoments(std[self.learned].shape)
        self.pending: list[np.ndarray] = []
        self._view = Views()
        if self.standardises:
            self.register_buffer("mean", torch.zeros(std.shape))
            self.register_buffer("std", torch.from_numpy(std))

    def forward(self, obs: Any) -> Any:
        """On a CPU it takes an array too, which is quicker for a few rows."""
        if not self.standardises:
            return obs if self.maximum is None else obs / self.maximum
        buffers: Any = self._buffers  # as attributes, they take longer to find than to use
        mean, std = buffers["mean"], buffers["std"]
        if isinstance(obs, np.ndarray):
            mean, std = self._view(mean), self._view(std)
        return ((obs - mean) / std).clip(-self.clip, self.clip)

    def observe(self, obs: np.ndarray) -> None:
        """Note a batch of collected observations."""
        if self.learns:
            self.pending.append(obs[:, self.learned])

    def refresh(self) -> None:
        if self.pending and self.learns:
            self.moments.update(np.concatenate(ranks.gather(np.concatenate(self.pending))))
            self.pending.clear()
            self.mean[self.learned] = self.mean.new_tensor(self.moments.mean)
            self.std[self.learned] = self.std.new_tensor(self.moments.std)

    def refresh_if_due(self) -> None:
        """Often while the statistics are young, then every 256 steps."""
        if len(self.pending) >= min(self.moments.count, 256):
            self.refresh()

    def python_state(self) -> dict[str, Any]:
        return {"moments": dict(vars(self.moments)), "pending": np.array(self.pending)}

    def load_python_state(self, state: dict[str, Any]) -> None:
        vars(self.moments).update(state["moments"])
        self.pending = list(state["pending"])


class Snapshot(nn.Module):
    """A frozen copy of a network, which goes on seeing observations scaled as they were then."""

    def __init__(self, network: nn.Module, scaler: ObservationScaler) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        self.scaler = copy.deepcopy(scaler)

    def take(self, network: nn.Module, scaler: ObservationScaler) -> None:
        self.network.load_state_dict(network.state_dict())
        self.scaler.load_state_dict(scaler.state_dict())

    def forward(self, obs: Tensor, scaler: ObservationScaler) -> Tensor:
        """`obs` has been through `scaler`, whose statistics may have moved since."""
        return self.network(self.scaler(obs * scaler.std + scaler.mean) if scaler.learns else obs)


def _per_entry(spec: ObservationSpec, attribute: str) -> np.ndarray:
    values = [getattr(part, attribute) for _, part in spec.parts]
    widths = [math.prod(part.shape) // spec.frames for _, part in spec.parts]
    return np.tile(np.repeat(values, widths), spec.frames)
