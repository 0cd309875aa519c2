"""One timed run of Stable-Baselines3 or of SBX, its JAX twin. Prints one line of JSON."""

import importlib
import json
import os
import sys
import time

import numpy as np
import torch
from cells import CELLS, STUDY_STEPS, Cell
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise

MODULES = {"SB3": "stable_baselines3", "SBX": "sbx"}


def build(library, cell: Cell, device: str = "cpu"):
    algorithm = getattr(library, cell.algo.upper())
    shared = {"batch_size": cell.batch_size, "device": device, "seed": 0}
    shared["policy_kwargs"] = {"net_arch": [cell.width] * 2}
    if cell.rollout is not None:
        copies, steps, epochs = cell.rollout
        env = make_vec_env(cell.env, copies)
        return algorithm("MlpPolicy", env, n_steps=steps, n_epochs=epochs, **shared)
    if cell.algo == "dqn":
        shared["target_update_interval"] = 256
    model = algorithm(
        "MlpPolicy", cell.env, learning_starts=cell.warmup_steps, train_freq=1, **shared
    )
    if cell.algo in ("ddpg", "td3"):
        model.action_noise = gaussian_noise(model)
    return model


def gaussian_noise(model) -> NormalActionNoise:
    zeros = np.zeros(model.action_space.shape)
    return NormalActionNoise(zeros, zeros + 0.1)


def zoo_pendulum(library, algo: str) -> None:
    """A whole run with the RL Zoo's settings for Pendulum-v1."""
    model = getattr(library, algo.upper())(
        "MlpPolicy",
        "Pendulum-v1",
        gamma=0.98,
        buffer_size=200_000,
        learning_starts=10_000,
        learning_rate=1e-3,
        policy_kwargs={"net_arch": [400, 300]},
        device="cpu",
        seed=0,
    )
    model.action_noise = gaussian_noise(model)
    model.learn(20_000)


def main(peer: str, name: str, threads: str, device: str = "cpu") -> None:
    torch.set_num_threads(int(threads))
    if peer == "SBX":  # JAX takes a thread for each core that it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
        os.environ["JAX_PLATFORMS"] = device
    library = importlib.import_module(MODULES[peer])
    if name.endswith("-zoo"):
        return zoo_pendulum(library, name.removesuffix("-zoo"))
    if name == "study":
        model = build(library, CELLS["td3-small"]).learn(STUDY_STEPS)
        return print(evaluate_policy(model, model.get_env(), 10))
    cell = CELLS[name]
    model = build(library, cell, device).learn(cell.settled)
    steps, updates, started = model.num_timesteps, model._n_updates, time.perf_counter()
    model.learn(cell.steps - cell.settled, reset_num_timesteps=False)
    seconds = time.perf_counter() - started
    steps, updates = model.num_timesteps - steps, model._n_updates - updates
    if cell.rollout is not None:  # it counts epochs
        updates *= cell.rollout[0] * cell.rollout[1] // cell.batch_size
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates}))


if __name__ == "__main__":
    main(*sys.argv[1:])
