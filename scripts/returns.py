"""Train several seeds as `rl_lightning.fit` does, and print the row of a results table.

    .venv/bin/python scripts/returns.py --seeds 1 2 3 -- --algo td3 --env HalfCheetah-v5 --steps 1e5

Each score is the final policy's mean return over `--episodes` episodes that training never saw.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch

from rl_lightning import Algorithm, fit

EVALUATION_SEED = 1_000_000


def score(flags: list[str], seed: int, episodes: int, run: Path) -> float:
    started = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        # Evaluating changes no weight, so it is left until the end.
        fit.main([*flags, "--eval_every=0", "--eval_episodes=0", f"--seed={seed}", f"--out={run}"])
    mean = Algorithm.load_from_checkpoint(run).evaluate(episodes, EVALUATION_SEED + seed).mean
    print(f"seed {seed}: {mean:.2f}, in {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--out", type=Path, help="keep the runs here")
    parser.add_argument("flags", nargs="+", help="for rl_lightning.fit, after --")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        scores = [
            score(options.flags, seed, options.episodes, folder / f"seed-{seed}")
            for seed in options.seeds
        ]
    each = "; ".join(f"{value:,.1f}" for value in scores)
    print(f"| `{' '.join(options.flags)}` | {statistics.median(scores):,.1f} | {each} |")


if __name__ == "__main__":
    main()
