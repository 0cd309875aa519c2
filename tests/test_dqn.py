"""DQN and its switches, NAF, and the over-estimation callback."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import (
    batch_of,
    both_ways,
    cli,
    fit,
    flags,
    rows,
    same_weights,
    slow,
    tiny,
    tiny_settings,
)
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from toy_envs import AnySpaces, Counter, Match, OneState, TwoSteps

from rl_lightning import DDPG, DQN, NAF, PPO, QLearning, Rainbow
from rl_lightning.callbacks import OverEstimation
from rl_lightning.common.errors import InputError
from rl_lightning.exploration import Boltzmann, EpsilonGreedy
from rl_lightning.functional.categorical import project
from rl_lightning.networks.continuous import quadratic_advantage
from rl_lightning.networks.discrete import DuelingNetwork
from rl_lightning.networks.encoders import Encoder

SWITCHES = {
    "double": True, "dueling": True, "prioritized": True, "n_step": 2, "noisy": True,
    "categorical": True,
}  # fmt: skip
COMBINATIONS = [names for n in range(7) for names in itertools.combinations(SWITCHES, n)]


class Constant(nn.Module):
    def __init__(self, *rows):
        super().__init__()
        self.rows = torch.tensor(rows, dtype=torch.float32)

    def forward(self, *_):
        return self.rows


@pytest.mark.parametrize(
    "on", [slow(on) if 1 < len(on) < 6 else on for on in COMBINATIONS], ids="+".join
)
def test_every_combination_of_switches_learns_the_true_q(on):
    settings = {"gamma": 0.5, "epsilon": 1, "target_every": 25, "lr": {"start": 0.02, "end": 0}}
    settings |= {name: SWITCHES[name] for name in on}
    model = fit(tiny(DQN, TwoSteps, steps=350, hidden_sizes=[32], eval_episodes=0, **settings))
    q = model.infer(model.q, np.eye(3, dtype=np.float32))
    assert q == pytest.approx(np.array(TwoSteps.Q), abs=0.1)


@pytest.mark.parametrize(("double", "target"), [(True, 2.5), (False, 3.5)])
def test_the_double_target(double, target):
    model = DQN(double=double)
    model.critic, model.target_critic = Constant([1, 2]), Constant([5, 3])
    assert model.td_target(batch_of([[0] * 4], [0], [1], [0.5], [[0] * 4])).item() == target


def test_dueling_takes_the_mean_over_actions():
    network = DuelingNetwork(Encoder(None, 1), [4], (2,))
    network.value, network.advantage = Constant([1], [1]), Constant([1, 3], [10, 30])
    assert network(torch.zeros(2, 1)).tolist() == [[0, 2], [-9, 11]]


@pytest.mark.parametrize(
    ("reward", "discount", "expected"),
    [(0, 1, [0.2, 0.3, 0.5]), (0.5, 0.5, [0, 0.35, 0.65]), (0, 0, [0, 1, 0]), (5, 0, [0, 0, 1])],
)
def test_the_categorical_target(reward, discount, expected):
    model = DQN(categorical=True, atoms=3, v_min=-1, v_max=1)
    model.target_critic = Constant([np.log([0.2, 0.3, 0.5]).tolist()] * 2)
    target = model.td_target(batch_of([[0] * 4], [0], [reward], [discount], [[0] * 4]))
    assert target[0].tolist() == pytest.approx(expected)


@given(st.lists(st.floats(-4, 4), min_size=1, max_size=8), st.integers(2, 9))
def test_a_projection_keeps_the_mass_and_the_clipped_mean(points, count):
    points, atoms = torch.tensor([points]), torch.linspace(-3, 3, count)
    [mass] = project(points, torch.full_like(points, 1 / points.numel()), atoms)
    assert mass.min() >= 0
    assert float(mass.sum()) == pytest.approx(1, abs=1e-5)
    assert float(mass @ atoms) == pytest.approx(float(points.clamp(-3, 3).mean()), abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"categorical": True}])
def test_a_time_limit_does_not_lower_q(settings):
    settings = {"gamma": 0.9, "lr": {"start": 0.03, "end": 0}, "target_every": 10, **settings}
    model = fit(tiny(DQN, lambda: OneState(spaces.Discrete(2)), steps=800, **settings))
    assert model.infer(model.q, np.zeros((1, 1), np.float32)) == pytest.approx(10, abs=0.4)


def test_noise_is_on_in_collecting_redrawn_for_each_network_and_off_in_evaluation():
    model = tiny(DQN, noisy=True, epsilon=0).eval()
    obs = np.ones((1, 4), np.float32)
    batch = batch_of(obs.tolist(), [0], [1], [0.5], obs.tolist())
    q = model.infer(model.q, obs)
    assert not np.allclose(model.infer(model.critic, obs), q)
    model.optimize = lambda *_: None
    seen = []
    for _ in range(2):
        model.update(batch)
        seen += [tuple(layer.noise.tolist()) for layer in model.noisy_layers]
    assert len(set(seen)) == len(seen) == 12
    assert (model.infer(model.q, obs) == q).all()


@pytest.mark.parametrize("train_every", [1, 7])
def test_the_target_is_copied_once_per_interval_with_several_envs(train_every):
    copies = []
    settings = {"num_envs": 3, "warmup_steps": 0, "train_every": train_every}
    model = tiny(DQN, steps=910, target_every=100, **settings)
    model.update_targets = copies.append
    fit(model)
    assert copies == [1.0] * 9


@pytest.mark.parametrize(
    "setting",
    [
        *({name: value} for name, value in SWITCHES.items()),
        {"replay": False},
        {"target_networks": False},
        {"tau": 0.1},
        {"exploration": "boltzmann"},
        {"huber_delta": 0.1},
    ],
    ids=str,
)
def test_each_setting_matters(setting):
    def values(**settings):
        model = fit(tiny(DQN, steps=120, lr=0.01, **settings))
        return model.infer(model.q, np.ones((1, 4), np.float32))

    assert not np.array_equal(values(), values(**setting))


def test_rainbow_is_dqn_with_every_switch_and_compiles():
    eager, _ = both_ways(Rainbow)
    switches = {**SWITCHES, "n_step": 3, "epsilon": 0}
    assert same_weights(eager, fit(tiny(DQN, **switches, steps=80, eval_episodes=0)))


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(EpsilonGreedy, [0.1, 0.45, 0.45]), (Boltzmann, [1 / 9, 4 / 9, 4 / 9])],
)
def test_choices_follow_their_probabilities(kind, expected):
    choice = kind(np.random.default_rng(0), lambda: 0.3)
    q = 1_000 + 0.3 * np.log([1, 4, 4])
    assert choice.probabilities(q) == pytest.approx(expected)
    shares = np.bincount([choice.choose(q) for _ in range(5_000)]) / 5_000
    assert shares == pytest.approx(expected, abs=0.02)


def test_bins_make_a_box_discrete_up_to_a_limit():
    log = []
    box = spaces.Box(np.float32([0, -10]), np.float32([1, 30]))
    fit(tiny(DQN, lambda: AnySpaces(action_space=box, log=log), action_bins=3))
    assert {tuple(a) for a in log} == set(itertools.product([0, 0.5, 1], [-10, 10, 30]))
    with pytest.raises(InputError, match=r"15,625 actions.*4,096"):
        DQN("HalfCheetah-v5", action_bins=5)
    with pytest.raises(InputError, match="action_bins"):
        DQN("Pendulum-v1")


def test_nafs_advantage():
    factor = torch.tensor([[[1.0, 0], [2, 3]]])  # L^T d = (3, 3)
    assert quadratic_advantage(factor, torch.ones(1, 2)).item() == -9


@pytest.mark.parametrize(("diagonal", "advantage"), [(False, -5), (True, -1)])
def test_naf_may_leave_its_actions_uncoupled(diagonal, advantage):
    critic = tiny(NAF, "PointMass", diagonal=diagonal).critic
    for parameter in critic.parameters():
        parameter.data.zero_()
    critic.factor_head.bias.data[2] = 2  # L = [[1, 0], [2, 1]], so L^T d = (3, 1)
    assert critic(torch.zeros(1, 4), torch.ones(1, 2)).item() == advantage


def test_naf_learns():
    model = fit(tiny(NAF, Match, steps=700, lr=0.01, eval_episodes=30, eval_every=0))
    assert model.last_evaluation.mean > -0.01


@pytest.mark.parametrize(
    ("env", "actual", "bootstrapped"),
    [
        (lambda: Counter((1, 2, 4)), (3 + 4 + 4) / 3, 0),
        (lambda: gym.wrappers.TimeLimit(Counter((1,), ending=None), 3), 2, 0),
        (lambda: Counter((1, 1), "truncated"), (1 + 0.5 + 0.25 * 8 + 1 + 0.5 * 8) / 2, 0.375),
    ],
    ids=["terminated", "time limit", "truncated by the env"],
)
def test_overestimation_by_hand(env, actual, bootstrapped):
    model = DDPG(env, gamma=0.5)
    model.q_value = lambda obs, action: np.full(len(obs), 8.0)
    expected = {"predicted": 8, "actual": actual, "bias": 8 - actual, "bootstrapped": bootstrapped}
    assert OverEstimation().measure(model) == pytest.approx(
        {f"value/{name}": value for name, value in expected.items()}, abs=0.01
    )


@pytest.mark.parametrize("cls", [QLearning, Rainbow, NAF, DDPG])
def test_overestimation_reaches_the_csv_and_changes_no_weight(cls):
    settings = flags(tiny_settings(cls, algo=cls.__name__, gamma=0.5))
    cli("--out with --trainer.callbacks OverEstimation", *settings)
    cli("--out without", *settings)
    assert [row["env_steps"] for row in rows("with") if row["value/bias"]] == ["100", "200"]
    assert same_weights("with", "without")


def test_overestimation_needs_a_q_function():
    with pytest.raises(InputError, match="PPO has none"):
        fit(tiny(PPO), OverEstimation())
