"""Stable-Baselines3, or SBX, its JAX twin, as a runner or for one whole run."""

import functools
import importlib
import os
import sys

import gymnasium as gym
import numpy as np
import torch
from cells import CELLS, STUDY_STEPS, Cell
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from turns import serve

MODULES = {"SB3": "stable_baselines3", "SBX": "sbx"}
CONTRIB = ("TRPO", "CrossQ", "MaskablePPO")


def make_env(name: str) -> gym.Env:
    """Images come as ours do: channels first, and on Atari through Gymnasium's preprocessing."""
    if name.startswith("extras:"):
        return getattr(importlib.import_module("extras"), name.partition(":")[2])()
    if name.startswith("ALE/"):
        env = gym.make(f"ale_py:{name}", frameskip=1, obs_type="grayscale")
        return gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(env), 4)
    if name.startswith("MinAtar/"):
        importlib.import_module("minatar.gym").register_envs()
        space = gym.spaces.Box(0, 1, (4, 10, 10), np.uint8)
        return gym.wrappers.TransformObservation(
            gym.make(name), lambda obs: obs.transpose(2, 0, 1).astype(np.uint8), space
        )
    return gym.make(name)


class MinAtarFeatures(BaseFeaturesExtractor):
    def __init__(self, space: gym.spaces.Box) -> None:
        super().__init__(space, 16 * 8 * 8)
        self.convolution = torch.nn.Conv2d(space.shape[0], 16, 3)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.convolution(obs).relu().flatten(1)


def use_minatar_network_in_sbx() -> None:
    from flax import linen
    from sbx.dqn import policies

    class Features(linen.Module):
        width: int
        activation: object

        @linen.compact
        def __call__(self, obs):
            maps = linen.Conv(16, (3, 3), padding="VALID")(obs.transpose(0, 2, 3, 1) * 1.0)
            return linen.relu(linen.Dense(self.width)(linen.relu(maps).reshape(len(obs), -1)))

    policies.NatureCNN = Features


def policy_for(peer: str, cell: Cell) -> tuple[str, dict]:
    layers = {"net_arch": list(cell.hidden_sizes)}
    if cell.env.startswith("ALE/"):  # the extractor has the layer of 512
        return "CnnPolicy", layers if peer == "SBX" else {}
    if cell.env.startswith("MinAtar/") and peer == "SBX":
        use_minatar_network_in_sbx()
        return "CnnPolicy", layers
    if cell.env.startswith("MinAtar/"):
        return "MlpPolicy", {**layers, "features_extractor_class": MinAtarFeatures}
    return "MultiInputPolicy" if "dict" in cell.env else "MlpPolicy", layers


def build(peer: str, cell: Cell, device: str = "cpu"):
    algo = "td3" if cell.algo.startswith("extras:") else cell.algo
    name = "MaskablePPO" if "masked" in cell.env else {"crossq": "CrossQ"}.get(algo, algo.upper())
    module = "sb3_contrib" if peer == "SB3" and name in CONTRIB else MODULES[peer]
    env = make_vec_env(functools.partial(make_env, cell.env), cell.num_envs)
    if cell.switches.get("normalize_reward"):
        env = VecNormalize(env)
    policy, layers = policy_for(peer, cell)
    options = {"policy_kwargs": layers, "batch_size": cell.batch_size, "device": device, "seed": 0}
    if cell.rollout:
        options["n_steps"], epochs = cell.rollout
        options["n_critic_updates" if algo == "trpo" else "n_epochs"] = epochs
        if algo == "a2c":
            del options["n_epochs"], options["batch_size"]
    else:
        options["learning_starts"] = cell.warmup_steps
        options["train_freq"] = cell.train_every // cell.num_envs
        options["n_steps"] = cell.switches.get("n_step", 1)
        options["buffer_size"] = cell.switches.get("buffer_size", 1_000_000)
    if algo == "dqn":
        options["target_update_interval"] = 256 if policy == "MlpPolicy" else 8_000
    model = getattr(importlib.import_module(module), name)(policy, env, **options)
    if algo in ("ddpg", "td3"):
        model.action_noise = gaussian_noise(model)
    return model


def gaussian_noise(model) -> NormalActionNoise:
    zeros = np.zeros(model.action_space.shape)
    return NormalActionNoise(zeros, zeros + 0.1)


def updates_of(model, cell: Cell) -> int:
    """On-policy, it counts epochs, or for TRPO rollouts."""
    if not cell.rollout:
        return model._n_updates
    epochs = model._n_updates * (cell.rollout[1] if cell.algo == "trpo" else 1)
    return epochs * cell.unit // cell.batch_size


def main(peer: str, name: str, threads: str, device: str = "cpu", steps: str = "") -> None:
    torch.set_num_threads(int(threads))
    if peer == "SBX":  # JAX takes a thread for each core that it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
        os.environ["JAX_PLATFORMS"] = device
    if name == "study":
        model = build(peer, CELLS["td3-small"]).learn(STUDY_STEPS)
        return print(evaluate_policy(model, model.get_env(), 10))
    cell = CELLS[name]
    model = build(peer, cell, device)
    if steps:
        return print(updates_of(model.learn(int(steps)), cell))
    serve(
        functools.partial(model.learn, reset_num_timesteps=False),
        lambda: (model.num_timesteps, updates_of(model, cell)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
