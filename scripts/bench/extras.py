"""Envs and variants as a user might write them."""

import gymnasium as gym
import numpy as np
import torch

from rl_lightning import TD3


def dict_cartpole() -> gym.Env:
    half = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    space = gym.spaces.Dict(cart=half, pole=half)
    return gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda obs: {"cart": obs[:2], "pole": obs[2:]}, space
    )


class _Masked(gym.Wrapper):
    def action_masks(self) -> np.ndarray:
        return np.ones(2, bool)

    def reset(self, **options):
        return self.env.reset(**options)[0], {"action_mask": self.action_masks()}

    def step(self, action):
        return *self.env.step(action)[:4], {"action_mask": self.action_masks()}


def masked_cartpole() -> gym.Env:
    return _Masked(gym.make("CartPole-v1"))


class Cautious(TD3):
    def reduce_target_q(self, q):
        self.record("critic_gap", q.amax(0) - q.amin(0))
        return torch.lerp(q.amax(0), q.amin(0), 0.75)


class Hooked(Cautious):
    def after_update(self):
        if self.updates % 100_000 == 0:
            self.reset_network(self.critic)
