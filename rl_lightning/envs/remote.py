"""An env in a process of its own."""

import functools
import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import torch

from rl_lightning.common import seeding
from rl_lightning.common.children import Child

SECONDS_TO_CLOSE = 5
_START = "fork" if sys.platform == "linux" else None
"""A fork knows the envs that its parent registered, and does not run the user's script again."""


class RemoteEnv:
    """`send` starts a step and `step` waits for it, so that all copies can work at once.

    Gymnasium's AsyncVectorEnv would merge the copies' infos, and could not replay one episode.
    """

    def __init__(self, make: Callable[[], gym.Env], index: int, seed: int) -> None:
        start = functools.partial(_start, make, seed)
        self.child = Child(multiprocessing.get_context(_START), f"env {index}", start)
        self._sent = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(env, *arguments)`."""
        if self._sent:  # another copy failed in mid-step
            self.step(None)
        self.child.send((function, arguments))
        return self.child.receive()

    def reset(self, seed: int | None) -> Any:
        return self.call(_reset, seed)

    def send(self, action: Any) -> None:
        self.child.send((_step, (action,)))
        self._sent = True

    def step(self, action: Any) -> Any:
        if not self._sent:
            self.send(action)
        self._sent = False
        return self.child.receive()

    def close(self) -> None:
        self.child.send((_close, ()))
        with suppress(OSError):
            self.child.connection.poll(SECONDS_TO_CLOSE)
        self.child.close()


def _start(make: Callable[[], gym.Env], seed: int) -> Callable[[Any], Any]:
    torch.set_num_threads(1)  # a forked process has none of its parent's threads
    seeding.seed_globals(seed, "env process")
    env = make()
    return lambda request: request[0](env, *request[1])


def _reset(env: gym.Env, seed: int | None) -> Any:
    return env.reset(seed=seed)


def _step(env: gym.Env, action: Any) -> Any:
    return env.step(action)


def _close(env: gym.Env) -> None:
    env.close()
