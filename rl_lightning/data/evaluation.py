"""Evaluation episodes, on an env and seeds of their own."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rl_lightning import seeding
from rl_lightning.envs.player import NotFiniteError, Player, Step
from rl_lightning.envs.task import Task
from rl_lightning.errors import TrainingError

Act = Callable[[np.ndarray], np.ndarray]
"""A batch of canonical observations to canonical actions."""

DEFAULT_CAP = 10_000
"""Where an episode is cut if the env has no time limit."""


@dataclass(frozen=True)
class Evaluation:
    returns: list[float]
    lengths: list[int]
    cut: int
    """How many episodes were stopped at the cap."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std(self) -> float:
        return float(np.std(self.returns))

    def metrics(self) -> dict[str, float]:
        length = float(np.mean(self.lengths))
        return {"eval/return": self.mean, "eval/return_std": self.std, "eval/length": length}

    def cut_notice(self) -> str:
        return (
            f"{self.cut} of {len(self.returns)} evaluation episodes had not ended after "
            f"{max(self.lengths):,} steps and were cut there (setting: eval_max_steps)."
        )


def evaluate(
    task: Task,
    policy: Act,
    episodes: int,
    seed: int,
    max_steps: int | None = None,
) -> Evaluation:
    """Play whole episodes, one after another. Episode i starts alike in every evaluation."""
    returns, lengths, cut = [], [], 0
    with seeding.globals_preserved(), closing(Player(task)) as player:
        seeding.seed_globals(seed, "evaluation")
        cap = episode_cap(player, max_steps)
        for episode in range(episodes):
            [step] = deque(play(player, policy, episode_seed(seed, episode), cap), maxlen=1)
            returns.append(player.score)
            lengths.append(player.length)
            cut += not (step.terminated or step.truncated)
    return Evaluation(returns, lengths, cut)


def episode_seed(seed: int, episode: int) -> int:
    return seeding.derive(seed, "evaluation env", episode)


def episode_cap(player: Player, max_steps: int | None) -> float:
    has_limit = player.env.spec is not None and player.env.spec.max_episode_steps is not None
    return max_steps or (math.inf if has_limit else DEFAULT_CAP)


def play(player: Player, policy: Act, seed: int, cap: float) -> Iterator[Step]:
    """The steps of one episode."""
    try:
        player.reset(seed)
        while player.length < cap:
            step = player.step(policy(np.array([player.obs]))[0])
            yield step
            if step.terminated or step.truncated:
                return
    except NotFiniteError as error:
        raise TrainingError(
            f"{error} is NaN or infinite at step {player.length + 1} of an evaluation episode."
        ) from None
