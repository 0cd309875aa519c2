"""Whole processes, from start to exit."""

import argparse
import json
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from cells import CELLS, STUDY_STEPS
from processes import HERE, Whole, header, ratios, row, run


def fit(name: str, cache: str, **changes: object) -> Whole:
    cell = CELLS[name]
    settings = {"algo": cell.algo, "env": cell.env, "steps": cell.whole_steps}
    flags = [f"--{key}={value}" for key, value in (settings | cell.settings() | changes).items()]
    # TMPDIR too, since Inductor keeps its precompiled headers there.
    return run("-m", "rl_lightning.fit", *flags, TORCHINDUCTOR_CACHE_DIR=cache, TMPDIR=cache)


def one_round(name: str) -> dict[str, Whole]:
    cell = CELLS[name]
    threads = 2 if max(cell.hidden_sizes) >= 256 else 1  # their best in the steady state
    with tempfile.TemporaryDirectory() as cache:
        sides = {"cold": fit(name, cache)}
        for peer in ("SB3", "SBX"):
            sides[peer] = run(HERE / "peer.py", peer, name, threads, "cpu", cell.whole_steps)
            if peer == "SB3":
                sides["warm"] = fit(name, cache)
    ours = int(re.search(r"([\d,]+) updates", sides["warm"].output)[1].replace(",", ""))
    if {ours} != {int(sides[peer].output.split()[-1]) for peer in ("SB3", "SBX")}:
        sys.exit(f"{name}: the numbers of updates differ: {sides}")
    return sides


def table(names: list[str], options: argparse.Namespace) -> None:
    order = ("cold", "warm", "SB3", "SBX")
    pairs = (("SB3", "cold"), ("SB3", "warm"), ("SBX", "warm"))
    titles = [f"{top} / {bottom}" for top, bottom in pairs]
    header("Cell", "Cold, s", "Warm", "SB3", "SBX", *titles, "Peak MB: ours; SB3; SBX")
    for name in names:
        rounds = [one_round(name) for _ in range(options.rounds)]
        seconds = {side: [sides[side].seconds for sides in rounds] for side in order}
        memory = (f"{max(sides[side].megabytes for sides in rounds):,.0f}" for side in order[1:])
        row(
            name,
            *(f"{median(seconds[side]):.0f}" for side in order),
            *(ratios(seconds[top], seconds[bottom]) for top, bottom in pairs),
            "; ".join(memory),
        )


def auto(names: list[str]) -> None:
    """Where `compile: auto` changes its mind, and so loses the most."""
    from ours import build

    from rl_lightning.acceleration.planning import updates_worth_compiling

    header("Cell", "Updates", "Eager, s", "Compiled, warm", "Compiled, cold")
    for name in names:
        cell = CELLS[name]
        updates = round(updates_worth_compiling(*build(cell)[0].update_size()))
        steps = updates * cell.batch_size // cell.rollout[1] if cell.rollout else updates
        steps += 0 if cell.rollout else cell.warmup_steps
        with tempfile.TemporaryDirectory() as cache:
            cold, *turns = (
                fit(name, cache, steps=steps, compile=choice).seconds
                for choice in (True, False, True, True, False)
            )
        eager, warm = (turns[0] + turns[3]) / 2, (turns[1] + turns[2]) / 2
        row(name, f"{updates:,}", *(f"{seconds:.1f}" for seconds in (eager, warm, cold)))


def study() -> None:
    """Twenty short runs of td3-small, with a warm compile cache."""
    cell = CELLS["td3-small"]
    base = {"algo": cell.algo, "env": cell.env, "steps": STUDY_STEPS, "eval_every": 0}
    base |= {"hidden_sizes": cell.hidden_sizes, "batch_size": cell.batch_size}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:

        def ours(seeds: int, jobs: int) -> float:
            Path(file.name).write_text(json.dumps({"base": base, "seeds": seeds}))
            return run("-m", "rl_lightning.ablate", file.name, "--jobs", jobs).seconds

        _, one, two = ours(2, 1), ours(20, 1), ours(20, 2)
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as loop:
        list(loop.map(lambda _: run(HERE / "peer.py", "SB3", "study", 1), range(20)))
    header("Runs", "--jobs 1, s", "--jobs 2", "SB3, two at a time")
    row(20, f"{one:.0f}", f"{two:.0f}", f"{time.perf_counter() - started:.0f}")
