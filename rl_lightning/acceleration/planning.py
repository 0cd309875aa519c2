"""What `auto` means. It follows from the planned work, never from a timing, so a seed repeats."""

import torch

GAIN_WORTH_COMPILING = 17_000
"""In updates of one tensor, each of which is about 0.25 ms sooner compiled. It is what compiling
costs with a warm cache, as in every run but the first of its kind."""
WORK_THAT_DOUBLES_THE_GAIN = 200_000_000
WORK_WORTH_A_THREAD = 15_000_000
"""Work is trained parameters times samples per update."""


def updates_worth_compiling(tensors: int, work: int) -> float:
    return GAIN_WORTH_COMPILING / max(tensors, 1) / (1 + work / WORK_THAT_DOUBLES_THE_GAIN)


def thread_count(work: int) -> int:
    """Small products lose more to synchronising than they gain. OMP_NUM_THREADS is a ceiling."""
    return min(torch.get_num_threads(), 4, 1 + work // WORK_WORTH_A_THREAD)
