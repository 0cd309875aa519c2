"""What `update` learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from rl_lightning.data.n_step import Transition
from rl_lightning.functional.targets import masked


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

    def mask(self, values: Tensor) -> Tensor:
        """Q values or logits at `obs`, with those of forbidden actions far below the rest."""
        return masked(values, self.extras.get("action_mask"))

    def mask_next(self, values: Tensor) -> Tensor:
        """The same at `next_obs`."""
        return masked(values, self.extras.get("next_action_mask"))

    def replace(self, **changes: Any) -> Self:
        # Not `dataclasses.replace`, which leaves slow guards behind when it is traced.
        return type(self)(**{**vars(self), **changes})

    def map_obs(self, function: Callable[[Tensor], Tensor]) -> Self:
        obs, next_obs = function(self.obs), function(self.next_obs)
        return self.replace(obs=obs, next_obs=next_obs, extras=dict(self.extras))

    def map(self, function: Callable[[Tensor], Any]) -> Self:
        """Apply `function` to every tensor."""
        fields = {name: function(value) for name, value in vars(self).items() if name != "extras"}
        return type(self)(**fields, extras={name: function(v) for name, v in self.extras.items()})

    def split(self, size: int) -> list[Self]:
        parts = self.map(lambda tensor: tensor.split(size))
        return [parts.map(itemgetter(index)) for index in range(len(parts.reward))]

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        non_blocking |= torch.device(device).type == "cuda"  # which reads the host's copy at once
        return self.map(lambda tensor: tensor.to(device, non_blocking=non_blocking))


def as_tensor(values: Any) -> Tensor:
    """Floats become float32. Integers and booleans stay as they are."""
    array = np.asarray(values)
    return torch.from_numpy(
        array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
    )


def collate(transitions: Sequence[Transition]) -> Batch:
    *columns, extras = zip(*transitions, strict=True)
    obs, action, reward, discount, next_obs = map(as_tensor, columns)
    named = {name: as_tensor([one[name] for one in extras]) for name in extras[0]}
    return Batch(obs, action, reward, discount, next_obs, torch.ones(len(reward)), named)
