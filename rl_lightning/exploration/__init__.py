"""How an agent departs from its policy while it collects experience."""

from rl_lightning.exploration.base import Exploration
from rl_lightning.exploration.noise import ActionNoise, GaussianNoise, OrnsteinUhlenbeckNoise

__all__ = ["ActionNoise", "Exploration", "GaussianNoise", "OrnsteinUhlenbeckNoise"]
