"""A value that moves as training goes on."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from rl_lightning.common.errors import InputError


@dataclass(frozen=True)
class Schedule:
    """From `start` to `end` over `steps` env steps (default: the whole run), then constant."""

    start: float
    end: float
    steps: int | None = None
    shape: Literal["linear", "cosine", "exponential"] = "linear"

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise InputError("a schedule needs at least one step")
        if self.shape == "exponential" and self.start * self.end <= 0:
            raise InputError("an exponential schedule cannot reach or cross zero")

    def at(self, env_steps: int, budget: int) -> float:
        progress = env_steps / (self.steps or budget)
        if progress >= 1:
            return self.end
        if self.shape == "exponential":
            return self.start * math.pow(self.end / self.start, progress)
        if self.shape == "cosine":
            progress = (1 - math.cos(math.pi * progress)) / 2
        return self.start + (self.end - self.start) * progress


def value_at(setting: float | Schedule, env_steps: int, budget: int) -> float:
    return setting.at(env_steps, budget) if isinstance(setting, Schedule) else setting


def next_multiple(steps: int, interval: int) -> int:
    """The first multiple of `interval` after `steps`."""
    return (steps // interval + 1) * interval


def crossings(before: int, after: int, interval: int) -> int:
    """How many multiples of `interval` lie in (before, after]. Several envs can jump over one."""
    return after // interval - before // interval
