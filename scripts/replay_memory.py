"""How much the process grows while 100,000 steps of Pong fill the replay buffer. Linux only."""

import resource
import tempfile
from pathlib import Path

import pytorch_lightning as pl

from rl_lightning import DQN, train

FIRST, LAST = 1_000, 101_000


class Gauge(pl.Callback):
    def __init__(self) -> None:
        self.resident: dict[int, int] = {}

    def on_train_batch_end(self, trainer, model, *_) -> None:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        self.resident[model.env_steps] = pages * resource.getpagesize()


if __name__ == "__main__":
    gauge = Gauge()
    model = DQN("ALE/Pong-v5", steps=LAST, warmup_steps=LAST, eval_episodes=0, eval_every=0)
    with tempfile.TemporaryDirectory() as out:
        train(model, out, trainer={"callbacks": [gauge]})
    grown = gauge.resident[LAST] - gauge.resident[FIRST]
    print(f"{grown / 1e6:,.0f} MB for 100,000 transitions: {grown / 1e8:.2f} GB for a million")
