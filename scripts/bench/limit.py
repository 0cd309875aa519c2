"""A runner that takes only a cell's env steps, matrix products and convolutions.

The products are those of our eager updates, less any that are repeated on the same numbers. Each
is timed alone, on warm caches, in whichever library, layout and thread count is the fastest.
"""

import functools
import hashlib
import itertools
import sys
import time
from collections import Counter

import numpy as np
import pytorch_lightning as pl
import torch
from cells import CELLS, Cell
from ours import build
from torch.utils._python_dispatch import TorchDispatchMode
from turns import next_turn, report

aten = torch.ops.aten
PRODUCTS = (aten.mm.default, aten.addmm.default)
CONVOLUTIONS = (aten.convolution.default, aten.convolution_backward.default)


class Census(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self.examples, self.seen = Counter(), {}, set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function in PRODUCTS + CONVOLUTIONS:
            call = (aten.mm.default, args[-2:]) if function in PRODUCTS else (function, args)
            tensors = [a.detach() for a in call[1] if isinstance(a, torch.Tensor)]
            digest = hashlib.md5(b"".join(t.numpy().tobytes() for t in tensors)).digest()
            kind = (call[0], *(tuple(t.shape) for t in tensors))
            if (kind, digest) not in self.seen:
                self.seen.add((kind, digest))
                self.counts[kind] += 1
                self.examples[kind] = call
        return function(*args, **kwargs or {})


def take_census(cell: Cell) -> Census:
    """Of one `cell.unit` of steps."""
    model, _ = build(cell, compile=False, steps=cell.settled + cell.unit)
    census, collector = Census(), model.experience.collector
    step = collector.step

    def counted_step():
        if model.env_steps == cell.settled:
            census.counts.clear()
        return step()

    collector.step = counted_step
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    with census:
        pl.Trainer(accelerator="cpu", **quiet).fit(model)
    return census


def ways(function, args):
    if function in CONVOLUTIONS:
        for layout in (torch.contiguous_format, torch.channels_last):
            arranged = [
                a.detach().contiguous(memory_format=layout) if getattr(a, "ndim", 0) == 4 else a
                for a in args
            ]
            yield functools.partial(function, *arranged)
        return
    (m, k), n = args[0].shape, args[1].shape[1]
    a, out = torch.randn(m, k), torch.empty(m, n)
    for b in (torch.randn(k, n), torch.randn(n, k).T):
        yield functools.partial(torch.mm, a, b, out=out)
        yield functools.partial(np.dot, a.numpy(), b.numpy(), out.numpy())
    yield functools.partial(torch.ops.mkldnn._linear_pointwise, a, b.T, None, "none", [], "")


def seconds_each(call, threads: int, least: float) -> float:
    torch.set_num_threads(threads)
    call()
    calls, started = 0, time.perf_counter()
    while (spent := time.perf_counter() - started) < least:
        call(), call()
        calls += 2
    if getattr(call, "func", None) is np.dot and spent / calls > 2e-5:
        time.sleep(0.1)  # until its threads have stopped spinning
    return spent / calls


def env_stepper(cell: Cell):
    env = build(cell)[0].task.make()
    env.reset(seed=0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(1_000)])

    def step() -> None:
        if any(env.step(next(actions))[2:4]):
            env.reset()

    return step


@torch.no_grad()
def serve(cell: Cell, census: Census) -> None:
    report(0, next_turn(), None)  # the others warm up meanwhile
    steps = next_turn()
    thread_counts = sorted({1, torch.get_num_threads()})
    work = [(cell.unit, env_stepper(cell), 1, 0.03)]
    for kind, count in census.counts.items():
        tried = [(call, n) for call in ways(*census.examples[kind]) for n in thread_counts]
        best = min(tried, key=lambda way: seconds_each(*way, 0.005))
        work.append((count, *best, 0.01))
    while True:
        per_unit = sum(n * min(seconds_each(*how) for _ in range(3)) for n, *how in work)
        report(per_unit * steps / cell.unit, steps, None)
        steps = next_turn()


if __name__ == "__main__":
    serve(CELLS[sys.argv[1]], take_census(CELLS[sys.argv[1]]))
