"""Stepping the training envs."""

from typing import Any, Protocol

import numpy as np

from rl_lightning import seeding
from rl_lightning.data.clock import Clock
from rl_lightning.envs.player import NotFiniteError, Player, Step
from rl_lightning.envs.task import Task
from rl_lightning.errors import TrainingError
from rl_lightning.messages import say
from rl_lightning.settings.config import Config


class Agent(Protocol):
    """All that the data layer knows about an algorithm."""

    def act(self, obs: np.ndarray) -> np.ndarray: ...

    def after_step(self, steps: list[Step]) -> None: ...

    def after_episode(self, env: int) -> None: ...


class Collector:
    """Steps every copy of the env once per call, and resets a copy as soon as its episode ends."""

    def __init__(self, task: Task, config: Config, clock: Clock, agent: Agent) -> None:
        self.task, self.clock, self.agent = task, clock, agent
        self.num_envs, self.seed = config.num_envs, config.seed
        self.players: list[Player] = []
        self.finished: list[tuple[float, int]] = []
        """The return and length of each episode that has ended, until someone takes them."""
        self._parked: list[dict[str, Any]] = []

    def open(self) -> list[int]:
        """Make the envs and bring them to where they were. Returns those that could not be."""
        self.players = [Player(self.task) for _ in range(self.num_envs)]
        lost = []
        try:
            for env, player in enumerate(self.players):
                if not self._parked:
                    player.reset(seeding.derive(self.seed, "env", env))
                elif not player.restore(self._parked[env]):
                    lost.append(env)
                    player.reset(seeding.derive(self.seed, f"env at {self.clock.env_steps}", env))
                    self.agent.after_episode(env)
        except NotFiniteError as error:
            raise self._dated(error, self.clock.env_steps) from None
        if lost:
            say(
                "The env did not return to its saved state, so the episode in progress ends as "
                "truncated. From here the run differs from an unbroken one."
            )
        return lost

    def close(self) -> None:
        try:
            self._parked = self.state_dict()
        finally:
            while self.players:
                self.players.pop().close()

    def restart(self) -> None:
        """Abandon the episodes in progress."""
        for env, player in enumerate(self.players):
            if player.length:
                player.reset()
                self.agent.after_episode(env)

    def step(self) -> list[Step]:
        actions: Any = self.agent.act(np.array([player.obs for player in self.players]))
        if isinstance(actions, np.ndarray) and actions.ndim == 1:
            actions = actions.tolist()  # Python's integers are quicker than NumPy's
        steps = []
        for env, player in enumerate(self.players):
            try:
                step = player.step(actions[env])
                if step.terminated or step.truncated:
                    self.finished.append((player.score, player.length))
                    player.reset()
                    self.agent.after_episode(env)
            except NotFiniteError as error:
                raise self._dated(error, self.clock.env_steps + env + 1) from None
            steps.append(step)
        self.clock.env_steps += len(steps)
        self.agent.after_step(steps)
        return steps

    @staticmethod
    def _dated(error: NotFiniteError, env_steps: int) -> TrainingError:
        return TrainingError(f"{error} is NaN or infinite at env step {env_steps}.")

    def state_dict(self) -> list[dict[str, Any]]:
        return [player.state_dict() for player in self.players] or self._parked

    def load_state_dict(self, state: list[dict[str, Any]]) -> None:
        self._parked = state
