"""An env's source together with the conversions for its spaces."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_lightning.envs import spaces
from rl_lightning.envs.actions import actions_for
from rl_lightning.envs.counting import IndexObservations, is_countable
from rl_lightning.envs.make import EnvSource, make_env
from rl_lightning.envs.observations import Observations, observations_for, split_batch
from rl_lightning.errors import InputError
from rl_lightning.settings.config import EnvConfig

LARGEST_TABLE = 1_000_000


class SavedEnv(NamedTuple):
    """What a checkpoint knows about its env. `source` is None if it came from a function."""

    source: EnvSource | None
    spaces: dict[str, Any]


class Task:
    """Training, evaluation and `predict` all convert through this one object."""

    def __init__(
        self, env: EnvSource | SavedEnv, config: EnvConfig, wants_table: bool | None = False
    ) -> None:
        """`wants_table` asks for observations as row numbers. None does so if they are few."""
        self.config = config
        if not isinstance(env, SavedEnv):
            with closing(make_env(env, config)) as probe:
                env = SavedEnv(env, _describe(probe))
        self.source, self.spaces = env
        self.id = self.source if isinstance(self.source, str) else None
        self.observation_space = spaces.rebuild(self.spaces["observation"])
        self.action_space = spaces.rebuild(self.spaces["action"])
        self.observations = self._observations(wants_table)
        self.actions = actions_for(self.action_space, config.action_bins)

    def _observations(self, wants_table: bool | None) -> Observations:
        space = self.observation_space
        if wants_table is not False and is_countable(space):
            rows = IndexObservations(space)
            if rows.spec.states and rows.spec.states <= LARGEST_TABLE:
                return rows
        if wants_table:
            raise InputError(
                f"A table needs observations that can be counted, at most {LARGEST_TABLE:,} of "
                f"them, but {self.id or 'the env'} has {space}. Use a network, as dqn does."
            )
        return observations_for(space, self.config.frame_stack)

    def make(self, render: bool = False) -> gym.Env:
        if self.source is None:
            raise InputError(
                "This model was trained on an env made by a function, which a checkpoint does "
                "not hold. Pass it again: load_from_checkpoint(path, env=...), or --env."
            )
        env = make_env(self.source, self.config, render)
        self.check_spaces(_describe(env))
        return env

    def check_spaces(self, other: dict[str, Any]) -> None:
        for role, description in other.items():
            if description != self.spaces[role]:
                raise InputError(
                    f"The env and the model have different {role} spaces: "
                    f"{spaces.rebuild(description)} and {spaces.rebuild(self.spaces[role])}."
                )

    def predict(self, policy: Callable[[np.ndarray], np.ndarray], obs: Any) -> Any:
        """Apply a policy on canonical batches to one raw observation, or to a batch of them."""
        batch = split_batch(self.observation_space, obs)
        if batch is None:
            return self.actions.decode(policy(np.array([self.observations.encode(obs)]))[0])
        actions = policy(np.stack([self.observations.encode(one) for one in batch]))
        return np.stack([self.actions.decode(action) for action in actions])


def _describe(env: gym.Env) -> dict[str, Any]:
    return {
        "observation": spaces.describe(env.observation_space),
        "action": spaces.describe(env.action_space),
    }
