"""What `auto` means. It follows from the planned work, never from a timing, so a seed repeats."""

import torch

UPDATES_WORTH_COMPILING = 10_000
WORK_WORTH_A_THREAD = 15_000_000
"""In trained parameters times samples per update."""


def should_compile(planned_updates: int, device: torch.device) -> bool:
    return device.type == "cpu" and planned_updates >= UPDATES_WORTH_COMPILING


def thread_count(work: int) -> int:
    """Small products lose more to synchronising than they gain. OMP_NUM_THREADS is a ceiling."""
    return min(torch.get_num_threads(), 4, 1 + work // WORK_WORTH_A_THREAD)
