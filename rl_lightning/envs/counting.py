"""Countable observations as the rows of a table."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_lightning.common.errors import InputError
from rl_lightning.envs.spaces import Keys, assemble, leaves, paths, pick
from rl_lightning.specs import ObservationSpec


class IndexObservations:
    """A countable space as one integer: the row of a table. Each of its entries is a digit."""

    def __init__(self, space: spaces.Space) -> None:
        self.space = space
        self._start = int(space.start) if isinstance(space, spaces.Discrete) else None
        self._leaves = dict(paths(space))
        counts = [_counts(leaf) for leaf in self._leaves.values()]
        self.lows = np.concatenate([low.ravel() for low, _ in counts])
        self.sizes = [size for _, sizes in counts for size in sizes.ravel().tolist()]
        self.spec = ObservationSpec((), "int64", has_units=False, states=math.prod(self.sizes))

    def encode(self, obs: Any) -> int:
        if self._start is not None and 0 <= (row := int(obs) - self._start) < self.sizes[0]:
            return row
        entries = np.concatenate([pick(obs, keys) for keys in self._leaves], axis=None)
        try:
            return int(np.ravel_multi_index((entries - self.lows).astype(int), self.sizes))
        except ValueError:
            raise InputError(f"The observation {obs!r} is not in {self.space}.") from None

    def decode(self, obs: int) -> Any:
        entries = iter(self.lows + np.unravel_index(obs, self.sizes))

        def value(keys: Keys) -> Any:
            leaf: Any = self._leaves[keys]
            array = np.fromiter(entries, leaf.dtype, math.prod(leaf.shape)).reshape(leaf.shape)
            return int(array) if isinstance(leaf, spaces.Discrete) else array

        return assemble(self.space, value)


def is_countable(space: spaces.Space) -> bool:
    """Images are not: merely counting their states would take long."""
    return not any(
        leaf.dtype.kind == "f" or math.prod(leaf.shape) > 1_000 for leaf in leaves(space)
    )


def _counts(leaf: Any) -> tuple[np.ndarray, np.ndarray]:
    """The lowest value of each entry, and how many values it has."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.astype(int), leaf.high.astype(object) - leaf.low.astype(object) + 1
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int), np.full(leaf.shape, 2)
    return np.asarray(leaf.start), np.asarray(
        leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    )
