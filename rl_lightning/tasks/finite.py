"""Finite tasks. Like Gymnasium's toy-text envs, each has its transition table as `P`."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym


class FiniteEnv(gym.Env[Any, Any]):
    """`move(state, action)` gives the next state, the mean reward, and whether that is the end."""

    def __init__(
        self,
        states: int,
        actions: int,
        start: int,
        move: Callable[[int, int], tuple[int, float, bool]],
    ) -> None:
        self.observation_space = gym.spaces.Discrete(states)
        self.action_space = gym.spaces.Discrete(actions)
        self.start = self.state = start
        self.P = {s: {a: [(1.0, *move(s, a))] for a in range(actions)} for s in range(states)}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.start
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        [(_, self.state, reward, terminated)] = self.P[self.state][int(action)]
        return self.state, reward, terminated, False, {}


class RandomWalk(FiniteEnv):
    """Sutton and Barto, example 6.2. Start in the middle, and step left (0) or right (1).

    Leaving on the right pays 1. Under the random policy, state i is worth (i + 1) / (states + 1).
    """

    def __init__(self, states: int = 5) -> None:
        def move(state: int, action: int) -> tuple[int, float, bool]:
            to = state + (1 if action else -1)
            return (to, 0.0, False) if 0 <= to < states else (state, float(to == states), True)

        super().__init__(states, 2, states // 2, move)


class MaximizationBias(FiniteEnv):
    """Sutton and Barto, example 6.7. From A (0), right ends with nothing and left leads to B (1).

    Every action in B ends with a reward from N(-0.1, 1), so left is a mistake that a maximum
    over noisy estimates makes look good. In A, the even actions go left and the odd ones right.
    """

    def __init__(self, actions: int = 10) -> None:
        def move(state: int, action: int) -> tuple[int, float, bool]:
            if state == 1:
                return 1, -0.1, True
            return (0, 0.0, True) if action % 2 else (1, 0.0, False)

        super().__init__(2, actions, 0, move)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        noise = self.np_random.standard_normal() if self.state == 1 else 0.0
        state, reward, terminated, truncated, info = super().step(action)
        return state, reward + noise, terminated, truncated, info


class Corridor(FiniteEnv):
    """After Wang et al. 2016, section 4.1: two columns of 10 cells joined by a row of 50.

    Start at the bottom left. The top left pays 0.1 and the top right 1, and either ends the
    episode. Actions 0 to 3 are up, down, left and right. All the others do nothing.
    """

    def __init__(self, actions: int = 5) -> None:
        cells = [(0, y) for y in range(10)] + [(x, 4) for x in range(1, 51)]
        cells += [(51, y) for y in range(10)]
        prizes = {(0, 9): 0.1, (51, 9): 1.0}
        steps = {0: (0, 1), 1: (0, -1), 2: (-1, 0), 3: (1, 0)}

        def move(state: int, action: int) -> tuple[int, float, bool]:
            if cells[state] in prizes:
                return state, 0.0, True
            (x, y), (right, up) = cells[state], steps.get(action, (0, 0))
            to = (x + right, y + up) if (x + right, y + up) in cells else (x, y)
            return cells.index(to), prizes.get(to, 0.0), to in prizes

        super().__init__(len(cells), actions, 0, move)
