"""The steady state. The sides take short turns, so that a drift of the machine hits all alike."""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median

from cells import CELLS, MAIN
from processes import HERE, Process, header, ratios, row

Runners = dict[tuple[str, int], Process]
TURN_SECONDS = 0.5
LIBRARIES = {"LD_LIBRARY_PATH": f"{sys.prefix}/lib:{sys.base_prefix}/lib"}
"""RLtools links to MKL and to Python."""


def start(name: str, options: argparse.Namespace, stack: ExitStack) -> Runners:
    """Each begins its warm-up. They are keyed by side and thread count."""
    cell = CELLS[name]
    runners = {("Ours", 0): Process(HERE / "ours.py", name, options.device)}
    for peer in filter(options.peers.__contains__, cell.peers):
        if peer == "Base":
            runners[peer, 0] = Process(HERE / "ours.py", cell.base, options.device)
            continue
        script = HERE / ("peer.py" if peer.startswith("SB") else "bare.py")
        for count in options.threads if peer != "NumPy" else [1]:
            variables = {"MKL_NUM_THREADS": str(count), **LIBRARIES} if peer == "RLtools" else {}
            runners[peer, count] = Process(script, peer, name, count, options.device, **variables)
            if peer == "RLtools":  # its builds share a folder
                runners[peer, count].begin_turn(1), runners[peer, count].end_turn()
    if name in MAIN and options.device == "cpu":
        runners["Limit", 0] = Process(HERE / "limit.py", name)
    for runner in runners.values():
        stack.enter_context(closing(runner)).begin_turn(cell.settled)
    return runners


def warmed_up(names: list[str], options: argparse.Namespace) -> Iterator[tuple[str, Runners]]:
    """Two cells compile at a time. Nothing is timed until both have."""
    for pair in itertools.batched(names, 2, strict=False):
        with ExitStack() as stack:
            cells = {name: start(name, options, stack) for name in pair}
            for runners in cells.values():
                for runner in runners.values():
                    runner.end_turn()
            yield from cells.items()


def measure(name: str, runners: Runners, rounds: int) -> dict[str, tuple[int, list[float]]]:
    """For each side, its best thread count and its env steps per second in each round."""
    unit, speeds, rates = CELLS[name].unit, {side: [] for side in runners}, {}
    for _ in range(rounds + 2):  # the first two find the length of a turn
        for side, runner in runners.items():
            units = speeds[side][-1] * TURN_SECONDS / unit if speeds[side] else 1
            time.sleep(0.05)  # until the last side's threads have stopped spinning
            runner.begin_turn(max(round(units), 1) * unit)
            seconds, steps, updates = runner.end_turn()
            speeds[side].append(steps / seconds)
            if updates is not None:
                rates[side] = updates / steps
        if len(set(rates.values())) > 1:
            sys.exit(f"{name}: the updates per env step differ: {rates}")
    slowest_first = sorted(speeds, key=lambda side: median(speeds[side][2:]))
    return {side: (count, speeds[side, count][2:]) for side, count in slowest_first}


def table(names: list[str], options: argparse.Namespace) -> None:
    wanted = {peer for name in names for peer in CELLS[name].peers}
    peers = [peer for peer in options.peers if peer in wanted]
    columns = [title for peer in peers for title in (f"{peer} (threads)", f"Ours / {peer}")]
    limit = ["Time / limit"] * (options.device == "cpu" and any(name in MAIN for name in names))
    header("Cell", "Ours", *columns, *limit)
    for name, runners in warmed_up(names, options):
        sides = measure(name, runners, options.rounds)
        ours, entries = sides["Ours"][1], []
        for peer in peers:
            count, theirs = sides.get(peer, (0, []))
            entries += (
                [f"{median(theirs):,.0f} ({count or 'auto'})", ratios(ours, theirs)]
                if theirs
                else 2 * [""]
            )
        if limit:
            entries.append(ratios(sides["Limit"][1], ours, 2) if "Limit" in sides else "")
        row(name, f"{median(ours):,.0f}", *entries)
