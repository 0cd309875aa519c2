"""What `update` learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from rl_lightning.data.n_step import Transition


@dataclass(frozen=True)
class Batch:
    """B transitions. A target is always `reward + discount * value(next_obs)`."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    """(B,) The discounted sum of the rewards between `obs` and `next_obs`."""
    discount: Tensor
    """(B,) gamma ** n for the n steps really taken, and 0 only after a true termination."""
    next_obs: Tensor
    weight: Tensor
    """(B,) Importance weights: ones, unless replay is prioritised."""
    extras: dict[str, Tensor] = field(default_factory=dict)

    def map_obs(self, function: Callable[[Tensor], Tensor]) -> "Batch":
        # Spelled out, since tracing `dataclasses.replace` leaves slow guards behind.
        obs, next_obs = function(self.obs), function(self.next_obs)
        return Batch(
            obs, self.action, self.reward, self.discount, next_obs, self.weight, self.extras
        )

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        def moved(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            return {
                name: tensor.to(device, non_blocking=non_blocking)
                for name, tensor in tensors.items()
                if name != "extras"
            }

        return replace(self, **moved(vars(self)), extras=moved(self.extras))


def as_tensor(values: Any) -> Tensor:
    """Floats become float32. Integers and booleans stay as they are."""
    array = np.array(values)
    return torch.from_numpy(array.astype(np.float32) if array.dtype.kind == "f" else array)


def collate(transitions: Sequence[Transition]) -> Batch:
    *columns, extras = zip(*transitions, strict=True)
    obs, action, reward, discount, next_obs = map(as_tensor, columns)
    named = {name: as_tensor([one[name] for one in extras]) for name in extras[0]}
    return Batch(obs, action, reward, discount, next_obs, torch.ones(len(reward)), named)
