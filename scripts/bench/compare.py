"""Alternate rl_lightning with its peers, each in its own process, and print the ratios."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cells import CELLS, STUDY_STEPS

HERE = Path(__file__).parent
PEERS = ("SB3", "SBX")
WHOLE_RUNS = ("ddpg-zoo", "td3-zoo")


def run(*words: object, **environment: str) -> tuple[str, float]:
    """What the process printed, and how long it lived."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            capture_output=True,
            text=True,
            cwd=scratch,
            env={**os.environ, **environment},
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout, time.perf_counter() - started


def timed(script: str, *arguments: object) -> dict:
    return json.loads(run(HERE / script, *arguments)[0].splitlines()[-1])


def steady_state(name: str, options: argparse.Namespace) -> str:
    ours: list[float] = []
    peers = {peer: {count: [] for count in options.threads} for peer in options.peers}
    for _ in range(options.rounds):
        mine = timed("ours.py", name, options.device)
        ours.append(mine["steps"] / mine["seconds"])
        for peer, by_threads in peers.items():
            for count, speeds in by_threads.items():
                theirs = timed("peer.py", peer, name, count, options.device)
                if (mine["steps"], mine["updates"]) != (theirs["steps"], theirs["updates"]):
                    sys.exit(f"{name}: the work differs: {mine} against {peer}'s {theirs}")
                speeds.append(theirs["steps"] / theirs["seconds"])
            best = max(by_threads, key=by_threads.__getitem__)
            peers[peer] = {best: by_threads[best]}  # the first round picks the thread count
    row = f"| {name} | {statistics.median(ours):,.0f} |"
    for [(count, speeds)] in map(dict.items, peers.values()):
        ratios = [mine / theirs for mine, theirs in zip(ours, speeds, strict=True)]
        row += f" {statistics.median(speeds):,.0f} ({count}) | {statistics.median(ratios):.1f}x"
        row += f" ({min(ratios):.1f} to {max(ratios):.1f}) |"
    return row


def whole_run(name: str, threads: list[int]) -> str:
    """`fit --algo X` with no other flag, with an empty compile cache and then a filled one."""
    with tempfile.TemporaryDirectory() as cache:
        words = ("-m", "rl_lightning.fit", "--algo", name.removesuffix("-zoo"))
        # TMPDIR too, since Inductor keeps its precompiled headers there.
        cold, warm = (run(*words, TORCHINDUCTOR_CACHE_DIR=cache, TMPDIR=cache)[1] for _ in range(2))
    peer = min(run(HERE / "peer.py", "SB3", name, count)[1] for count in threads)
    return (
        f"| {name} | {cold:.1f} | {warm:.1f} | {peer:.1f} | {cold / peer:.2f} | {warm / peer:.2f} |"
    )


def prioritized(rounds: int) -> str:
    """dqn-small with a full buffer of a million, with uniform and with prioritised replay."""
    pairs = [[timed("ours.py", kind) for kind in ("uniform", "prioritized")] for _ in range(rounds)]
    times = [[1e6 * one["seconds"] / one["steps"] for one in pair] for pair in pairs]
    plain, weighted = map(statistics.median, zip(*times, strict=True))
    added = [second / first - 1 for first, second in times]
    return (
        f"| dqn-small | {plain:.0f} | {weighted:.0f} | {statistics.median(added):.0%} "
        f"| {min(added):.0%} to {max(added):.0%} |"
    )


def study() -> str:
    """Twenty short runs of td3-small, from start to exit, with a warm compile cache."""
    cell = CELLS["td3-small"]
    base = {"algo": cell.algo, "env": cell.env, "steps": STUDY_STEPS, "eval_every": 0}
    base |= {"hidden_sizes": [cell.width] * 2, "batch_size": cell.batch_size}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:

        def ours(seeds: int, jobs: int) -> float:
            Path(file.name).write_text(json.dumps({"base": base, "seeds": seeds}))
            return run("-m", "rl_lightning.ablate", file.name, "--jobs", jobs)[1]

        _, one, two = ours(2, 1), ours(20, 1), ours(20, 2)
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as loop:
        list(loop.map(lambda _: run(HERE / "peer.py", "SB3", "study", 1), range(20)))
    peer = time.perf_counter() - started
    return f"| 20 | {one:.0f} | {two:.0f} | {two / one:.2f} | {peer:.0f} | {two / peer:.2f} |"


def header(*columns: str) -> None:
    line = f"| {' | '.join(columns)} |"
    print(f"\n{line}\n{'|---' * (line.count('|') - 1)}|", flush=True)


def main() -> None:
    known = [*CELLS, *WHOLE_RUNS, "prioritized", "study"]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("cells", nargs="*", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="for peers to try")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    names = options.cells or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown cells: {', '.join(sorted(unknown))}")
    if cells := [name for name in names if name in CELLS]:
        peers = (f"{peer} (threads) | Ours / {peer} (range)" for peer in options.peers)
        header("Cell", "Ours, steps/s", *peers)
        for name in cells:
            print(steady_state(name, options), flush=True)
    if runs := [name for name in names if name in WHOLE_RUNS]:
        header("Run", "Cold, s", "Warm, s", "SB3, s", "Cold / SB3", "Warm / SB3")
        for name in runs:
            print(whole_run(name, options.threads), flush=True)
    if "prioritized" in names:
        header("Cell", "Uniform, µs a step", "Prioritised", "Median added", "Range")
        print(prioritized(options.rounds), flush=True)
    if "study" in names:
        header("Runs", "--jobs 1, s", "--jobs 2", "Ratio", "SB3, two at a time", "Ours / SB3")
        print(study())


if __name__ == "__main__":
    main()
