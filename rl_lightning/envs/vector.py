"""A Gymnasium vector env, in any autoreset mode, as ordinary envs that move in lockstep."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rl_lightning.common.errors import InputError


class Lockstep:
    """Steps the vector env once for all copies, and holds each copy's share until it asks."""

    def __init__(self, env: VectorEnv, owned: bool) -> None:
        inner = env.unwrapped
        # The attribute first: Gymnasium writes the mode into metadata that a whole class shares.
        mode = getattr(inner, "autoreset_mode", env.metadata.get("autoreset_mode"))
        self.mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        if self.mode is AutoresetMode.SAME_STEP and isinstance(inner, SyncVectorEnv):
            inner.envs = [_copying(one) for one in inner.envs]
        elif self.mode is AutoresetMode.SAME_STEP and isinstance(inner, AsyncVectorEnv):
            given, env = env, clone(env)
            if owned:
                given.close()
            owned = True
        self.env, self.owned = env, owned
        self.results: list[Any] = []
        self.starts: dict[int, tuple[Any, dict[str, Any]]] = {}
        """The first observation and info of each copy that has been reset and has yet to ask."""
        self._ended = np.zeros(env.num_envs, bool)

    def reset(self, seed: int | None) -> None:
        self._ended[:] = False
        self.starts = dict(enumerate(self._split(*self.env.reset(seed=seed))))

    def send(self, actions: Sequence[Any]) -> None:
        env, space = self.env, self.env.single_action_space
        batch: Any = create_empty_array(space, env.num_envs)
        obs, reward, terminated, truncated, info = env.step(concatenate(space, actions, batch))
        shares, ended = self._split(obs, info), np.logical_or(terminated, truncated)
        fresh = self._ended if self.mode is AutoresetMode.NEXT_STEP else ended
        self._ended, starts = ended, list(shares)
        if self.mode is AutoresetMode.SAME_STEP:
            for index in np.flatnonzero(ended):
                its_info = starts[index][1]
                shares[index] = (its_info["final_obs"], its_info.get("final_info", {}))
        elif self.mode is AutoresetMode.DISABLED and ended.any():
            shares = copy.deepcopy(shares)
            starts = self._split(*env.reset(options={"reset_mask": ended.copy()}))
        self.starts = {index: starts[index] for index in np.flatnonzero(fresh).tolist()}
        self.results = [
            (one, *rest, its_info)
            for (one, its_info), *rest in zip(shares, reward, terminated, truncated, strict=True)
        ]

    def _split(self, obs: Any, info: Any) -> list[tuple[Any, dict[str, Any]]]:
        each = enumerate(iterate(self.env.observation_space, obs))
        return [(one, info[i] if isinstance(info, list) else _info_of(info, i)) for i, one in each]


def _info_of(info: dict[str, Any], index: int) -> dict[str, Any]:
    """`_name` says which copies have `name`."""
    own = {}
    for name, value in info.items():
        is_flag = str(name).startswith("_") and name[1:] in info
        if is_flag or (f"_{name}" in info and not info[f"_{name}"][index]):
            continue
        if isinstance(value, dict):
            own[name] = _info_of(value, index)
        else:
            own[name] = value[index] if isinstance(value, np.ndarray) and value.ndim else value
    return own


class VectorCopy(gym.Env):
    def __init__(self, lockstep: Lockstep, index: int) -> None:
        self.lockstep, self.index = lockstep, index
        self.observation_space = lockstep.env.single_observation_space
        self.action_space = lockstep.env.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Unless this copy has just been reset, all of them are."""
        if self.index not in self.lockstep.starts:
            self.lockstep.reset(seed)
        return self.lockstep.starts.pop(self.index)

    def step(self, action: Any) -> Any:
        """The action has been sent already, with the others'."""
        return self.lockstep.results[self.index]

    def close(self) -> None:
        if self.lockstep.owned:
            self.lockstep.owned = False
            self.lockstep.env.close()


def copies(env: VectorEnv, owned: bool) -> list[gym.Env]:
    lockstep = Lockstep(env, owned)
    return [VectorCopy(lockstep, index) for index in range(env.num_envs)]


def clone(env: Any) -> Any:
    """With its wrappers as they are now. Subprocesses cannot be copied, so they are made anew."""
    inner, known = env.unwrapped, {}
    if isinstance(inner, AsyncVectorEnv):
        known[id(inner)] = AsyncVectorEnv(
            [functools.partial(_make_copying, make) for make in inner.env_fns],
            shared_memory=inner.shared_memory,
            context=inner.context,
            autoreset_mode=inner.autoreset_mode,
        )
    try:
        return copy.deepcopy(env, known)
    except (TypeError, copy.Error, RuntimeError) as error:
        raise InputError(
            f"Each use needs an env of its own, and this one cannot be copied: {error}. Give a "
            "function that makes a new env each time."
        ) from None


class _CopyFinal(gym.Wrapper):
    """In SAME_STEP mode, Gymnasium's reset overwrites a final observation that the env reuses."""

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        return copy.deepcopy(result) if result[2] or result[3] else result


def _copying(env: gym.Env) -> gym.Env:
    return env if isinstance(env, _CopyFinal) else _CopyFinal(env)


def _make_copying(make: Callable[[], gym.Env]) -> gym.Env:
    return _copying(make())
