"""One timed run of rl_lightning, with default logging and threads. Prints one line of JSON."""

import json
import sys
import tempfile
import time

import pytorch_lightning as pl
from cells import CELLS, Cell

import rl_lightning
from rl_lightning.registry import ALGORITHMS


class Stopwatch(pl.Callback):
    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.marks: list[tuple[float, int, int]] = []

    def on_train_batch_end(self, trainer, model, *_) -> None:
        if model.env_steps >= self.cell.settled:
            self.marks.append((time.perf_counter(), model.env_steps, model.updates))
        trainer.should_stop = model.env_steps >= self.cell.steps


def settings(cell: Cell) -> dict:
    return {
        "hidden_sizes": [cell.width] * 2,
        "batch_size": cell.batch_size,
        "warmup_steps": cell.warmup_steps,
    }


def main(name: str) -> None:
    cell = CELLS[name]
    algorithm = getattr(rl_lightning, ALGORITHMS[cell.algo].class_name)
    # A full-length run that is cut short, so that `compile: auto` chooses as it would for a user.
    model = algorithm(cell.env, steps=1_000_000, eval_episodes=0, **settings(cell))
    stopwatch = Stopwatch(cell)
    with tempfile.TemporaryDirectory() as out:
        rl_lightning.train(model, out, trainer={"callbacks": [stopwatch]})
    seconds, steps, updates = (
        b - a for a, b in zip(stopwatch.marks[0], stopwatch.marks[-1], strict=True)
    )
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates}))


if __name__ == "__main__":
    main(sys.argv[1])
