"""A user's module, for studies."""

import os
import time
from pathlib import Path

from rl_lightning import DDPG, QLearning


class Flaky(QLearning):
    """Seed 0 raises and seed 1 kills its process, until a file says that they are mended."""

    def after_update(self):
        if self.updates == 120 and not Path("mended").exists():
            if self.config.seed == 0:
                raise ZeroDivisionError("my mistake")
            if self.config.seed == 1:
                os._exit(3)


class Slow(DDPG):
    def after_update(self):
        time.sleep(0.004)
