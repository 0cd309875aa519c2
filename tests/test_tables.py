"""Q-learning, Sarsa and prediction."""

import gymnasium as gym
import numpy as np
import pytest
import pytorch_lightning as pl
from gymnasium import spaces
from helpers import cli, fit, flags, tiny, tiny_settings
from toy_envs import AnySpaces, OneState

from rl_lightning import MCPrediction, QLearning, Sarsa, TDPrediction
from rl_lightning.common.errors import InputError
from rl_lightning.data.n_step import Transition
from rl_lightning.functional.exact import optimal_q, policy_q

WALK = np.arange(1, 6) / 6


def two_by_two():
    return AnySpaces(spaces.Discrete(2), spaces.Discrete(2))


@pytest.mark.parametrize(
    ("cls", "settings", "expected"),
    [
        (QLearning, {}, 1.85),  # 0.5 * (1 + 0.9 * 3)
        (Sarsa, {}, 0.95),  # 0.5 * (1 + 0.9 * 1)
        (Sarsa, {"expected": True}, 1.76),  # 0.5 * (1 + 0.9 * (0.1 * 1 + 0.9 * 3))
    ],
)
def test_one_update_by_hand(cls, settings, expected):
    model = cls(two_by_two, lr=0.5, epsilon=0.2, **settings)
    model.arrays[0][1] = [1, 3]
    model.update(Transition(0, 0, 1.0, 0.9, 1, {"next_action": 0}))
    assert model.values()[0].tolist() == pytest.approx([expected, 0])


def test_double_q_picks_with_one_table_and_values_with_the_other():
    model = QLearning(two_by_two, lr=1, double=True)
    first, second = model.arrays
    first[1], second[1] = [1, 2], [5, 3]
    for _ in range(20):
        model.update(Transition(0, 0, 1.0, 0.5, 1, {}))
    assert (first[0, 0], second[0, 0]) == (1 + 0.5 * 3, 1 + 0.5 * 1)


@pytest.mark.parametrize("num_envs", [1, 3])
def test_sarsa_takes_the_action_that_it_bootstrapped_from(num_envs):
    seen = []

    class Watched(Sarsa):
        def update(self, batch):
            seen.append(batch)
            super().update(batch)

    fit(tiny(Watched, "CliffWalking-v1", epsilon=0.8, num_envs=num_envs))
    pairs = list(zip(seen, seen[num_envs:], strict=False))
    assert len(pairs) > 150
    assert all(now.extras["next_action"] == then.action for now, then in pairs if now.discount)


def greedy_path(model):
    env = gym.make("CliffWalking-v1")
    states, done = [env.reset()[0]], False
    while not done and len(states) < 100:
        state, _, done, *_ = env.step(model.predict(states[-1]))
        states.append(state)
    assert done
    return states


def test_q_learning_walks_along_the_cliff_and_sarsa_keeps_away():
    daring, careful = (greedy_path(fit(cls(seed=1))) for cls in (QLearning, Sarsa))
    assert daring == [36, *range(24, 36), 47]
    assert not set(careful) & set(range(26, 34))


def test_frozen_lake_comes_within_5_percent_of_the_optimum():
    model = fit(QLearning("FrozenLake-v1", seed=1, eval_episodes=0))
    table = gym.make("FrozenLake-v1").unwrapped.P
    policy = np.eye(4)[model.values().argmax(1)]
    assert policy[0] @ policy_q(table, policy, 0.99)[0] > 0.95 * optimal_q(table, 0.99)[0].max()


def test_double_q_is_not_fooled_by_noise():
    def value_of_left(**settings):
        settings = {"steps": 2_000, "lr": 0.1, "epsilon": 1, "eval_episodes": 0, **settings}
        models = [fit(QLearning("MaximizationBias", seed=s, **settings)) for s in range(8)]
        return np.mean([model.values()[0, ::2] for model in models])

    assert value_of_left() > 0.1 > 0 > value_of_left(double=True)


def test_exact_values_of_the_random_walk_and_the_corridor():
    walk = gym.make("rl_lightning/RandomWalk-v0").unwrapped.P
    assert policy_q(walk, np.full((5, 2), 0.5), 1).mean(1) == pytest.approx(WALK)
    corridor = gym.make("rl_lightning/Corridor-v0", actions=10).unwrapped.P
    assert (len(corridor), len(corridor[0])) == (70, 10)
    assert optimal_q(corridor, 0.99)[0].max() == pytest.approx(0.99 ** (4 + 51 + 5 - 1))


@pytest.mark.parametrize("cls", [MCPrediction, TDPrediction])
@pytest.mark.parametrize("approximator", ["table", "network"])
def test_prediction_finds_the_random_walks_values(cls, approximator):
    model = fit(cls(approximator=approximator, eval_episodes=0))
    assert np.sqrt(np.mean((model.value(np.arange(5)) - WALK) ** 2)) < 0.05


def go_right(obs):
    return 1


@pytest.mark.parametrize("policy", [go_right, "test_tables:go_right", "teacher"])
def test_prediction_of_q_for_a_given_policy(policy):
    cli("--algo q-learning --env RandomWalk --gamma 0.9 --steps 2000 --out teacher")
    settings = {"target": "q", "epsilon": 0.6, "gamma": 0.9, "steps": 40_000, "eval_episodes": 0}
    model = fit(TDPrediction(policy=policy, **settings))
    table = gym.make("rl_lightning/RandomWalk-v0").unwrapped.P
    exact = policy_q(table, np.tile([0.3, 0.7], (5, 1)), 0.9)
    assert model.value(np.arange(5)) == pytest.approx(exact, abs=0.06)


@pytest.mark.parametrize("cls", [QLearning, Sarsa, TDPrediction, MCPrediction])
def test_a_time_limit_does_not_lower_a_tables_value(cls):
    def env():
        one = OneState(spaces.Discrete(1))
        return gym.wrappers.TransformObservation(one, lambda _: 0, spaces.Discrete(1))

    model = fit(tiny(cls, env, gamma=0.9, lr=0.5, steps=400))
    assert model.q_value(np.array([0]), np.array([0]))[0] == pytest.approx(10, abs=0.01)


def test_rows_for_offset_and_composite_observations():
    offset = QLearning(lambda: AnySpaces(spaces.Discrete(3, start=5), spaces.Discrete(2)))
    assert offset.task.observations.encode(5) == 0
    assert QLearning("Blackjack-v1").values().shape == (704, 2)
    with pytest.raises(InputError, match="can be counted"):
        QLearning("CartPole-v1")


def test_a_stock_checkpoint_holds_a_tables_final_state():
    saver = pl.callbacks.ModelCheckpoint("saved", save_last=True)
    model = fit(tiny(QLearning), saver)
    assert (QLearning.load_from_checkpoint(saver.last_model_path).values() == model.values()).all()


@pytest.mark.parametrize("policy", ["nonsense", "os:getcwd", "test_tables:go_rigt"])
def test_a_wrong_policy_is_refused_before_training(policy):
    with pytest.raises(InputError):
        cli("--algo td-prediction", *flags(tiny_settings(TDPrediction, policy=policy)))
