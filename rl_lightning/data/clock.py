"""How far a run has come, and where its next stops are."""

from collections.abc import Iterator
from dataclasses import dataclass

from rl_lightning.settings.config import Config
from rl_lightning.settings.schedule import crossings, next_multiple


@dataclass
class Clock:
    env_steps: int = 0
    updates: int = 0
    wall_seconds: float = 0.0
    evaluated_at: int = 0
    logged_at: int = 0
    updated_at: int = 0

    def epoch_end(self, config: Config) -> int:
        """An epoch is one evaluation interval."""
        return min(
            config.steps, next_multiple(self.evaluated_at, config.eval_every or config.steps)
        )

    def block_ends(self, config: Config, block_steps: int) -> Iterator[int]:
        """Where each block in the rest of this epoch stops. There is always at least one."""
        intervals = (block_steps, config.log_every, config.checkpoint_every or block_steps)
        stop, end = self.env_steps, self.epoch_end(config)
        while (stop := min(next_multiple(stop, interval) for interval in intervals)) < end:
            yield stop
        yield end

    def log_is_due(self, config: Config) -> bool:
        """The row at the end of an epoch waits for its evaluation."""
        crossed = crossings(self.logged_at, self.env_steps, config.log_every) > 0
        return crossed and self.env_steps < self.epoch_end(config)
