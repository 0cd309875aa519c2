"""Whether memory and the time per step stay flat in a long run, and what saving costs.

flat    ten times the default run of ddpg, with a buffer that is full after the first tenth
saving  a run that fills a buffer with a million HalfCheetah transitions, then learns from it
"""

import argparse
import tempfile
import time

import numpy as np
import psutil
import pytorch_lightning as pl

from rl_lightning import DDPG, TD3, train


class Gauge(pl.Callback):
    def __init__(self) -> None:
        self.readings: list[tuple[float, int, int]] = []
        self.saves: list[float] = []

    def on_train_start(self, trainer, model) -> None:
        save = trainer.save_checkpoint

        def timed_save(*arguments, **named) -> None:
            started = time.perf_counter()
            save(*arguments, **named)
            self.saves.append(time.perf_counter() - started)

        trainer.save_checkpoint = timed_save

    def on_train_epoch_end(self, trainer, model) -> None:
        resident = psutil.Process().memory_info().rss
        self.readings.append((time.perf_counter(), model.env_steps, resident))


def watch(model) -> Gauge:
    gauge = Gauge()
    with tempfile.TemporaryDirectory() as out:
        train(model, out, trainer={"callbacks": [gauge], "enable_progress_bar": False})
    total, saving = model.clock.wall_seconds, sum(gauge.saves)
    print(f"Saving took {saving:.1f} s of {total:.0f} ({saving / total:.1%}).")
    print(f"The longest of {len(gauge.saves)} saves took {max(gauge.saves):.2f} s.")
    return gauge


def flat() -> None:
    default = DDPG().config.steps
    readings = np.array(watch(DDPG(steps=10 * default, buffer_size=default)).readings)
    tenths = readings[readings[:, 1] % default == 0]
    print("Env steps, MB, µs a step:")
    for (_, steps, resident), change in zip(tenths[1:], np.diff(tenths, axis=0), strict=True):
        print(f"{steps:9,.0f} {resident / 1e6:7.1f} {1e6 * change[0] / change[1]:5.0f}")


def saving() -> None:
    watch(TD3("HalfCheetah-v5", steps=1_020_000, warmup_steps=1_000_000, eval_episodes=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=["flat", "saving"])
    {"flat": flat, "saving": saving}[parser.parse_args().check]()
