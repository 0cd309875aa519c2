"""Choosing among discrete actions, given their values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rl_lightning.exploration.base import Exploration
from rl_lightning.settings.config import AnnealedFraction, Positive
from rl_lightning.settings.schedule import Schedule


class Choice(Exploration):
    """Both methods take the values of one state's actions."""

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose(self, q: np.ndarray) -> int:
        cumulative = self.probabilities(q).cumsum()
        return int(cumulative.searchsorted(self.rng.random() * cumulative[-1], side="right"))

    def choose_each(self, rows: Iterable[np.ndarray], mask: np.ndarray | None) -> list[int]:
        """An action for each state. The methods above see only the allowed actions."""
        if mask is None:
            return [*map(self.choose, rows)]
        actions = []
        for env, q in enumerate(rows):
            [allowed] = mask[env].nonzero()
            actions.append(allowed.item(self.choose(q[allowed])))
        return actions


class EpsilonGreedy(Choice):
    """A random action with probability epsilon, or else the best. Ties are broken at random."""

    def __init__(self, rng: np.random.Generator, epsilon: Callable[[], float]) -> None:
        super().__init__(rng)
        self.epsilon = epsilon

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        epsilon, best = self.epsilon(), q == q.max()
        return epsilon / len(q) + (1 - epsilon) * best / best.sum()

    def choose(self, q: np.ndarray) -> int:
        """The same distribution as the inherited method, in a tenth of the time."""
        if self.rng.random() < self.epsilon():
            return int(self.rng.random() * len(q))
        values = q.tolist()
        best = max(values)
        if values.count(best) == 1:
            return int(values.index(best))
        ties = [action for action, value in enumerate(values) if value == best]
        return ties[int(self.rng.random() * len(ties))]


class Boltzmann(Choice):
    """Each action in proportion to exp(Q / temperature)."""

    def __init__(self, rng: np.random.Generator, temperature: Callable[[], float]) -> None:
        super().__init__(rng)
        self.temperature = temperature

    def probabilities(self, q: np.ndarray) -> np.ndarray:
        odds = np.exp((q - q.max()).astype(float) / self.temperature())
        return odds / odds.sum()


@dataclass(frozen=True)
class ChoiceConfig:
    exploration: Literal["epsilon-greedy", "boltzmann"] = "epsilon-greedy"
    """How actions are chosen from their values in training."""
    epsilon: AnnealedFraction = Schedule(1.0, 0.05, steps=10_000)
    """The chance of a random action, under epsilon-greedy."""
    temperature: Positive | Schedule = 1.0
    """Under boltzmann, a gap in value of this size makes an action e times as likely."""

    def build_choice(self, rng: np.random.Generator, now: Callable[[str], float]) -> Choice:
        if self.exploration == "boltzmann":
            return Boltzmann(rng, lambda: now("temperature"))
        return EpsilonGreedy(rng, lambda: now("epsilon"))
