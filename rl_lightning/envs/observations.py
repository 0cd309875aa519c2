"""Observations in canonical form, and back."""

import math
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rl_lightning.envs.spaces import leaves
from rl_lightning.errors import InputError
from rl_lightning.specs import ObservationSpec

SMALLEST_IMAGE_SIDE = 5


class Observations(Protocol):
    spec: ObservationSpec

    def encode(self, obs: Any) -> Any:
        """Never the env's own array, which it may reuse."""

    def decode(self, obs: Any) -> Any: ...


class VectorObservations:
    """Any space as one float32 vector, in the space's own order. Discrete parts are one-hot."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._is_box = isinstance(space, spaces.Box)
        has_units = any(isinstance(leaf, spaces.Box) for leaf in leaves(space))
        self.spec = ObservationSpec((spaces.flatdim(space),), has_units=has_units)

    def encode(self, obs: Any) -> np.ndarray:
        flat = np.array(obs if self._is_box else spaces.flatten(self.space, obs), np.float32)
        return flat if flat.shape == self.spec.shape else flat.reshape(self.spec.shape)

    def decode(self, obs: np.ndarray) -> Any:
        return spaces.unflatten(self.space, obs)


class ImageObservations:
    """(channels, height, width), in uint8 if that holds it. Stacked frames lie along channels."""

    def __init__(self, space: spaces.Box, height_axis: int, frames: int) -> None:
        self.space = space
        sides = (height_axis, height_axis + 1)
        self._order = (*(axis for axis in range(len(space.shape)) if axis not in sides), *sides)
        *layers, height, width = self._moved_shape = tuple(space.shape[a] for a in self._order)
        low, high = float(space.low.min()), float(space.high.max())
        fits_a_byte = (
            space.dtype is not None and space.dtype.kind != "f" and low >= 0 and high <= 255
        )
        self.spec = ObservationSpec(
            (math.prod(layers), height, width),
            "uint8" if fits_a_byte else "float32",
            maximum=max(high, -low) if 0 < high - low < 1e30 else 1.0,
            has_units=not high - low < 1e30,
            frames=frames,
        )

    def encode(self, obs: Any) -> np.ndarray:
        moved = np.array(np.transpose(obs, self._order), self.spec.dtype, order="C")
        return moved.reshape(self.spec.shape)

    def decode(self, obs: np.ndarray) -> np.ndarray:
        moved = obs.reshape(self._moved_shape)
        return moved.transpose(np.argsort(self._order)).astype(self.space.dtype)


def observations_for(space: spaces.Space, frames: int) -> Observations:
    """For networks. `frames` is how many observations the space stacks along its first axis."""
    if isinstance(space, spaces.Box):
        stacked = frames > 1 or len(space.shape) == 4
        axis = _height_axis(space, space.shape[stacked:])
        if axis is not None:
            return ImageObservations(space, axis + stacked, frames)
    return VectorObservations(space)


def _height_axis(space: spaces.Box, shape: tuple[int, ...]) -> int | None:
    """Where the two sides of an image begin in `shape`, or None if it is no image."""
    if len(shape) == 2 and space.low.min() >= 0 and space.high.max() <= 255:
        axis = 0
    elif len(shape) == 3:
        first, middle, last = shape
        axis = int(first != middle and (middle == last or first < last))
    else:
        return None
    return axis if min(shape[axis : axis + 2]) >= SMALLEST_IMAGE_SIDE else None


def split_batch(space: spaces.Space, obs: Any) -> list[Any] | None:
    """The observations in a batch, or None if `obs` is a single one.

    A batch is shaped as a vector env gives it, or is a list of observations.
    """
    if isinstance(space, spaces.Dict | spaces.Tuple) and isinstance(obs, list):
        return obs
    leaf, value = space, obs
    while isinstance(leaf, spaces.Dict | spaces.Tuple):
        key: Any = next(iter(leaf.keys())) if isinstance(leaf, spaces.Dict) else 0
        leaf, value = leaf[key], value[key]
    shape = np.shape(value)
    if shape == leaf.shape:
        return None
    if shape[1:] != leaf.shape:
        raise InputError(
            f"Expected an observation of shape {leaf.shape} or a batch of them, not shape {shape}."
        )
    return list(obs if leaf is space else iterate(batch_space(space, shape[0]), obs))
