"""The continuous bandit of Silver et al. 2014, section 5.1."""

from typing import Any

import gymnasium as gym
import numpy as np


class QuadraticBandit(gym.Env[np.ndarray, np.ndarray]):
    """One step, which costs (a - a*)^T C (a - a*). a* is all 4s; C has eigenvalues 0.1 and 1."""

    def __init__(self, dimensions: int = 10) -> None:
        self.observation_space = gym.spaces.Box(-1, 1, (1,))
        self.action_space = gym.spaces.Box(-10, 10, (dimensions,))
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((dimensions,) * 2)).Q
        self.curvature = rotation * np.resize([0.1, 1.0], dimensions) @ rotation.T

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        miss = action - 4.0
        return np.zeros(1, np.float32), -float(miss @ self.curvature @ miss), True, False, {}
