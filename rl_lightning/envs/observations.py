"""Observations in canonical form."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rl_lightning.envs.spaces import leaves
from rl_lightning.errors import InputError
from rl_lightning.specs import ObservationSpec


class VectorObservations:
    """Any space as one float32 vector, in the space's own order. Discrete parts are one-hot."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._is_box = isinstance(space, spaces.Box)
        has_units = any(isinstance(leaf, spaces.Box) for leaf in leaves(space))
        self.spec = ObservationSpec((spaces.flatdim(space),), has_units=has_units)

    def encode(self, obs: Any) -> np.ndarray:
        """Always a new array: an env may reuse its own."""
        flat = obs if self._is_box else spaces.flatten(self.space, obs)
        return np.array(flat, np.float32).reshape(self.spec.shape)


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
