"""One copy of an env, stepped in canonical form and able to return to where it was."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_lightning.common.errors import TrainingError
from rl_lightning.envs import masks
from rl_lightning.envs.remote import RemoteEnv
from rl_lightning.envs.task import Task
from rl_lightning.settings.fields import plain

LONGEST_REPLAY = 100_000
"""Actions are kept for this many steps of an episode, so that an endless one uses flat memory."""


class Step(NamedTuple):
    """One decision and what followed. At an episode's end `next_obs` is its final observation."""

    obs: np.ndarray
    action: np.ndarray
    reward: float
    next_obs: np.ndarray
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    env: int = 0
    """Which copy of the env."""
    mask: np.ndarray | None = None
    next_mask: np.ndarray | None = None


class NotFiniteError(TrainingError):
    """Raised with the name of the field. Whoever counts the steps adds when it happened."""


class Player:
    """Pickling does not restore a simulator. Replaying the episode from its reset usually does."""

    def __init__(self, task: Task, env: Any = None, index: int = 0) -> None:
        self.env: Any = task.make() if env is None else env
        self.index = index
        self._encode, self._decode = task.observations.encode, task.actions.decode
        is_continuous = task.actions.spec.kind in ("continuous", "unbounded")
        self.decode = self._checked_decode if is_continuous else self._decode
        self._masks = masks.Reader(task.action_space, task.actions.spec, task.config)
        self._clip_rewards = task.config.clip_rewards
        self._check_obs = task.observations.spec.dtype == "float32"

    def reset(self, seed: int | None = None) -> None:
        """Start an episode. The first needs a seed; later ones go on drawing from it."""
        if seed is not None:
            self._seed = seed
        self._rng_before_reset = self._inside(_rng_state) if seed is None else None
        self._actions: list[np.ndarray] = []
        self.score, self.length = 0.0, 0
        raw, info = self.env.reset(seed=seed)
        self.obs, self.mask = self._observe(raw), self._masks.read(info, False)

    def _checked_decode(self, action: np.ndarray) -> Any:
        if not _is_finite(action):
            raise NotFiniteError("The policy's action")
        return self._decode(action)

    def step(self, action: np.ndarray) -> Step:
        raw, reward, terminated, truncated, info = self.env.step(self.decode(action))
        obs, mask, terminated, truncated = self.obs, self.mask, bool(terminated), bool(truncated)
        self.obs, reward = self._observe(raw), _as_number(reward)
        if mask is not None or masks.KEY in info:
            self.mask = self._masks.read(info, terminated or truncated)
        self.score += reward
        self.length += 1
        if self.length <= LONGEST_REPLAY:
            self._actions.append(action)
        if self._clip_rewards:
            reward = min(max(reward, -1.0), 1.0)
        return Step(
            obs, action, reward, self.obs, terminated, truncated, info, self.index, mask, self.mask
        )

    def _observe(self, raw: Any) -> np.ndarray:
        obs = self._encode(raw)
        if self._check_obs and not _is_finite(obs):
            raise NotFiniteError("The env's observation")
        return obs

    def _inside(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(env, *arguments)`, in the process where the env is."""
        if isinstance(self.env, RemoteEnv):
            return self.env.call(function, *arguments)
        return function(self.env, *arguments)

    def close(self) -> None:
        self.env.close()

    def state_dict(self) -> dict[str, Any]:
        return {
            "seed": self._seed,
            "rng_before_reset": self._rng_before_reset,
            "actions": np.array(self._actions),
            "obs": self.obs,
            "score": self.score,
            "length": self.length,
            "rng": self._inside(_rng_state),
        }

    def restore(self, state: dict[str, Any]) -> bool:
        """Replay the saved episode, and say whether it arrived where it was."""
        self.reset(state["seed"])
        if state["rng_before_reset"] is not None:
            self._inside(_set_rng_state, state["rng_before_reset"])
            self.reset()
        for action in state["actions"]:
            step = self.step(action)
            if step.terminated or step.truncated:
                return False
        same = (self.score, self.length) == (state["score"], state["length"])
        same = same and np.array_equal(self.obs, state["obs"])
        return same and self._inside(_rng_state) == state["rng"]


def inputs(players: Sequence[Player]) -> tuple[np.ndarray, ...]:
    """What a policy is called with: the observations, and the action masks if there are any."""
    obs = np.array([player.obs for player in players])
    return (obs,) if players[0].mask is None else (obs, np.array([p.mask for p in players]))


def _bit_generator(env: gym.Env) -> Any:
    """dm_control has the older RandomState in place of a Generator."""
    return getattr(env.unwrapped.np_random, "_bit_generator", None)


def _rng_state(env: gym.Env) -> Any:
    bits = _bit_generator(env)
    return bits and plain(bits.state)


def _set_rng_state(env: gym.Env, state: Any) -> None:
    _bit_generator(env).state = state


def _is_finite(values: np.ndarray) -> bool:
    """At every step, where each NumPy call counts."""
    if values.ndim == 1 and len(values) <= 32:
        return math.isfinite(sum(values.tolist()))
    return np.count_nonzero(np.isfinite(values)) == values.size


def _as_number(reward: Any) -> float:
    if not isinstance(reward, (float, int)):
        if reward is None or np.size(reward) != 1:
            raise TrainingError(f"The env's reward should be one number, not {reward!r}.")
        reward = np.asarray(reward).item()
    if not math.isfinite(reward):
        raise NotFiniteError("The env's reward")
    return float(reward)
