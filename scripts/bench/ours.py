"""One timed run of rl_lightning, with default logging and threads. Prints one line of JSON."""

import json
import sys
import tempfile
import time

import pytorch_lightning as pl
from cells import CELLS, PRIORITIZED, Cell

import rl_lightning
from rl_lightning.registry import ALGORITHMS


class Stopwatch(pl.Callback):
    """Reads the clock where one env step begins, which need not be where a block does."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.marks: list[tuple[float, int, int]] = []

    def on_train_start(self, trainer, model) -> None:
        act = model.act

        def timed_act(obs):
            if model.env_steps in (self.cell.settled, self.cell.steps):
                self.marks.append((time.perf_counter(), model.env_steps, model.updates))
                trainer.should_stop = len(self.marks) == 2
            return act(obs)

        model.act = timed_act


def settings(cell: Cell) -> dict:
    shared = {"hidden_sizes": [cell.width] * 2, "batch_size": cell.batch_size}
    if cell.rollout is None:
        return {**shared, "warmup_steps": cell.warmup_steps, "train_every": 1}
    names = ("num_envs", "rollout_steps", "update_epochs")
    shared |= {"normalize_obs": False, "normalize_reward": False}  # as SB3 has no VecNormalize here
    return {**shared, **dict(zip(names, cell.rollout, strict=True))}


def main(name: str, device: str = "cpu") -> None:
    cell, switches = CELLS.get(name, PRIORITIZED), {}
    if name == "prioritized":
        switches["prioritized"] = True
    algorithm = getattr(rl_lightning, ALGORITHMS[cell.algo].class_name)
    # A full-length run that is cut short, so that `compile: auto` chooses as it would for a user.
    length = {"steps": 2_000_000, "eval_every": 0, "eval_episodes": 0}
    model = algorithm(cell.env, **length, **settings(cell), **switches)
    stopwatch = Stopwatch(cell)
    with tempfile.TemporaryDirectory() as out:
        rl_lightning.train(model, out, trainer={"callbacks": [stopwatch], "accelerator": device})
    seconds, steps, updates = (b - a for a, b in zip(*stopwatch.marks, strict=True))
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates}))


if __name__ == "__main__":
    main(*sys.argv[1:])
