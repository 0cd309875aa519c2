"""Every copy of the env, stepped together: in this process, in others, or as a vector env."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from gymnasium.vector import AutoresetMode

from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.envs.player import Player, Step
from rl_lightning.envs.remote import RemoteEnv
from rl_lightning.envs.task import Task
from rl_lightning.envs.vector import VectorCopy


class Team:
    """A copy is reset as soon as its episode ends, after `on_end` has seen its score."""

    def __init__(self, task: Task, envs: list[Any], on_end: Callable[[Player], Any]) -> None:
        self.players = [Player(task, env, index) for index, env in enumerate(envs)]
        self.on_end = on_end
        self.current = 0
        """The copy that was stepped last, which is the one to blame for an error."""
        self._is_remote = isinstance(envs[0], RemoteEnv)
        inner = getattr(envs[0], "unwrapped", None)
        self.vector = inner.lockstep if isinstance(inner, VectorCopy) else None
        self._resets_late = self.vector is not None and self.vector.mode is AutoresetMode.NEXT_STEP
        self._ended: set[int] = set()
        """The copies whose next step is only the filler with which a vector env resets them."""

    @staticmethod
    def training_envs(task: Task, count: int, seed: int) -> list[Any]:
        if task.config.subprocess_envs:
            return [RemoteEnv(task.make, i, seeding.derive(seed, "env", i)) for i in range(count)]
        envs = task.make_all(for_training=True)
        if isinstance(envs[0].unwrapped, VectorCopy) and len(envs) != count:
            raise InputError(f"num_envs is {count}, but the vector env has {len(envs)} copies.")
        return envs + [task.make_all(for_training=True)[0] for _ in range(count - len(envs))]

    def reset(self, seed: int | None) -> None:
        """For a vector env, whose copies can only begin together."""
        self._ended.clear()
        for player in self.players:
            player.reset(seed)

    def step(self, actions: Any) -> list[Step]:
        """The real steps: a copy that took a filler step has none."""
        if self.vector is not None:
            self.vector.send([player.decode(actions[player.index]) for player in self.players])
        elif self._is_remote:
            for player in self.players:
                player.env.send(player.decode(actions[player.index]))
        steps = []
        for self.current, player in enumerate(self.players):  # noqa: B020
            if self._ended and self.current in self._ended:
                self._ended.remove(self.current)
                player.reset()
                continue
            steps.append(step := player.step(actions[self.current]))
            if step.terminated or step.truncated:
                self.on_end(player)
                if self._resets_late:
                    self._ended.add(self.current)
                else:
                    player.reset()
        return steps

    def close(self) -> None:
        with ExitStack() as stack:
            for player in self.players:
                stack.callback(player.close)
