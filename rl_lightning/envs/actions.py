"""From canonical actions to the env's own."""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from rl_lightning.common.errors import InputError
from rl_lightning.specs import ActionSpec

LARGEST_GRID = 4_096
_NO_BOUND = 1e30
"""Envs also spell "unbounded" as the largest float32."""


class Actions(Protocol):
    spec: ActionSpec

    def decode(self, action: np.ndarray) -> Any: ...

    def encode(self, action: Any) -> Any: ...


class BoxActions:
    """[-1, 1] spans each dimension's bounds. A dimension that lacks a bound is only clipped."""

    def __init__(self, space: spaces.Box) -> None:
        self.shape, self.dtype = space.shape, space.dtype
        self.low, self.high = (end.astype(np.float64).ravel() for end in (space.low, space.high))
        bounded = (self.low > -_NO_BOUND) & (self.high < _NO_BOUND)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.centre, self.radius = (high + low) / 2, (high - low) / 2
        self.whole = not np.issubdtype(space.dtype, np.floating)
        self.spec = ActionSpec("continuous" if bounded.all() else "unbounded", self.low.size)

    def decode(self, action: np.ndarray) -> np.ndarray:
        return self.in_own_units(action).reshape(self.shape)

    def in_own_units(self, action: np.ndarray) -> np.ndarray:
        scaled = self.centre + self.radius * np.asarray(action, float)
        scaled = np.minimum(np.maximum(scaled, self.low), self.high)
        return (scaled.round() if self.whole else scaled).astype(self.dtype)

    def encode(self, action: Any) -> np.ndarray:
        return (np.ravel(action) - self.centre) / np.where(self.radius > 0, self.radius, 1)


class GridActions:
    """A Box as the points of an even grid that includes its corners."""

    def __init__(self, space: spaces.Space, bins: int) -> None:
        if not isinstance(space, spaces.Box) or BoxActions(space).spec.kind != "continuous":
            raise InputError(f"action_bins needs Box actions with finite bounds, not {space}.")
        self.box = BoxActions(space)
        grid = (bins,) * self.box.spec.size
        if bins**self.box.spec.size > LARGEST_GRID:
            raise InputError(
                f"{bins} action_bins in each of {self.box.spec.size} dimensions make "
                f"{bins**self.box.spec.size:,} actions, and the limit is {LARGEST_GRID:,}. "
                "Use fewer bins, or an algorithm for continuous actions."
            )
        self.points = np.linspace(-1, 1, bins)[np.indices(grid).reshape(len(grid), -1).T]
        self.spec = ActionSpec("discrete", len(self.points))

    def decode(self, action: np.ndarray) -> np.ndarray:
        return self.box.decode(self.points[action])

    def encode(self, action: Any) -> int:
        return int(np.square(self.points - self.box.encode(action)).sum(1).argmin())


class DiscreteActions:
    def __init__(self, space: spaces.Discrete) -> None:
        self.start = int(space.start)
        self.spec = ActionSpec("discrete", int(space.n))

    def decode(self, action: np.ndarray) -> int:
        return int(action) + self.start

    def encode(self, action: Any) -> int:
        return int(action) - self.start


class MultiDiscreteActions:
    """MultiBinary is the case of two choices for each entry."""

    def __init__(self, space: spaces.MultiDiscrete | spaces.MultiBinary) -> None:
        self.shape, self.dtype = space.shape, space.dtype
        self.start = getattr(space, "start", 0)
        choices = tuple(np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist())
        self.spec = ActionSpec("multi-discrete", len(choices), choices)

    def decode(self, action: np.ndarray) -> np.ndarray:
        return (action.reshape(self.shape) + self.start).astype(self.dtype)

    def encode(self, action: Any) -> np.ndarray:
        return (np.asarray(action, np.int64) - self.start).ravel()


def decode_batch(actions: Actions, batch: np.ndarray) -> np.ndarray:
    match actions:
        case BoxActions():
            return actions.in_own_units(batch).reshape(len(batch), *actions.shape)
        case DiscreteActions():
            return batch + actions.start
    return np.stack([actions.decode(action) for action in batch])


def actions_for(space: spaces.Space, bins: int | None = None) -> Actions:
    if bins is not None:
        return GridActions(space, bins)
    match space:
        case spaces.Box():
            return BoxActions(space)
        case spaces.Discrete():
            return DiscreteActions(space)
        case spaces.MultiDiscrete() | spaces.MultiBinary():
            return MultiDiscreteActions(space)
    raise InputError(
        f"{type(space).__name__} actions are not supported. Wrap the env so that it takes "
        "Box, Discrete, MultiDiscrete or MultiBinary."
    )
