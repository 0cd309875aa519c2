"""Valuing a nearly greedy policy on the corridor, from samples of every state and action."""

import numpy as np

from rl_lightning import TDPrediction
from rl_lightning.functional.exact import occupied_states, optimal_q
from rl_lightning.tasks.finite import Corridor

TABLE = Corridor().P
STATES = occupied_states(TABLE, start=0)
BEST = optimal_q(TABLE, gamma=0.9).argmax(1)


def greedy(state):
    return BEST[state]


class OneStepAnywhere(Corridor):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = STATES[self.np_random.integers(len(STATES))]
        return self.state, {}

    def step(self, action):
        state, reward, terminated, _, info = super().step(action)
        return state, reward, terminated, not terminated, info


class AnyFirstAction(TDPrediction):
    """The next action, which the target uses, is still the policy's."""

    def act(self, obs, mask=None):
        return np.random.randint(self.action_spec.size, size=len(obs))
