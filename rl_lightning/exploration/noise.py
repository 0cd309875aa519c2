"""Noise that is added to continuous actions."""

import numpy as np

from rl_lightning.exploration.base import Exploration


class ActionNoise(Exploration):
    """`shape` is (envs, action size). The algorithm multiplies each sample by `noise_std`."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.shape = shape

    def sample(self) -> np.ndarray:
        raise NotImplementedError


class GaussianNoise(ActionNoise):
    def sample(self) -> np.ndarray:
        return self.rng.standard_normal(self.shape)


class OrnsteinUhlenbeckNoise(ActionNoise):
    """x <- x - theta * x + N(0, 1): noise with momentum, starting each episode from zero."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator, theta: float) -> None:
        super().__init__(shape, rng)
        self.theta = theta
        self.position = np.zeros(shape)

    def sample(self) -> np.ndarray:
        self.position = (1 - self.theta) * self.position + self.rng.standard_normal(self.shape)
        return self.position.copy()

    def reset(self, env: int) -> None:
        self.position[env] = 0
