"""Whether a replay buffer will fit. Its memory is taken as it fills, hours into a run."""

from contextlib import suppress
from pathlib import Path

import psutil

from rl_lightning.common.errors import InputError
from rl_lightning.specs import ActionSpec, ObservationSpec

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    limit = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # there is no such file, or it says "max"
        limit = min(limit, int(_CONTAINER_LIMIT.read_text()))
    return limit


def check_fits(transitions: int, obs: ObservationSpec, action: ActionSpec) -> None:
    frame = obs.pixel_bytes + 4 * (obs.frame_size - obs.pixel_bytes)
    stored = frame + 8 * obs.frames + 16 if obs.has_images else 2 * obs.frames * frame
    stored += 2 * action.size * action.masked
    each = stored + (4 * action.size if action.kind == "continuous" else 8) + 8
    if transitions * each > (limit := memory_limit()):
        raise InputError(
            f"Replay would grow to {transitions * each / 1e9:,.1f} GB for {transitions:,} "
            f"transitions, and this machine has {limit / 1e9:,.1f} GB. A buffer_size of "
            f"{limit // 2 // each:,} would take half of that."
        )


def check_priorities_fit(capacity: int) -> None:
    """Their tree is reserved whole, however short the run."""
    if 4 * capacity > (limit := memory_limit()):
        raise InputError(
            f"The priorities for a buffer_size of {capacity:,} take {4 * capacity / 1e9:,.1f} GB, "
            f"and this machine has {limit / 1e9:,.1f} GB."
        )
