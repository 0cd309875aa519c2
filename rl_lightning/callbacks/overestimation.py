"""What the agent expects, beside what it gets."""

import math
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import pytorch_lightning as pl

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.data.evaluation import episode_cap, play
from rl_lightning.envs.player import Player, inputs

NEGLIGIBLE = 1e-3
"""A return is followed until its discount has fallen to this."""
LONGEST_TAIL = 10_000


class OverEstimation(pl.Callback):
    """At each evaluation, logs `value/predicted`, `value/actual` and `value/bias`.

    These are means over the states of fresh greedy episodes: of Q(s, a), of the discounted
    return that followed, and of their difference.

    Q counts the rewards beyond a time limit, so the real return must too. A Gymnasium TimeLimit
    is lifted for as long as the discount matters, and the states of that tail are not counted.
    If an env truncates by itself, Q stands in for the missing tail, and `value/bootstrapped`
    gives the mean discount at which it did.
    """

    def __init__(self, episodes: int = 5) -> None:
        if episodes < 1:
            raise InputError("OverEstimation needs at least one episode.")
        self.episodes = episodes

    def setup(self, trainer: pl.Trainer, model: Any, stage: str) -> None:
        if type(model).q_value is Algorithm.q_value:
            raise InputError(
                f"OverEstimation needs a Q function, and {type(model).__name__} has none."
            )
        if model.task.vector_size:
            raise InputError("OverEstimation needs a single env, not a vector env.")

    def on_train_epoch_end(self, trainer: pl.Trainer, model: Any) -> None:
        if model.env_steps > model.clock.evaluated_at:
            for name, value in self.measure(model).items():
                model.record(name, value)

    def measure(self, model: Algorithm) -> dict[str, float]:
        config = model.config
        with seeding.globals_preserved(), closing(Player(model.task)) as player:
            seeding.seed_globals(config.seed, "overestimation")
            horizon = math.log(NEGLIGIBLE) / math.log(config.gamma) if 0 < config.gamma < 1 else 0
            tail = min(math.ceil(horizon), LONGEST_TAIL)
            counted = min(
                episode_cap(player, config.eval_max_steps),
                _lift_time_limit(player.env, config.action_repeat),
            )
            episodes = [
                _episode(
                    model,
                    player,
                    seeding.derive(config.seed, "overestimation", index),
                    int(counted),
                    tail,
                )
                for index in range(self.episodes)
            ]
        predicted, actual, bootstrapped = np.concatenate(episodes, axis=1).mean(1).tolist()
        return {
            "value/predicted": predicted,
            "value/actual": actual,
            "value/bias": predicted - actual,
            "value/bootstrapped": bootstrapped,
        }


def _lift_time_limit(env: gym.Env, action_repeat: int) -> float:
    """Returns the limit that there was, in decisions."""
    limit = math.inf
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limit = min(limit, math.ceil(env._max_episode_steps / action_repeat))
            env._max_episode_steps = 2**62
        env = env.env
    return limit


def _episode(model: Algorithm, player: Player, seed: int, counted: int, tail: int) -> np.ndarray:
    """For each counted state: Q, the return, and the discount at which Q stood in for the rest."""
    predicted: list[float] = []
    rewards: list[float] = []
    for step in play(player, model.act_greedily, seed, counted + tail):
        rewards.append(step.reward)
        if len(predicted) < counted:
            predicted.append(model.q_value(np.array([step.obs]), np.array([step.action]))[0])
    final = inputs([player])
    share = float(not step.terminated)
    value = share * float(model.q_value(final[0], model.act_greedily(*final))[0])
    backward = []
    for reward in reversed(rewards):
        value, share = reward + model.config.gamma * value, model.config.gamma * share
        backward.append((value, share))
    return np.array([predicted, *zip(*backward[::-1][:counted], strict=True)])
