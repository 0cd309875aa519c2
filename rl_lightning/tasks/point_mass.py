"""A continuous task that is cheap to render, for learning from pixels."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rl_lightning.common.errors import InputError

SIDE = 64
RADIUS = 0.2


class PointMass(gym.Env[np.ndarray, np.ndarray]):
    """Push a disc, which has momentum, to the middle of a square. Each step costs the distance.

    The observation is position and velocity. A rendered frame shows the position only.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 20}  # type: ignore[misc]

    def __init__(self, render_mode: str | None = None, dimensions: int = 2) -> None:
        if render_mode and dimensions != 2:
            raise InputError(f"PointMass can be rendered in 2 dimensions, not {dimensions}.")
        self.render_mode, self.dimensions = render_mode, dimensions
        self.observation_space = gym.spaces.Box(-1, 1, (2 * dimensions,))
        self.action_space = gym.spaces.Box(-1, 1, (dimensions,))
        self._pixel_centres = np.linspace(-1 - RADIUS, 1 + RADIUS, SIDE)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1, self.dimensions)
        self.velocity = np.zeros(self.dimensions)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.velocity = 0.8 * self.velocity + 0.2 * np.clip(action, -1, 1)
        self.position = np.clip(self.position + 0.15 * self.velocity, -1, 1)
        return self._observe(), -float(np.linalg.norm(self.position)), False, False, {}

    def _observe(self) -> np.ndarray:
        return np.concatenate([self.position, self.velocity], dtype=np.float32)

    def render(self) -> np.ndarray:
        x, y = self._pixel_centres - self.position[:, None]
        depth = (RADIUS - np.hypot(x, y[::-1, None])) * SIDE / 2  # in pixels, for a soft edge
        return (depth.clip(0, 1)[..., None] * (255, 200, 80)).astype(np.uint8)
