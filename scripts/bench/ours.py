"""rl_lightning as a runner, with default logging, `compile` and threads."""

import os
import sys
import time

import pytorch_lightning as pl
from cells import CELLS, WITH_OWN_DEFAULTS, Cell
from turns import next_turn, report

import rl_lightning
from rl_lightning.runs.launch import algorithm_class


class Turns(pl.Callback):
    """Waits where an env step begins, which need not be where a block does."""

    def on_train_start(self, trainer, model) -> None:
        collector, clock = model.experience.collector, model.clock
        step, stop, marks = collector.step, next_turn(), (time.perf_counter(), 0, 0)

        def step_in_turn():
            nonlocal stop, marks
            if clock.env_steps >= stop:
                now = (time.perf_counter(), clock.env_steps, clock.updates)
                report(*(b - a for a, b in zip(marks, now, strict=True)))
                try:
                    stop = clock.env_steps + next_turn()
                except SystemExit:
                    os._exit(0)  # without saving
                marks = (time.perf_counter(), *now[1:])
            return step()

        collector.step = step_in_turn


def build(cell: Cell, **changes):
    """The model and the Trainer's arguments, for a run of full length, as `auto` would see it."""
    settings = {"steps": 2_000_000, **cell.settings(), **changes}
    trainer = settings.pop("trainer", {})
    return algorithm_class({"algo": cell.algo})(cell.env, **settings), trainer


def main(name: str, device: str = "cpu") -> None:
    cell, asked = CELLS[name], {}
    if device == "cuda":  # where these two are not the defaults
        asked = {"compile": True}
        if not cell.rollout and "/" not in cell.env and cell.algo not in WITH_OWN_DEFAULTS:
            asked["buffer_on_device"] = True
    model, trainer = build(cell, **asked)
    trainer = {**trainer, "callbacks": [Turns()], "accelerator": device}
    if cell.plain_trainer:
        pl.Trainer(**trainer).fit(model)
    else:
        rl_lightning.train(model, "run", trainer=trainer)


if __name__ == "__main__":
    main(*sys.argv[1:])
