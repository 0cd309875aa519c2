"""Countable observations as the rows of a table."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_lightning.envs.spaces import leaves
from rl_lightning.errors import InputError
from rl_lightning.specs import ObservationSpec


class IndexObservations:
    """A countable space as one integer: the row of a table."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._start = int(space.start) if isinstance(space, spaces.Discrete) else None
        self._sizes = [size for leaf in leaves(space) for size in _counts(leaf)[1].ravel().tolist()]
        self.spec = ObservationSpec((), "int64", has_units=False, states=math.prod(self._sizes))

    def encode(self, obs: Any) -> int:
        if self._start is not None and 0 <= (row := int(obs) - self._start) < self._sizes[0]:
            return row
        try:
            return int(np.ravel_multi_index(_digits(self.space, obs), self._sizes))
        except ValueError:
            raise InputError(f"The observation {obs!r} is not in {self.space}.") from None

    def decode(self, obs: int) -> Any:
        return _from_digits(self.space, [int(d) for d in np.unravel_index(obs, self._sizes)])


def is_countable(space: spaces.Space) -> bool:
    return not any(np.issubdtype(leaf.dtype, np.floating) for leaf in leaves(space))


def _counts(leaf: Any) -> tuple[np.ndarray, np.ndarray]:
    """The lowest value of each entry, and how many values it has."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.astype(int), leaf.high.astype(object) - leaf.low.astype(object) + 1
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int), np.full(leaf.shape, 2)
    return np.asarray(leaf.start), np.asarray(
        leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    )


def _digits(space: spaces.Space, obs: Any) -> list[int]:
    if isinstance(space, spaces.Dict):
        return [digit for key, child in space.items() for digit in _digits(child, obs[key])]
    if isinstance(space, spaces.Tuple):
        return [
            digit for child, part in zip(space, obs, strict=True) for digit in _digits(child, part)
        ]
    if isinstance(space, spaces.Discrete):
        return [int(obs) - int(space.start)]
    return list((np.asarray(obs, int) - _counts(space)[0]).ravel())


def _from_digits(space: spaces.Space, digits: list[int]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _from_digits(child, digits) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_from_digits(child, digits) for child in space)
    low = _counts(space)[0]
    value = low + np.reshape([digits.pop(0) for _ in range(low.size)], low.shape)
    return int(value) if isinstance(space, spaces.Discrete) else value.astype(space.dtype)
