"""Exact values of a finite task, from its transition table: the answers to check learning by."""

from collections.abc import Mapping, Sequence

import numpy as np

TransitionTable = Mapping[int, Mapping[int, Sequence[tuple[float, int, float, bool]]]]
"""`env.unwrapped.P`: for a state and action, (probability, next state, reward, terminated)."""


def _arrays(table: TransitionTable) -> tuple[np.ndarray, np.ndarray]:
    """The mean reward (S, A), and the chance of going on to each state (S, A, S)."""
    reward = np.zeros((len(table), len(table[0])))
    onward = np.zeros((*reward.shape, len(table)))
    for state, action in np.ndindex(reward.shape):
        for chance, next_state, paid, terminated in table[state][action]:
            reward[state, action] += chance * paid
            onward[state, action, next_state] += chance * (not terminated)
    return reward, onward


def occupied_states(table: TransitionTable, start: int) -> list[int]:
    """Those in which an agent ever has to act, which leaves out where episodes end."""
    entered = _arrays(table)[1].any((0, 1))
    entered[start] = True
    return np.flatnonzero(entered).tolist()


def policy_q(table: TransitionTable, policy: np.ndarray, gamma: float) -> np.ndarray:
    """Q (S, A) of a policy given as probabilities (S, A). V is `(policy * Q).sum(1)`."""
    reward, onward = _arrays(table)
    chain = np.einsum("sa,sat->st", policy, onward)
    value = np.linalg.solve(np.eye(len(table)) - gamma * chain, (policy * reward).sum(1))
    return reward + gamma * onward @ value


def optimal_q(table: TransitionTable, gamma: float, sweeps: int = 10_000) -> np.ndarray:
    """Q* (S, A), by value iteration."""
    reward, onward = _arrays(table)
    q = np.zeros_like(reward)
    for _ in range(sweeps):
        q, before = reward + gamma * onward @ q.max(1), q
        if np.abs(q - before).max() < 1e-12:
            break
    return q
