"""A copy of replay's arrays on a device, so that a batch is gathered there."""

import numpy as np
import torch
from torch import Tensor


class Mirror:
    """The arrays on the host remain the ones that are written and saved."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._arrays: list[np.ndarray] = []
        self._copies: list[Tensor] = []
        self._added = 0

    def gather(self, arrays: list[np.ndarray], added: int, slots: np.ndarray) -> list[Tensor]:
        """`added` counts all the rows that have been written to the arrays, which are rings."""
        if [*map(id, arrays)] != [*map(id, self._arrays)]:
            self._arrays = arrays
            self._copies = [torch.from_numpy(a).to(self.device, copy=True) for a in arrays]
        elif added > self._added:
            rows = len(arrays[0])
            fresh = np.arange(max(self._added, added - rows), added) % rows
            index = self._send(fresh)
            for array, copy in zip(arrays, self._copies, strict=True):
                copy.index_copy_(0, index, self._send(array[fresh]))
        self._added, index = added, self._send(slots)
        return [copy.index_select(0, index) for copy in self._copies]

    def _send(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)
