"""The work that is timed. Both sides get the same networks, batches and number of updates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    algo: str
    env: str
    width: int
    batch_size: int
    settled: int
    steps: int
    """The steady state is timed from env step `settled` to this one."""
    warmup_steps: int = 1_000
    rollout: tuple[int, int, int] | None = None
    """On-policy: copies of the env, steps of each, and epochs."""


CELLS = {
    "td3-small": Cell("td3", "Pendulum-v1", 64, 128, 1_500, 5_500),
    "sac-small": Cell("sac", "Pendulum-v1", 64, 128, 1_500, 4_500),
    "dqn-small": Cell("dqn", "CartPole-v1", 64, 64, 1_500, 9_500),
    "ppo-small": Cell("ppo", "CartPole-v1", 64, 256, 10_240, 112_640, rollout=(8, 128, 4)),
    "ppo-mujoco": Cell("ppo", "HalfCheetah-v5", 64, 64, 4_096, 20_480, rollout=(1, 2_048, 10)),
    "ddpg-large": Cell("ddpg", "HalfCheetah-v5", 256, 256, 1_250, 2_500),
    "td3-large": Cell("td3", "HalfCheetah-v5", 256, 256, 1_250, 2_500),
    "sac-large": Cell("sac", "HalfCheetah-v5", 256, 256, 1_250, 2_250),
}
FULL_BUFFER = 1_000_000
PRIORITIZED = Cell(
    "dqn", "CartPole-v1", 64, 64, FULL_BUFFER + 1_000, FULL_BUFFER + 31_000, FULL_BUFFER
)
"""dqn-small once a million transitions have been collected."""
STUDY_STEPS = 11_000
