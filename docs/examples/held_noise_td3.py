"""Exploration noise that keeps its value for a random number of steps.

python -m rl_lightning.fit --algo held_noise_td3:HeldNoiseTD3 --noise_std 0.3
"""

import numpy as np

from rl_lightning import TD3
from rl_lightning.exploration import ActionNoise


class HeldNoise(ActionNoise):
    def __init__(self, shape, rng):  # shape: (envs, action size)
        super().__init__(shape, rng)
        self.value = np.zeros(shape)
        self.steps_left = np.zeros(shape[0], int)

    def sample(self):
        for env in np.flatnonzero(self.steps_left == 0):
            self.value[env] = self.rng.standard_normal(self.shape[1])
            self.steps_left[env] = self.rng.geometric(0.1)
        self.steps_left -= 1
        return self.value

    def reset(self, env):
        self.steps_left[env] = 0


class HeldNoiseTD3(TD3):
    def build_exploration(self, rng):
        return HeldNoise((self.config.num_envs, self.action_spec.size), rng)
