"""The work that is timed. Both sides get the same networks, batches and number of updates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    algo: str
    env: str
    width: int
    batch_size: int
    steps: int
    """The steady state is timed from `settled` to here."""
    settled: int = 1_500
    warmup_steps: int = 1_000


CELLS = {
    "td3-small": Cell("td3", "Pendulum-v1", width=64, batch_size=128, steps=5_500),
    "ddpg-large": Cell("ddpg", "HalfCheetah-v5", width=256, batch_size=256, steps=3_000),
    "td3-large": Cell("td3", "HalfCheetah-v5", width=256, batch_size=256, steps=3_000),
}
