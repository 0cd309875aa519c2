"""A model-predictive controller that samples.

It keeps a plan for the next second. Twenty times a second it tries noisy copies of the plan in
the simulator, keeps the best, and plays its first action.
"""

import copy
from contextlib import contextmanager

import gymnasium as gym
import mujoco
import numpy as np

HORIZON = 20
"""Actions in a plan."""
SECONDS_PER_ACTION = 0.05
ELITE = 4


class Planner(gym.Wrapper):
    """Takes over the controls: the agent's action is ignored."""

    def __init__(self, env, samples=32):
        super().__init__(env)
        self.samples = samples
        self.simulator = simulator_of(env.unwrapped)
        self.hold = max(round(SECONDS_PER_ACTION / self.simulator.dt), 1)

    def reset(self, *, seed=None, options=None):
        self.rng = np.random.default_rng(seed)
        self.plan, self.steps = np.zeros((HORIZON, *self.action_space.shape)), 0
        return super().reset(seed=seed, options=options)

    def step(self, action):
        if self.steps % self.hold == 0:
            self.plan = self.improved(np.concatenate([self.plan[1:], self.plan[-1:]]))
        self.steps += 1
        return super().step(self.in_units(self.plan[0]))

    def improved(self, plan):
        """The best of the plan, its noisy copies, and the mean of the best few."""
        plans = np.clip([plan, *(plan + self.noise() for _ in range(self.samples))], -1, 1)
        ranked = sorted(plans, key=self.value, reverse=True)
        return max(ranked[0], np.mean(ranked[:ELITE], 0), key=self.value)

    def noise(self):
        """Smooth in time, and of any size from a touch to a new idea."""
        knots = self.rng.standard_normal((self.rng.integers(2, HORIZON + 1), self.plan.shape[1]))
        times = np.linspace(0, len(knots) - 1, HORIZON)
        curves = [np.interp(times, range(len(knots)), column) for column in knots.T]
        return 10 ** self.rng.uniform(-1.7, 0.2) * np.stack(curves, 1)

    def value(self, plan):
        total = 0.0
        with self.simulator.imagining() as step:
            for action in self.in_units(plan).repeat(self.hold, 0):
                reward, terminated = step(action)
                total += reward
                if terminated:
                    break
        return total

    def in_units(self, action):
        low, high = self.action_space.low, self.action_space.high
        return (low + (action + 1) / 2 * (high - low)).astype(low.dtype)


def simulator_of(env):
    if hasattr(env, "physics"):
        return ControlSuite(env)
    return MuJoCo(env) if hasattr(env, "data") else PlainPython(env)


class PlainPython:
    def __init__(self, env):
        self.env, self.dt = env, getattr(env, "dt", SECONDS_PER_ACTION)

    @contextmanager
    def imagining(self):
        """A function from an action to (reward, terminated), which leaves the real env alone."""
        twin = copy.deepcopy(self.env)
        yield lambda action: twin.step(action)[1:3]


class MuJoCo:
    def __init__(self, env):
        self.env, self.dt, self.model, self.data = env, env.dt, env.model, env.data
        self.saved = copy.copy(self.data)

    def step(self, action):
        return self.env.step(action)[1:3]

    @contextmanager
    def imagining(self):
        mujoco.mj_copyData(self.saved, self.model, self.data)
        yield self.step
        mujoco.mj_copyData(self.data, self.model, self.saved)


class ControlSuite(MuJoCo):
    """It steps the physics and not the env, whose clock would run out."""

    def __init__(self, env):
        self.task, self.physics, self.dt = env.task, env.physics, env.control_timestep()
        self.model, self.data = self.physics.model.ptr, self.physics.data.ptr
        self.saved = copy.copy(self.data)
        self.substeps = round(self.dt / self.physics.timestep())

    def step(self, action):
        self.task.before_step(action, self.physics)
        self.physics.step(self.substeps)
        return self.task.get_reward(self.physics), False
