"""Train several seeds with the public commands, and print the row of a results table.

    .venv/bin/python scripts/returns.py --seeds 1 2 3 -- --algo td3 --env HalfCheetah-v5 --steps 1e5

Each score is the final policy's mean return over `--episodes` episodes that training never saw.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EVALUATION_SEED = 1_000_000


def command(module: str, *arguments: object) -> str:
    words = [sys.executable, "-m", f"rl_lightning.{module}", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def score(flags: list[str], seed: int, episodes: int, folder: Path) -> float:
    run = folder / f"seed-{seed}"
    command("fit", *flags, "--seed", seed, "--threads", 1, "--out", run)
    report = command(
        "evaluate", run, "--episodes", episodes, "--seed", EVALUATION_SEED + seed, "--json"
    )
    mean = json.loads(report.splitlines()[-1])["eval_return_mean"]
    seconds = json.loads((run / "summary.json").read_text())["wall_seconds"]
    print(f"seed {seed}: {mean:.2f} after {seconds:.0f} s", file=sys.stderr, flush=True)
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep the runs here")
    parser.add_argument("flags", nargs="+", help="for rl_lightning.fit, after --")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = options.out or Path(scratch)
        scores = list(
            pool.map(
                lambda seed: score(options.flags, seed, options.episodes, folder), options.seeds
            )
        )
    each = ", ".join(f"{value:,.1f}" for value in scores)
    print(f"| `{' '.join(options.flags)}` | {statistics.median(scores):,.1f} | {each} |")


if __name__ == "__main__":
    main()
