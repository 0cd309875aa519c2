"""A runner lives in its own process, and works only when it is given a turn."""

import json
import sys
import time
from collections.abc import Callable

MARK = "turn "


def next_turn() -> int:
    """How many env steps to take."""
    return int(sys.stdin.readline() or sys.exit())


def report(seconds: float, steps: int, updates: int | None) -> None:
    print(f"\n{MARK}{json.dumps([seconds, steps, updates])}", flush=True)


def serve(advance: Callable[[int], object], counts: Callable[[], tuple] | None = None) -> None:
    """`counts` gives the env steps and the updates so far, where they can be known."""
    while True:
        steps, before = next_turn(), counts and counts()
        started = time.perf_counter()
        advance(steps)
        seconds = time.perf_counter() - started
        if counts:
            report(seconds, *(b - a for a, b in zip(before, counts(), strict=True)))
        else:
            report(seconds, steps, None)
