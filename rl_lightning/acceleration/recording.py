"""Replaying a compiled update as a CUDA graph: one launch, with no wait for the GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from rl_lightning.common.messages import say

Work = Callable[[], Sequence[Tensor]]
Capture = Callable[[Work], tuple[Callable[[], Any], Sequence[Tensor]]]
"""Records work without doing it. Gives what replays it, and the tensors that a replay fills."""


def cuda_graph(work: Work) -> tuple[Callable[[], Any], Sequence[Tensor]]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = work()
    return graph.replay, outputs


class Recorded:
    """A recording holds addresses, so inputs that move, such as a batch, are copied in.

    It sits beneath Dynamo's guards, which have checked everything but the addresses.
    """

    def __init__(self, compiled: Callable[..., Any], capture: Capture = cuda_graph) -> None:
        self._compiled, self._capture = compiled, capture
        self._held: list[Tensor] = []
        """What the recording reads. Holding it keeps other tensors from its addresses."""
        self._moving: set[int] = set()
        self._written: list[int] = []
        self._replay: Callable[[], Any] | None = None
        self._failed = False

    def __call__(self, *inputs: Tensor) -> Any:
        if self._failed or not all(isinstance(one, Tensor) for one in inputs):
            return self._compiled(*inputs)
        moved = {i for i, held in enumerate(self._held) if held.data_ptr() != inputs[i].data_ptr()}
        if not self._held or not moved <= self._moving:
            # A plain call also lets the libraries set themselves up, which cannot be recorded.
            self._held, self._moving, self._replay = list(inputs), self._moving | moved, None
            versions = [one._version for one in inputs]
            outputs = self._compiled(*inputs)
            self._written = [i for i, one in enumerate(inputs) if one._version != versions[i]]
            return outputs
        if self._replay is None:
            self._record(inputs)
        if self._replay is None:
            return self._compiled(*inputs)
        with torch.no_grad():
            for index in self._moving:
                self._held[index].copy_(inputs[index])
            self._replay()
            for index in self._moving.intersection(self._written):
                inputs[index].copy_(self._held[index])
            return [output.clone() for output in self._outputs]

    def _record(self, inputs: Sequence[Tensor]) -> None:
        for index in self._moving:
            self._held[index] = inputs[index].detach().clone()
        try:
            self._replay, self._outputs = self._capture(lambda: self._compiled(*self._held))
        except RuntimeError as error:
            self._failed = True
            say(f"The update runs without a CUDA graph: {str(error).strip().splitlines()[0]}")
