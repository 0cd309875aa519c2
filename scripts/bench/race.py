"""Minutes to a good policy. Each run is a process of its own, held to one core.

A runner is SB3:td3, SBX:sac and so on, with the RL Zoo's settings, or flags for rl_lightning.fit.
With --goal, a run's result is the seconds from the start of its process to the first evaluation
that reaches the goal. Without, it is the return of our policy when the --limit stops it.
"""

import argparse
import math
import os
import queue
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
FINAL_EPISODES, EVALUATION_SEED = 20, 1_000_000
free_cores: queue.SimpleQueue[int] = queue.SimpleQueue()


def command(runner: str, env: str, seed: int) -> list[str]:
    if runner.startswith(("SB3:", "SBX:")):
        return [str(HERE / "zoo.py"), *runner.split(":"), env, str(seed)]
    own = [f"--env={env}", f"--seed={seed}", "--steps=1e8", "--threads=1", "--out=run"]
    return ["-m", "rl_lightning.fit", *shlex.split(runner), *own, "--trainer.accelerator=cpu"]


def number_after(label: str, text: str) -> float:
    found = re.search(rf"{label} (-?[\d,]+\.?\d*)", text)
    return float(found[1].replace(",", "")) if found else -math.inf


def race(runner: str, seed: int, options: argparse.Namespace) -> float:
    core = free_cores.get()
    python = ["taskset", "--cpu-list", str(core), sys.executable]
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        cache = {"TORCHINDUCTOR_CACHE_DIR": scratch, "TMPDIR": scratch} if options.cold else {}
        shared = {"text": True, "cwd": scratch, "env": {**os.environ, **cache}}
        started, result, progress = time.perf_counter(), math.inf, ""
        words = [*python, *command(runner, options.env, seed)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, **shared) as process:
            timer = threading.Timer(options.limit, process.terminate)
            timer.start()
            for line in process.stdout:
                progress = line.strip() if "eval return" in line else progress
                if options.goal and number_after("eval return", line) >= options.goal:
                    result = time.perf_counter() - started
                    process.kill()
                    break
            timer.cancel()
        try:
            if result == math.inf and time.perf_counter() - started < options.limit:
                errors.seek(0)
                sys.exit(f"{runner} failed:\n{errors.read()}")
            if not options.goal:
                final = [f"--episodes={FINAL_EPISODES}", f"--seed={EVALUATION_SEED + seed}"]
                words = [*python, "-m", "rl_lightning.evaluate", "run", *final]
                result = number_after("(?i:return):?", subprocess.check_output(words, **shared))
        finally:
            free_cores.put(core)
    print(f"{runner}, seed {seed}: {result:,.0f}. Last: {progress}", file=sys.stderr, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runners", nargs="+", help="after --")
    parser.add_argument("--env", default="HalfCheetah-v5")
    parser.add_argument("--goal", type=float)
    parser.add_argument("--limit", type=float, required=True, help="seconds for each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cold", action="store_true", help="with an empty compile cache")
    parser.add_argument("--cores", type=int, nargs="+", default=sorted(os.sched_getaffinity(0)))
    options = parser.parse_args()
    for core in options.cores:
        free_cores.put(core)

    def show(result: float) -> str:
        return f"{result:,.0f}" if result < math.inf else f"over {options.limit:,.0f}"

    with ThreadPoolExecutor(len(options.cores)) as pool:
        runs = {
            r: [pool.submit(race, r, s, options) for s in options.seeds] for r in options.runners
        }
        for runner, futures in runs.items():
            results = [future.result() for future in futures]
            each = "; ".join(map(show, results))
            print(f"| `{runner}` | {show(statistics.median(results))} | {each} |", flush=True)


if __name__ == "__main__":
    main()
