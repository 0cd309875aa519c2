"""SAC, and the original deterministic policy gradient."""

import math

import numpy as np
import pytest
import torch
from helpers import batch_of, both_ways, fit, fit_with_a_break, tiny
from torch import nn
from toy_envs import Match

from rl_lightning import DPG, SAC
from rl_lightning.functional.distributions import squash


@pytest.mark.parametrize(("mean", "noise", "expected"), [(0, 0.5, -0.8037), (20, 0, 37.695)])
def test_the_log_probability_of_a_squashed_action(mean, noise, expected):
    output = torch.tensor([[mean, mean, 0.0, 0.0]])
    action, log_prob = squash(output, torch.full((1, 2), noise))
    assert action[0].tolist() == pytest.approx([math.tanh(mean + noise)] * 2)
    assert log_prob.item() == pytest.approx(2 * expected, abs=1e-3)


class TwoCritics(nn.Module):
    def forward(self, obs, action):
        return torch.tensor([[4.0], [6.0]])


def test_sacs_target_and_actor_loss_by_hand():
    model = SAC(Match, temperature=0.5)
    model.critic = model.target_critic = TwoCritics()
    model.sample = lambda obs: (torch.zeros(1, 1), torch.tensor([-2.0]))
    batch = batch_of([[0]], [[0.0]], [1], [0.9], [[0]])
    assert model.td_target(batch).item() == pytest.approx(1 + 0.9 * (4 + 0.5 * 2))
    assert model.actor_loss(batch).item() == pytest.approx(0.5 * -2 - 4)


@pytest.mark.parametrize(("target", "sign"), [(-5, -1), (5, 1)])
def test_the_temperature_moves_the_entropy_towards_its_target_and_resumes(target, sign):
    def make():
        return tiny(SAC, target_entropy=target, steps=150)

    model = fit(make())
    assert model.log_temperature.sign() == sign
    assert fit_with_a_break(make, 100).log_temperature == model.log_temperature
    assert fit(tiny(SAC, learn_temperature=False, steps=60)).log_temperature == 0


def test_sac_learns():
    settings = {"steps": 700, "lr": 0.01, "temperature": 0.05, "eval_episodes": 30}
    assert fit(tiny(SAC, Match, eval_every=0, **settings)).last_evaluation.mean > -0.01


@pytest.mark.parametrize("cls", [SAC, DPG])
def test_compiled_equals_eager(cls):
    both_ways(cls)


def test_one_copdac_step_by_hand():
    class OneFeature(DPG):
        def build_features(self):
            return nn.Identity()

    model = OneFeature(Match, features=1, lr=0.1, critic_lr=0.25)
    model.actor.weight.data.fill_(0.5)  # theta
    model.critic.weight.data = torch.tensor([[1.0], [3.0]])  # v and w
    # phi = 2, mu = 1, psi = 2 * (1.5 - 1) = 1, Q = 3 + 2 = 5, delta = 7 + 0.5 * 4 - 5 = 4
    model.update(batch_of([[2]], [[1.5]], [7], [0.5], [[4]]))
    assert model.critic.weight.ravel().tolist() == [1 + 0.25 * 4 * 2, 3 + 0.25 * 4 * 1]
    assert model.actor.weight.item() == pytest.approx(0.5 + 0.1 * 2 * 2 * 4)


def test_dpg_removes_99_percent_of_the_bandits_cost():
    model = DPG(seed=1)
    start = model.evaluate().mean
    assert np.abs(fit(model).evaluate().mean) < 0.01 * -start
