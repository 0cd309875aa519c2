"""An env of one's own, with an image, a vector and an action mask, and an encoder for it.

python -m rl_lightning.fit --algo ppo --env maze:Maze-v0
"""

import math

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

MOVES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


class Maze(gym.Env):
    """Walk to the goal. The map shows where you are, and the vector where the goal is."""

    def __init__(self, size=5):
        self.size = size
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Dict(
            map=spaces.Box(0, 255, (size, size), np.uint8), goal=spaces.Box(0, size, (2,))
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.integers(self.size, size=(2, 2))
        return self.observe()

    def step(self, action):
        self.place = self.place + MOVES[action]
        obs, info = self.observe()
        return obs, -1.0, (self.place == self.goal).all(), False, info

    def observe(self):
        picture = np.zeros((self.size, self.size), np.uint8)
        picture[tuple(self.place)] = 255
        inside = ((self.place + MOVES >= 0) & (self.place + MOVES < self.size)).all(1)
        return {"map": picture, "goal": np.float32(self.goal)}, {"action_mask": inside}


def make_maze(size: int = 5) -> gym.Env:
    return Maze(size)


gym.register("Maze-v0", Maze, max_episode_steps=50)


class MazeEncoder(nn.Module):
    def __init__(self, shape, width=64):  # shape: {"map": (1, size, size), "goal": (2,)}
        super().__init__()
        self.map = nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape["map"]), width), nn.ReLU())

    def forward(self, obs):
        return torch.cat([self.map(obs["map"]), obs["goal"]], dim=1)
