"""Small envs whose right answers can be worked out by hand."""

import itertools

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rl_lightning.tasks.finite import FiniteEnv

UNIT = spaces.Box(-1, 1, (1,))


class Counter(gym.Env):
    """Shows 0, 1, 2, ... in one array that it reuses, and pays `rewards` in turn."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, rewards=(1, 1, 1), ending="terminated", action_space=UNIT):
        self.rewards, self.ending, self.action_space = rewards, ending, action_space
        self.obs = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.obs[0] = 0
        return self.obs, {}

    def step(self, action):
        reward = self.rewards[int(self.obs[0]) % len(self.rewards)]
        self.obs += 1
        over = self.obs[0] == len(self.rewards)
        terminated = over and self.ending in ("terminated", "both")
        truncated = over and self.ending in ("truncated", "both")
        return self.obs, reward, terminated, truncated, {"time": float(self.obs[0])}


class OneState(Counter):
    """Pays 1 for ever, under a time limit of 5."""

    def __init__(self, action_space=UNIT):
        super().__init__((1,) * 5, "truncated", action_space)

    def step(self, action):
        return np.zeros(1, np.float32), *super().step(action)[1:]


class AnySpaces(gym.Env):
    """Shows random observations, and fails on an action outside its space."""

    def __init__(self, observation_space=UNIT, action_space=UNIT, reward=0.0, log=None):
        self.observation_space, self.action_space = observation_space, action_space
        self.reward, self.log = reward, [] if log is None else log

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.log.append(action)
        self.time += 1
        return self.observation_space.sample(), self.reward, False, self.time == 7, {}


class Match(gym.Env):
    """One step: pays -(action - target)^2, and shows the target as `offset + unit * target`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = UNIT

    def __init__(self, unit=1.0, offset=0.0):
        self.unit, self.offset = unit, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-0.8, 0.8)
        return np.float32([self.offset + self.unit * self.target]), {}

    def step(self, action):
        obs = np.float32([self.offset + self.unit * self.target])
        return obs, -((action[0] - self.target) ** 2), True, False, {}


class TwoSteps(FiniteEnv):
    """Action 0 or 1 leads to state 1 or 2, where either action ends with that state's prize."""

    Q = ((0.5, 0.75), (1, 1), (-0.5, -0.5))  # for gamma 0.5, under any policy

    def __init__(self):
        def move(state, action):
            return (1 + action, action, False) if state == 0 else (state, self.Q[state][0], True)

        super().__init__(3, 2, 0, move)


class Fork(FiniteEnv):
    """Episodes of one or two steps, so that the policy decides their length too."""

    def __init__(self):
        moves = [[(0, 1.0, True), (1, 2.0, False)], [(1, -2.0, True), (1, 6.0, True)]]
        super().__init__(2, 2, 0, lambda state, action: moves[state][action])


class GoesBad(Counter):
    """At its step number `at`, returns a NaN `field`, or raises."""

    def __init__(self, field, at=50, action_space=UNIT):
        super().__init__(action_space=action_space)
        self.field, self.at, self.steps = field, at, 0

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.steps += 1
        if self.steps != self.at:
            return obs, reward, *rest
        if self.field == "raise":
            raise OSError("the robot fell over")
        return (
            (obs * np.nan, reward, *rest) if self.field == "observation" else (obs, np.inf, *rest)
        )


class Unrepeatable(Counter):
    """Each instance starts from another number, so replaying an episode does not restore it."""

    instances = itertools.count(1)

    def __init__(self):
        super().__init__((1,) * 10)
        self.base = 100 * next(self.instances)

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0] + self.base, {}

    def step(self, action):
        obs, *rest = super().step(action)
        return obs + self.base, *rest


class Forbidding(gym.Env):
    """Action a pays a, but the mask forbids the best, 3, and one other. Fails if disobeyed."""

    observation_space = spaces.Discrete(3)

    def __init__(self, multi=False):
        self.multi = multi
        self.action_space = spaces.MultiDiscrete([4, 4]) if multi else spaces.Discrete(4, start=10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def show(self):
        state = int(self.np_random.integers(3))
        self.mask = np.int8([action not in (state, 3) and self.time < 4 for action in range(4)])
        return state, {"action_mask": (self.mask, self.mask) if self.multi else self.mask}

    def step(self, action):
        choices = action if self.multi else [action - 10]
        assert self.mask[choices].all(), (action, self.mask)
        self.time += 1
        state, info = self.show()
        return state, float(choices[0]), self.time == 4, False, info


class Lamp(gym.Env):
    """One step. The right action depends on a lamp in the image and a switch in the vector."""

    observation_space = spaces.Dict(
        state=spaces.Tuple((spaces.Box(0, 1000, (1,)), spaces.Discrete(2))),
        view=spaces.Dict(camera=spaces.Box(0, 255, (6, 8, 3), np.uint8)),
    )
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamp, self.switch = self.np_random.integers(2, size=2)
        return self.show(), {}

    def show(self):
        camera = np.zeros((6, 8, 3), np.uint8)
        camera[2:4, 4 * self.lamp : 4 * self.lamp + 4] = 255
        return {"view": {"camera": camera}, "state": (np.float32([500.25 + self.switch]), 1)}

    def step(self, action):
        return self.show(), float(action == 2 * self.lamp + self.switch), True, False, {}


def make_counter(length: int = 3) -> gym.Env:
    return Counter((1,) * length)


def unannotated():
    raise AssertionError("must not be called")


class Doubled(gym.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward


gym.register("GoesBad-v0", GoesBad)
gym.register("Match-v0", Match)
