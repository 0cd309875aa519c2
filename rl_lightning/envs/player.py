"""One copy of an env, stepped in canonical form and able to return to where it was."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_lightning.envs.task import Task
from rl_lightning.errors import TrainingError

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


class NotFiniteError(TrainingError):
    """Raised with the name of the field. Whoever counts the steps adds when it happened."""


class Player:
    """Pickling does not restore a simulator. Replaying the episode from its reset usually does."""

    def __init__(self, task: Task, render: bool = False) -> None:
        self.env = task.make(render)
        self._encode, self._decode = task.observations.encode, task.actions.decode
        self._clip_rewards = task.config.clip_rewards
        self._check_obs = task.observations.spec.dtype == "float32"
        self._check_action = task.actions.spec.kind in ("continuous", "unbounded")

    def reset(self, seed: int | None = None) -> None:
        """Start an episode. The first needs a seed; later ones go on drawing from it."""
        if seed is not None:
            self._seed = seed
        self._rng_before_reset = self._rng_state() if seed is None else None
        self._actions: list[np.ndarray] = []
        self.score, self.length = 0.0, 0
        self.obs = self._observe(self.env.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Step:
        if self._check_action and not _is_finite(action):
            raise NotFiniteError("The policy's action")
        raw, reward, terminated, truncated, info = self.env.step(self._decode(action))
        obs, self.obs, reward = self.obs, self._observe(raw), _as_number(reward)
        self.score += reward
        self.length += 1
        if self.length <= LONGEST_REPLAY:
            self._actions.append(action)
        if self._clip_rewards:
            reward = min(max(reward, -1.0), 1.0)
        return Step(obs, action, reward, self.obs, bool(terminated), bool(truncated), info)

    def _observe(self, raw: Any) -> np.ndarray:
        obs = self._encode(raw)
        if self._check_obs and not _is_finite(obs):
            raise NotFiniteError("The env's observation")
        return obs

    def _rng_state(self) -> Any:
        rng = self.env.unwrapped.np_random
        return rng.bit_generator.state if isinstance(rng, np.random.Generator) else None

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
            "rng": self._rng_state(),
        }

    def restore(self, state: dict[str, Any]) -> bool:
        """Replay the saved episode, and say whether it arrived where it was."""
        self.reset(state["seed"])
        if state["rng_before_reset"] is not None:
            self.env.unwrapped.np_random.bit_generator.state = state["rng_before_reset"]
            self.reset()
        for action in state["actions"]:
            step = self.step(action)
            if step.terminated or step.truncated:
                return False
        same = (self.score, self.length) == (state["score"], state["length"])
        return same and np.array_equal(self.obs, state["obs"]) and self._rng_state() == state["rng"]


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
