"""How an agent departs from its policy while it collects experience."""

from rl_lightning.exploration.base import Exploration, random_actions
from rl_lightning.exploration.choice import Boltzmann, Choice, ChoiceConfig, EpsilonGreedy
from rl_lightning.exploration.noise import (
    ActionNoise,
    GaussianNoise,
    NoiseConfig,
    OrnsteinUhlenbeckNoise,
)

__all__ = [
    "ActionNoise",
    "Boltzmann",
    "Choice",
    "ChoiceConfig",
    "EpsilonGreedy",
    "Exploration",
    "GaussianNoise",
    "NoiseConfig",
    "OrnsteinUhlenbeckNoise",
    "random_actions",
]
