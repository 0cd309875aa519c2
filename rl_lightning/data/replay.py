"""The replay buffer."""

from typing import Any

import numpy as np
import torch

from rl_lightning.common.errors import TrainingError
from rl_lightning.data.batch import Batch
from rl_lightning.data.frames import FrameStore
from rl_lightning.data.mirror import Mirror
from rl_lightning.data.n_step import Transition

_FIELDS = ("obs", "action", "reward", "discount", "next_obs")


class ReplayBuffer:
    """The last `capacity` transitions, as one array per field, sampled uniformly.

    The arrays take their shapes from the first transition. Their memory is touched only as
    they fill.
    """

    def __init__(
        self, capacity: int, rng: np.random.Generator, frames: FrameStore | None = None
    ) -> None:
        self.capacity, self.rng = capacity, rng
        self.frames = frames
        """With images, `obs` and `next_obs` hold the numbers of frames in here."""
        self.added = 0
        self.prefilled = 0
        """How many of those came from another run."""
        self.rows = capacity
        """Of the arrays. A run that will not fill the buffer can start with fewer."""
        self.columns: dict[str, np.ndarray] = {}
        self.extras: dict[str, np.ndarray] = {}
        self.mirror: Mirror | None = None
        self._ones = torch.ones(0)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, transition: Transition) -> None:
        if not self.columns:
            self.columns = {name: self._column(getattr(transition, name)) for name in _FIELDS}
            self.extras = {name: self._column(v) for name, v in transition.extras.items()}
        slot = self.added % self.capacity
        if slot == self.rows:
            self.rows = min(2 * self.rows, self.capacity)
            self._take(self.columns, self.extras)
        for column, value in zip(self.columns.values(), transition, strict=False):
            column[slot] = value
        if self.extras or transition.extras:
            self._add_extras(slot, transition)
        self.added += 1

    def prefill(self, state: dict[str, Any]) -> None:
        """Begin with the newest transitions in another buffer's state."""
        count = len(state["columns"]["reward"])
        order = np.roll(np.arange(count), -state["added"])[-self.capacity :]
        self.added = self.prefilled = len(order)
        self.rows = min(self.capacity, self.rows + len(order))
        columns, extras = (
            {name: rows[order] for name, rows in state[part].items()}
            for part in ("columns", "extras")
        )
        self._take(columns, extras)
        if self.frames is not None:
            self.frames.adopt(state["frames"], columns["obs"])

    def _add_extras(self, slot: int, transition: Transition) -> None:
        if transition.extras.keys() != self.extras.keys():
            raise TrainingError(
                f"Every step needs the same extras: {list(self.extras)} came first, "
                f"then {list(transition.extras)}."
            )
        for name, value in transition.extras.items():
            column = self.extras[name]
            if column.dtype.kind != "f" and not np.can_cast(np.asarray(value).dtype, column.dtype):
                column = self.extras[name] = self._grown(column[: len(self)].astype(np.float32))
            column[slot] = value

    def _column(self, example: Any) -> np.ndarray:
        example = np.asarray(example)
        dtype = np.float32 if example.dtype.kind == "f" else example.dtype
        return np.zeros((self.rows, *example.shape), dtype)

    def _grown(self, rows: np.ndarray) -> np.ndarray:
        column = np.zeros((self.rows, *rows.shape[1:]), rows.dtype)
        column[: len(rows)] = rows
        return column

    def sample(self, batch_size: int) -> Batch:
        if len(self._ones) != batch_size:
            self._ones = torch.ones(batch_size)
        slots = (self.rng.random(batch_size) * len(self)).astype(np.intp)  # faster than integers()
        return self.gather(slots, self._ones)

    def gather(self, slots: np.ndarray, weight: torch.Tensor) -> Batch:
        arrays = [*self.columns.values(), *self.extras.values()]
        if self.mirror is not None:
            tensors = self.mirror.gather(arrays, self.added, slots)
        else:
            rows = [array.take(slots, 0) for array in arrays]
            if self.frames is not None:
                rows[0], rows[4] = self.frames.stack(rows[0]), self.frames.stack(rows[4])
            tensors = [*map(torch.from_numpy, rows)]
        obs, action, reward, discount, next_obs, *rest = tensors
        extras = dict(zip(self.extras, rest, strict=True))
        return Batch(obs, action, reward, discount, next_obs, weight, extras)

    def state_dict(self) -> dict[str, Any]:
        return {
            "added": self.added,
            "prefilled": self.prefilled,
            "frames": self.frames and self.frames.state_dict(),
            "rng": self.rng.bit_generator.state,
            "columns": {name: column[: len(self)] for name, column in self.columns.items()},
            "extras": {name: column[: len(self)] for name, column in self.extras.items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.added, self.prefilled = state["added"], state["prefilled"]
        if self.frames is not None:
            self.frames.load_state_dict(state["frames"])
        self.rng.bit_generator.state = state["rng"]
        self.rows = max(self.rows, len(self))
        self._take(state["columns"], state["extras"])

    def _take(self, columns: dict[str, np.ndarray], extras: dict[str, np.ndarray]) -> None:
        self.columns = {name: self._grown(rows) for name, rows in columns.items()}
        self.extras = {name: self._grown(rows) for name, rows in extras.items()}
