"""The wrappers behind the env settings."""

from typing import Any

import gymnasium as gym


class RepeatAction(gym.Wrapper):
    """Hold each action for `repeats` steps, or until the episode ends, and sum the rewards."""

    def __init__(self, env: gym.Env, repeats: int) -> None:
        super().__init__(env)
        self.repeats = repeats

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        total: Any = 0.0
        for _ in range(self.repeats):
            obs, reward, terminated, truncated, info = self.env.step(action)
            total = total + reward
            if terminated or truncated:
                break
        return obs, total, terminated, truncated, info
