"""Two tasks whose positions are a hundred times too small, and their speeds as much too large."""

import gymnasium as gym
import numpy as np


def mixed_pendulum() -> gym.Env:
    return rescaled("Pendulum-v1", np.float32([0.01, 0.01, 100]))


def mixed_point_mass() -> gym.Env:
    return rescaled("rl_lightning/PointMass-v0", np.float32([0.01, 0.01, 100, 100]))


def rescaled(env_id, scales):
    env = gym.make(env_id)
    high = scales * env.observation_space.high
    space = gym.spaces.Box(-high, high)
    return gym.wrappers.TransformObservation(env, lambda obs: scales * obs, space)
