"""The wrappers behind the env settings."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rl_lightning.common.errors import InputError
from rl_lightning.common.messages import say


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


class ObserveFrames(gym.ObservationWrapper):
    """Replace each observation with the rendered frame, resized to a square."""

    def __init__(self, env: gym.Env, side: int) -> None:
        super().__init__(env)
        if env.render_mode != "rgb_array":
            raise InputError('from_pixels needs an env that is made with render_mode="rgb_array".')
        self.side = side
        self.observation_space = gym.spaces.Box(0, 255, (side, side, 3), np.uint8)

    def observation(self, observation: Any) -> np.ndarray:
        frame = Image.fromarray(np.asarray(self.env.render(), np.uint8)).convert("RGB")
        return np.asarray(frame.resize((self.side, self.side), Image.Resampling.BOX))


def notice_unsaved_state(env: gym.Env) -> None:
    """Each copy of these wrappers has statistics of its own, which no checkpoint holds."""
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.NormalizeObservation | gym.wrappers.NormalizeReward):
            say(
                f"The wrapper {type(env).__name__} starts afresh in each evaluation, and is not "
                "saved. The settings normalize_obs and normalize_reward are shared and saved."
            )
        env = env.env
