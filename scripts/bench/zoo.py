"""A peer with the RL Zoo's settings for MuJoCo. It trains until it is stopped."""

import importlib
import sys

import gymnasium as gym
from peer import MODULES, gaussian_noise
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

ZOO = {"td3": {"learning_rate": 1e-3, "policy_kwargs": {"net_arch": [400, 300]}}, "sac": {}}
SHARED = {"learning_starts": 10_000, "batch_size": 256, "train_freq": 1, "gradient_steps": 1}
EVAL_EVERY, EVAL_EPISODES = 5_000, 5


def main(peer: str, algo: str, env: str, seed: str) -> None:
    algorithm = getattr(importlib.import_module(MODULES[peer]), algo.upper())
    model = algorithm("MlpPolicy", env, seed=int(seed), device="cpu", **SHARED, **ZOO[algo])
    if algo == "td3":
        model.action_noise = gaussian_noise(model)
    judge = Monitor(gym.make(env))
    judge.reset(seed=int(seed))
    model.learn(SHARED["learning_starts"])
    while True:
        model.learn(EVAL_EVERY, reset_num_timesteps=False)
        score, _ = evaluate_policy(model, judge, EVAL_EPISODES)
        print(f"{model.num_timesteps:,} steps, eval return {score:,.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
