"""Noise that is added to continuous actions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_lightning.exploration.base import Exploration
from rl_lightning.settings.config import Annealed, Fraction

_LOW, _HIGH = np.array(-1.0), np.array(1.0)
"""np.clip, Python numbers and mixed dtypes are all slow on small arrays."""


class ActionNoise(Exploration):
    """`shape` is (envs, action size). The algorithm multiplies each sample by `noise_std`."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.shape = shape

    def sample(self) -> np.ndarray:
        raise NotImplementedError

    def perturb(self, action: np.ndarray, scale: float) -> np.ndarray:
        noisy = action.astype(float) + scale * self.sample()
        return np.minimum(np.maximum(noisy, _LOW), _HIGH)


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


@dataclass(frozen=True)
class NoiseConfig:
    noise: Literal["gaussian", "ou"] = "gaussian"
    """Exploration noise: independent, or an Ornstein-Uhlenbeck process."""
    noise_std: Annealed = 0.1
    """The scale of that noise, where actions span [-1, 1]."""
    ou_theta: Fraction = 0.15
    """The share of the Ornstein-Uhlenbeck noise that fades with each step."""

    def build_noise(self, shape: tuple[int, int], rng: np.random.Generator) -> ActionNoise:
        if self.noise == "ou":
            return OrnsteinUhlenbeckNoise(shape, rng, self.ou_theta)
        return GaussianNoise(shape, rng)
