"""What every kind of exploration shares."""

import copy
from typing import Any

import numpy as np
from torch import Tensor

from rl_lightning.specs import ActionSpec


class Exploration:
    """A small object with state per env.

    Attributes that hold arrays, tensors, numbers, generators or lists of those are saved in
    checkpoints, so a subclass resumes exactly with no code of its own.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def reset(self, env: int) -> None:
        """Called when the episode of copy `env` has ended."""

    def state_dict(self) -> dict[str, Any]:
        return {
            name: value.bit_generator.state if isinstance(value, np.random.Generator) else value
            for name, value in vars(self).items()
            if isinstance(value, np.random.Generator) or _is_data(value)
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            current = getattr(self, name, None)
            if isinstance(current, np.random.Generator):
                current.bit_generator.state = value
            else:
                setattr(self, name, copy.deepcopy(value))


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, np.ndarray | np.number | np.bool | Tensor | int | float | None)


def random_actions(
    spec: ActionSpec, count: int, rng: np.random.Generator, mask: np.ndarray | None = None
) -> np.ndarray:
    """Canonical actions, uniformly among those that a discrete action's mask allows."""
    if mask is not None:
        return np.where(mask, rng.random(mask.shape), -1).argmax(1)
    if spec.kind == "discrete":
        return rng.integers(spec.size, size=count)
    if spec.kind == "multi-discrete":
        return rng.integers(spec.choices, size=(count, spec.size))
    return rng.uniform(-1, 1, (count, spec.size))
