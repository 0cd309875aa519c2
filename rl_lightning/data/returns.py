"""Discounted sums of the rewards that were really received."""

from collections.abc import Sequence

from rl_lightning.envs.player import Step


class RunningReturns:
    """G <- r + gamma * G for each env: as large as a return, but known without looking ahead.

    It runs on through a time limit, as the values that an agent learns do.
    """

    def __init__(self, num_envs: int, gamma: float) -> None:
        self.gamma = gamma
        self.carried = [0.0] * num_envs

    def push(self, steps: Sequence[Step]) -> list[float]:
        returns = [
            step.reward + self.gamma * g for step, g in zip(steps, self.carried, strict=True)
        ]
        for env, step in enumerate(steps):
            # Undiscounted, a sum that ran through time limits would grow for ever.
            ended = step.terminated or (step.truncated and self.gamma == 1)
            self.carried[env] = 0.0 if ended else returns[env]
        return returns
