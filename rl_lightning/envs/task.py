"""An env's source together with the conversions for its spaces."""

import dataclasses
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_lightning.common.errors import InputError
from rl_lightning.envs import masks, spaces
from rl_lightning.envs.actions import actions_for, decode_batch
from rl_lightning.envs.counting import IndexObservations, is_countable
from rl_lightning.envs.make import EnvSource, make_envs
from rl_lightning.envs.observations import Observations, encode_batch, observations_for, split_batch
from rl_lightning.envs.vector import VectorCopy, clone
from rl_lightning.envs.wrappers import notice_unsaved_state
from rl_lightning.settings.config import EnvConfig

LARGEST_TABLE = 1_000_000


class UncountableError(InputError):
    """Whoever knows the algorithms adds those that need no table."""

    action_kind: str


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
        self.in_training: dict[int, Any] = {}
        """The envs that training is stepping, by their identity."""
        self.vector_size: int | None = None
        """How many copies the source has, if it is a vector env."""
        if not isinstance(env, SavedEnv):
            env = SavedEnv(env, self._probe(env))
        self.source, self.spaces = env
        self.id = self.source if isinstance(self.source, str) else None
        self.observation_space = spaces.rebuild(self.spaces["observation"])
        self.action_space = spaces.rebuild(self.spaces["action"])
        self.actions = actions_for(self.action_space, config.action_bins)
        self.actions.spec = dataclasses.replace(self.actions.spec, masked="masked" in self.spaces)
        self.observations = self._observations(wants_table)

    def _probe(self, source: EnvSource) -> dict[str, Any]:
        envs = make_envs(source, self.config, False, lambda env: env)
        with closing(envs[0]) as env:
            self.vector_size = len(envs) if isinstance(env.unwrapped, VectorCopy) else None
            notice_unsaved_state(env)
            found = _describe(env)
            if masks.apply_to(env.action_space, self.config) and masks.KEY in env.reset()[1]:
                found["masked"] = True
            return found

    def as_table(self) -> IndexObservations | None:
        """Observations as row numbers, if there are few enough of them."""
        space = self.observation_space
        rows = IndexObservations(space) if is_countable(space) else None
        return rows if rows and (rows.spec.states or 0) <= LARGEST_TABLE else None

    def _observations(self, wants_table: bool | None) -> Observations:
        if wants_table is not False and (rows := self.as_table()):
            return rows
        if wants_table:
            error = UncountableError(
                f"A table needs observations that can be counted, at most {LARGEST_TABLE:,} of "
                f"them, but {self.id or 'the env'} has {self.observation_space}."
            )
            error.action_kind = self.actions.spec.kind
            raise error
        return observations_for(self.observation_space, self.config.frame_stack)

    def make(self, render: bool = False) -> gym.Env:
        """One env by itself."""
        env = self.make_all(render=render)[0]
        if isinstance(env.unwrapped, VectorCopy):
            env.close()
            raise InputError(
                "This plays one episode at a time, which a vector env cannot. Give an id, or a "
                "function that returns a single env."
            )
        return env

    def make_all(self, render: bool = False, for_training: bool = False) -> list[gym.Env]:
        """One env, or every copy of a vector env."""
        if self.source is None:
            raise InputError(
                "This model was trained on an env that was made in Python, which a checkpoint "
                "does not hold. Pass it again: load_from_checkpoint(path, env=...), or --env."
            )

        def apart(env: Any) -> Any:
            """A ready env is for training only. `lambda: env` gives one object to all who ask."""
            if id(env.unwrapped) in self.in_training or (env is self.source and not for_training):
                return clone(env)
            if for_training:
                self.in_training[id(env.unwrapped)] = env
            return env

        envs = make_envs(self.source, self.config, render, apart)
        self.check_spaces(_describe(envs[0]))
        return envs

    def check_spaces(self, other: dict[str, Any], whose: str = "The env") -> None:
        for role in ("observation", "action"):
            if other[role] != self.spaces[role]:
                raise InputError(
                    f"{whose} and the model have different {role} spaces: "
                    f"{spaces.rebuild(other[role])} and {spaces.rebuild(self.spaces[role])}."
                )

    def predict(self, policy: Callable[..., np.ndarray], obs: Any, mask: Any = None) -> Any:
        """Apply a policy on canonical batches to one raw observation, or to a batch of them."""
        batch = split_batch(self.observation_space, obs)
        count = None if batch is None else len(batch)
        if count == 0:
            raise InputError("predict was given a batch of no observations.")
        inputs = [encode_batch(self.observations, [obs] if batch is None else batch)]
        if mask is not None:
            inputs.append(masks.for_batch(mask, self.actions.spec, count))
        actions = policy(*inputs)
        if batch is None:
            return self.actions.decode(actions[0])
        return decode_batch(self.actions, actions)


def _describe(env: gym.Env) -> dict[str, Any]:
    return {
        "observation": spaces.describe(env.observation_space),
        "action": spaces.describe(env.action_space),
    }
