"""Evaluation episodes, on an env and seeds of their own."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np

from rl_lightning.common import seeding
from rl_lightning.common.errors import TrainingError
from rl_lightning.envs.player import NotFiniteError, Player, Step, inputs
from rl_lightning.envs.task import Task
from rl_lightning.envs.team import Team

Act = Callable[..., np.ndarray]
"""A batch of canonical observations, and their masks if they have any, to canonical actions."""
_Episode = tuple[float, int, bool]
"""Its return and length, and whether it was cut."""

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
    """Play whole episodes. Episode i starts alike in every evaluation."""
    played: list[_Episode] = []
    with seeding.globals_preserved():
        team = Team(task, task.make_all(), lambda _: None)
        with closing(team), _blaming_evaluation():
            seeding.seed_globals(seed, "evaluation")
            while len(played) < episodes:
                next_round = _together if team.vector else _alone
                played += next_round(team, policy, episode_seed(seed, len(played)), max_steps)
    returns, lengths, cut = zip(*played[:episodes], strict=True)
    return Evaluation(list(returns), list(lengths), sum(cut))


def _alone(team: Team, policy: Act, seed: int, max_steps: int | None) -> list[_Episode]:
    [player] = team.players
    [step] = deque(play(player, policy, seed, episode_cap(player, max_steps)), maxlen=1)
    return [(player.score, player.length, not (step.terminated or step.truncated))]


def _together(team: Team, policy: Act, seed: int, max_steps: int | None) -> list[_Episode]:
    """The first episode of each copy of a vector env: the first to end would be the shortest."""
    first: dict[int, _Episode] = {}
    team.on_end = lambda player: first.setdefault(
        player.index, (player.score, player.length, False)
    )
    team.reset(seed)
    for _ in range(max_steps or DEFAULT_CAP):
        if len(first) < len(team.players):
            team.step(policy(*inputs(team.players)))
    return [first.get(p.index, (p.score, p.length, True)) for p in team.players]


@contextmanager
def _blaming_evaluation() -> Iterator[None]:
    try:
        yield
    except NotFiniteError as error:
        raise TrainingError(f"{error} is NaN or infinite in an evaluation episode.") from None


def episode_seed(seed: int, episode: int) -> int:
    return seeding.derive(seed, "evaluation env", episode)


def episode_cap(player: Player, max_steps: int | None) -> float:
    has_limit = player.env.spec is not None and player.env.spec.max_episode_steps is not None
    return max_steps or (math.inf if has_limit else DEFAULT_CAP)


def play(player: Player, policy: Act, seed: int, cap: float) -> Iterator[Step]:
    """The steps of one episode."""
    with _blaming_evaluation():
        player.reset(seed)
        while player.length < cap:
            step = player.step(policy(*inputs([player]))[0])
            yield step
            if step.terminated or step.truncated:
                return
