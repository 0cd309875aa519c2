"""Stepping the training envs."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from rl_lightning.common import seeding
from rl_lightning.common.errors import TrainingError
from rl_lightning.common.messages import say
from rl_lightning.common.ranks import ranks
from rl_lightning.data.clock import Clock
from rl_lightning.envs.player import NotFiniteError, Player, Step, inputs
from rl_lightning.envs.task import Task
from rl_lightning.envs.team import Team
from rl_lightning.settings.config import Config


class Agent(Protocol):
    """All that the data layer knows about an algorithm."""

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray: ...

    def extras(self, step: Step) -> Mapping[str, Any]: ...

    def after_step(self, steps: list[Step]) -> None: ...

    def after_episode(self, env: int) -> None: ...


class Collector:
    """Asks the agent for actions, steps every copy of the env, and moves the clock."""

    def __init__(self, task: Task, config: Config, clock: Clock, agent: Agent) -> None:
        self.task, self.clock, self.agent = task, clock, agent
        self.num_envs, self.seed = config.num_envs, config.seed
        self.team: Any = None
        self.finished: list[tuple[float, int]] = []
        """The return and length of each episode that has ended, until someone takes them."""
        self._parked: list[dict[str, Any]] = []

    def open(self) -> list[int]:
        """Make the envs and bring them to where they were. Returns those that could not be."""
        envs = Team.training_envs(self.task, self.num_envs, self.seed)
        self.team = Team(self.task, envs, self._on_end)
        try:
            lost = [player.index for player in self.team.players if not self._begin(player)]
        except NotFiniteError as error:
            raise _dated(error, self.clock.env_steps) from None
        if lost:
            say(
                "The env did not return to its saved state, so the episode in progress ends as "
                "truncated. From here the run differs from an unbroken one."
            )
        return lost

    def _begin(self, player: Player) -> bool:
        env = player.index
        if not self._parked:
            player.reset(seeding.derive(self.seed, "env", env))
        elif self.team.vector or not player.restore(self._parked[env]):
            player.reset(seeding.derive(self.seed, f"env at {self.clock.env_steps}", env))
            self.agent.after_episode(env)
            return False
        return True

    def close(self) -> None:
        try:
            self._parked = self.state_dict()
        finally:
            team, self.team = self.team, None
            self.task.in_training.clear()
            if team is not None:
                team.close()

    def restart(self) -> None:
        """Abandon the episodes in progress."""
        begun = [player for player in self.team.players if player.length]
        if begun and self.team.vector:
            self.team.reset(None)
        for player in begun:
            if not self.team.vector:
                player.reset()
            self.agent.after_episode(player.index)

    def step(self) -> list[Step]:
        team, steps = self.team, list[Step]()
        while not steps:
            actions: Any = self.agent.act(*inputs(team.players))
            if isinstance(actions, np.ndarray) and actions.ndim == 1:
                actions = actions.tolist()  # Python's integers are quicker than NumPy's
            try:
                steps = team.step(actions)
            except NotFiniteError as error:
                raise _dated(error, self.clock.env_steps + team.current + 1) from None
            except Exception as error:
                error.add_note(f"This was at env step {self.clock.env_steps + team.current + 1}.")
                raise
        self.clock.env_steps += len(steps) * ranks.count
        self.agent.after_step(steps)
        return steps

    def extras(self, step: Step) -> Mapping[str, Any]:
        """The agent's, and the action masks, which no variant can then leave out."""
        extras = self.agent.extras(step)
        if step.mask is None:
            return extras
        return {**extras, "action_mask": step.mask, "next_action_mask": step.next_mask}

    def _on_end(self, player: Player) -> None:
        self.finished.append((player.score, player.length))
        self.agent.after_episode(player.index)

    def state_dict(self) -> list[dict[str, Any]]:
        return [p.state_dict() for p in self.team.players] if self.team else self._parked

    def load_state_dict(self, state: list[dict[str, Any]]) -> None:
        self._parked = state


def _dated(error: NotFiniteError, env_steps: int) -> TrainingError:
    return TrainingError(f"{error} is NaN or infinite at env step {env_steps}.")
