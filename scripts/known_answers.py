"""Train the tabular methods with default settings, and compare them with exact values."""

import contextlib
import statistics
import sys
import tempfile

import gymnasium as gym
import numpy as np

from rl_lightning import MCPrediction, QLearning, Sarsa, TDPrediction, train
from rl_lightning.functional.exact import optimal_q, policy_q

SEEDS = range(1, 6)


def cliff_return(model) -> float:
    return model.evaluate(1).mean


def share_of_optimum(model) -> float:
    """The exact value of the greedy policy at the start, over that of the best policy."""
    table, gamma = gym.make(model.task.id).unwrapped.P, model.config.gamma
    greedy = np.eye(model.action_spec.size)[model.values().argmax(1)]
    return greedy[0] @ policy_q(table, greedy, gamma)[0] / optimal_q(table, gamma)[0].max()


def rms_error(model) -> float:
    return np.sqrt(np.mean((model.value(np.arange(5)) - np.arange(1, 6) / 6) ** 2))


def row(cls, env: str, measure) -> str:
    values = []
    for seed in SEEDS:
        model = cls(env, seed=seed, eval_episodes=0)
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(sys.stderr):
            train(model, out)
        values.append(measure(model))
    each = "; ".join(f"{value:.3g}" for value in values)
    name = model.settings()["algo"]
    return f"| `{name}` | {env} | {measure.__name__} | {statistics.median(values):.3g} | {each} |"


if __name__ == "__main__":
    for cls in (QLearning, Sarsa):
        print(row(cls, "CliffWalking-v1", cliff_return), flush=True)
        print(row(cls, "FrozenLake-v1", share_of_optimum), flush=True)
    for cls in (MCPrediction, TDPrediction):
        print(row(cls, "rl_lightning/RandomWalk-v0", rms_error), flush=True)
