"""The processes of a run on several devices. With one, each method here does nothing.

Every process has to make the same calls in the same order.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any


class Ranks:
    def __init__(self) -> None:
        self.leave()

    def join(self, strategy: Any) -> None:
        self.strategy, self.count, self.index = strategy, strategy.world_size, strategy.global_rank

    def leave(self) -> None:
        self.strategy, self.count, self.index = None, 1, 0

    def gather(self, value: Any) -> list[Any]:
        """Each process's value, in order."""
        values = [value] * self.count
        if self.count > 1:
            _distributed().all_gather_object(values, value)
        return values

    def share(self, tensors: Iterable[Any]) -> None:
        """Overwrite these with the first process's."""
        for tensor in tensors if self.count > 1 else ():
            _distributed().broadcast(tensor.detach(), 0)

    def unsynchronised(self) -> AbstractContextManager[Any]:
        """DDP's own averaging expects one backward pass through every weight in each step."""
        return self.strategy.block_backward_sync() if self.count > 1 else nullcontext()

    def average(self, tensors: list[Any]) -> None:
        """In place, and in one exchange."""
        if self.count > 1:
            import torch

            flat = self.strategy.reduce(torch.cat([tensor.flatten() for tensor in tensors]))
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))


def _distributed() -> Any:
    import torch.distributed

    return torch.distributed


ranks = Ranks()
