"""Observations in canonical form, and back."""

import math
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rl_lightning.common.errors import InputError
from rl_lightning.envs.spaces import assemble, dotted, paths, pick
from rl_lightning.specs import ObservationSpec

SMALLEST_IMAGE_SIDE = 5


class Observations(Protocol):
    spec: ObservationSpec

    def encode(self, obs: Any) -> Any:
        """Never the env's own array, which it may reuse."""

    def decode(self, obs: Any) -> Any: ...


class VectorObservations:
    """A float32 vector. Discrete entries are one-hot."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self.is_box = isinstance(space, spaces.Box)
        self.spec = ObservationSpec((spaces.flatdim(space),), has_units=self.is_box)

    def encode(self, obs: Any) -> np.ndarray:
        if not self.is_box and not self.space.contains(np.asarray(obs).astype(self.space.dtype)):
            raise InputError(f"The observation {obs!r} is not in {self.space}.")
        flat = np.array(obs if self.is_box else spaces.flatten(self.space, obs), np.float32)
        return flat if flat.shape == self.spec.shape else self._reshaped(flat)

    def _reshaped(self, obs: np.ndarray) -> np.ndarray:
        if obs.size != self.spec.shape[0]:
            raise _wrong_shape(obs, self.space)
        return obs.ravel()

    def decode(self, obs: np.ndarray) -> Any:
        return spaces.unflatten(self.space, obs)


class ImageObservations:
    """(channels, height, width), in uint8 if that holds it. Stacked frames lie along channels."""

    def __init__(self, space: spaces.Box, height_axis: int, frames: int) -> None:
        self.space = space
        sides = (height_axis, height_axis + 1)
        self.order = (*(axis for axis in range(len(space.shape)) if axis not in sides), *sides)
        *layers, height, width = self._moved_shape = tuple(space.shape[a] for a in self.order)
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
        if np.shape(obs) != self.space.shape:
            raise _wrong_shape(obs, self.space)
        moved = np.array(np.transpose(obs, self.order), self.spec.dtype, order="C")
        return moved.reshape(self.spec.shape)

    def decode(self, obs: np.ndarray) -> np.ndarray:
        moved = obs.reshape(self._moved_shape)
        return moved.transpose(np.argsort(self.order).tolist()).astype(self.space.dtype)


class CompositeObservations:
    """The leaves of a Dict or Tuple as one float32 vector, frame after frame.

    Within a frame, uint8 images come first, so that replay can keep them as bytes. The rest are
    in the space's own order.
    """

    def __init__(self, space: spaces.Space, frames: int) -> None:
        self.space, self.frames = space, frames
        found = [(keys, observations_for(leaf, frames)) for keys, leaf in paths(space)]
        self.parts = dict(sorted(found, key=lambda part: part[1].spec.dtype != "uint8"))
        specs = tuple((dotted(keys), part.spec) for keys, part in self.parts.items())
        self._sizes = [math.prod(spec.shape) for _, spec in specs]
        has_units = any(spec.has_units for _, spec in specs)
        self.spec = ObservationSpec(
            (sum(self._sizes),), has_units=has_units, frames=frames, parts=specs
        )

    def encode(self, obs: Any) -> np.ndarray:
        parts = [p.encode(pick(obs, key)).reshape(self.frames, -1) for key, p in self.parts.items()]
        return np.concatenate(parts, axis=1, dtype=np.float32).ravel()

    def decode(self, obs: np.ndarray) -> Any:
        ends = np.cumsum(self._sizes)[:-1] // self.frames
        columns = dict(zip(self.parts, np.hsplit(obs.reshape(self.frames, -1), ends), strict=True))
        return assemble(self.space, lambda keys: self.parts[keys].decode(columns[keys].ravel()))


def _wrong_shape(obs: Any, space: spaces.Space) -> InputError:
    return InputError(f"An observation has shape {np.shape(obs)}, but its space is {space}.")


def observations_for(space: spaces.Space, frames: int) -> Observations:
    """For networks. `frames` is how many observations the space stacks along its first axis."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return CompositeObservations(space, frames)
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


def encode_batch(observations: Observations, batch: Any) -> np.ndarray:
    if isinstance(observations, VectorObservations) and observations.is_box:
        return np.array(batch, np.float32).reshape(len(batch), -1)
    return np.array([observations.encode(one) for one in batch])


def split_batch(space: spaces.Space, obs: Any) -> Any:
    """The observations in a batch, or None if `obs` is a single one.

    A batch is shaped as a vector env gives it, or is a list of observations.
    """
    if isinstance(space, spaces.Dict | spaces.Tuple) and isinstance(obs, list):
        return obs
    keys, leaf = next(paths(space))
    shape = np.shape(pick(obs, keys))
    if shape == leaf.shape:
        return None
    if shape[1:] != leaf.shape:
        raise InputError(
            f"Expected an observation of shape {leaf.shape} or a batch of them, not shape {shape}."
        )
    return obs if leaf is space else list(iterate(batch_space(space, shape[0]), obs))
