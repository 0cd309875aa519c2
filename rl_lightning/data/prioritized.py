"""Prioritised replay: Schaul et al. 2016, the proportional variant."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from rl_lightning.data.batch import Batch
from rl_lightning.data.frames import FrameStore
from rl_lightning.data.n_step import Transition
from rl_lightning.data.replay import ReplayBuffer

PRIORITY = "priority"
"""The entry of `batch.extras` that an update fills with each sample's new priority."""
SMALLEST_PRIORITY = 1e-6
FAN = 32


class SumTree:
    """Draws slots in proportion to their masses.

    NumPy's cost is per call and not per number, so the tree is wide and flat: a top level that
    is summed afresh for each draw, and below it two levels of 32 children per node.
    """

    def __init__(self, capacity: int) -> None:
        self.top = np.zeros(-(-capacity // FAN**2))
        self.middle = np.zeros((len(self.top), FAN), np.float32)
        self.leaves = np.zeros((self.middle.size, FAN), np.float32)
        self.masses = self.leaves.reshape(-1)
        self.levels: tuple[np.ndarray, ...] = (self.masses, self.middle, self.top)
        self._middle_flat = self.middle.reshape(-1)
        self._running_sum = np.triu(np.ones((FAN, FAN), np.float32))  # as a product: cumsum is slow
        self._sum = np.ones(FAN, np.float32)

    def refresh(self, slots: np.ndarray) -> None:
        """After `masses[slots]` has changed. Sums are made anew, so no rounding builds up."""
        rows = slots >> 5
        self._middle_flat[rows] = self.leaves.take(rows, 0).dot(self._sum)
        rows >>= 5
        self.top[rows] = self.middle.take(rows, 0).dot(self._sum)

    def draw(self, uniform: np.ndarray, filled: int) -> np.ndarray:
        """One slot for each column of `uniform` (3, B), which is float32 in [0, 1)."""
        top = self.top[: (filled >> 10) + 1].cumsum()
        node = top.searchsorted(uniform[0] * top[-1], side="right")
        for level, share in ((self.middle, uniform[1]), (self.leaves, uniform[2])):
            sums = level.take(node, 0).dot(self._running_sum)
            node <<= 5
            node += (sums > (share * sums[:, -1])[:, None]).argmax(1)
        return node


class PrioritizedReplay(ReplayBuffer):
    """P(i) ~ priority_i ** alpha, with weights P(i) ** -beta scaled so the batch's largest is 1."""

    def __init__(
        self,
        capacity: int,
        rng: np.random.Generator,
        frames: FrameStore | None = None,
        *,
        alpha: float,
        beta: Callable[[], float],
    ) -> None:
        super().__init__(capacity, rng, frames)
        self.alpha, self.beta = alpha, beta
        self.tree = SumTree(capacity)
        self.largest_mass = 1.0
        self._drawn = np.zeros(0, np.intp)
        self._changed: list[int] = []

    def add(self, transition: Transition) -> None:
        """A new transition gets the largest priority so far, so that it is replayed soon."""
        slot = self.added % self.capacity
        super().add(transition)
        self.tree.masses[slot] = self.largest_mass
        self._changed.append(slot)

    def prefill(self, state: dict[str, Any]) -> None:
        super().prefill(state)
        self.tree.masses[: len(self)] = self.largest_mass
        self.tree.refresh(np.arange(0, len(self), FAN))

    def sample(self, batch_size: int) -> Batch:
        self.tree.refresh(
            np.concatenate([self._drawn, self._changed], dtype=np.intp, casting="unsafe")
        )
        self._changed.clear()
        least: Any = 0.0
        while not least:  # once in millions of draws, rounding lands on an empty slot
            self._drawn = self.tree.draw(self.rng.random((3, batch_size), np.float32), len(self))
            masses = self.tree.masses.take(self._drawn)
            least = masses[masses.argmin()]
        weight = (least / masses) ** self.beta()
        batch = self.gather(self._drawn, torch.from_numpy(weight))
        masses.fill(-1)
        batch.extras[PRIORITY] = torch.from_numpy(masses)
        return batch

    def reprioritize(self, priorities: np.ndarray) -> None:
        """For the last batch. Does nothing if the update left -1 there, or a NaN."""
        masses = (np.abs(priorities) + SMALLEST_PRIORITY) ** self.alpha
        largest = float(masses[masses.argmax()])
        if priorities[0] >= 0 and largest < np.inf:
            self.tree.masses[self._drawn] = masses
            self.largest_mass = max(self.largest_mass, largest)

    def renew_largest(self) -> None:
        """From now on, new transitions get the largest priority that is still in the buffer."""
        self.largest_mass = float(self.tree.masses[: len(self)].max())

    def state_dict(self) -> dict[str, Any]:
        return {
            **super().state_dict(),
            "tree": [level[: len(self)] for level in self.tree.levels],
            "largest_mass": self.largest_mass,
            "changed": np.array([*self._drawn, *self._changed], np.intp),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for level, saved in zip(self.tree.levels, state["tree"], strict=True):
            level[: len(saved)] = saved
        self.largest_mass = state["largest_mass"]
        self._drawn, self._changed = np.zeros(0, np.intp), state["changed"].tolist()
