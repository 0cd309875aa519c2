"""Acting in NumPy gives what torch would, or leaves it to torch."""

import numpy as np
import pytest
import torch
from helpers import fit, tiny
from torch import nn

from rl_lightning import DDPG, DQN, PPO, SAC, CrossQ
from rl_lightning.networks.shortcut import Shortcut


@pytest.mark.parametrize(
    ("cls", "env", "settings"),
    [
        (DDPG, None, {}),
        (DDPG, None, {"batch_norm": True}),
        (SAC, None, {}),
        (CrossQ, None, {}),
        (DQN, None, {"dueling": True}),
        (DQN, None, {"dueling": True, "categorical": True, "noisy": True}),
        (DQN, "MinAtar/Breakout-v1", {}),
        (PPO, "Pendulum-v1", {}),
        (PPO, "Pendulum-v1", {"spread": "network", "log_std_init": 1.99}),
    ],
)
def test_our_networks_act_in_numpy(cls, env, settings):
    model = fit(tiny(cls, env, steps=80, eval_episodes=0, **settings)).eval()
    network = model.critic if cls is DQN else model.actor
    for rows in (1, 3):
        obs = torch.randn(rows, *model.obs_spec.shape)
        output = torch.from_numpy(Shortcut()([network], obs.numpy()))
        torch.testing.assert_close(output, network(obs).detach())


def test_the_mean_of_a_distribution_is_the_same_for_an_array():
    returns, logits = DQN(categorical=True, v_min=-3, v_max=7).returns, 50 * torch.randn(4, 2, 51)
    assert returns.mean(logits.numpy()) == pytest.approx(returns.mean(logits).numpy(), abs=1e-5)


def test_a_convolution_with_uneven_kernel_and_stride():
    layer, image = nn.Conv2d(2, 3, (2, 3), (3, 2)), torch.randn(2, 2, 9, 8)
    output = torch.from_numpy(Shortcut()([layer], image.numpy()))
    torch.testing.assert_close(output, layer(image).detach())


def test_the_rest_is_left_to_torch():
    class Doubling(nn.Linear):
        def forward(self, input):
            return 2 * super().forward(input)

    patched = nn.Linear(4, 4)
    patched.forward = torch.neg
    layers = [Doubling(4, 4), patched, nn.Conv2d(1, 1, 3, padding=1), nn.Dropout(), nn.Flatten(0)]
    for layer in layers:
        assert Shortcut()([nn.Sequential(layer)], np.ones((1, 1, 4, 4), np.float32)) is None


def test_torch_acts_in_eval_mode_and_leaves_the_modes_as_they_were():
    model = DDPG(normalize_obs=False)
    model.actor.body.extend([nn.Dropout(), nn.RReLU()])
    obs = np.ones((8, 3), np.float32)
    actions = model.infer(model.actor, obs)
    assert all(module.training for module in model.actor.modules())
    assert torch.is_grad_enabled()
    assert actions == pytest.approx(model.actor.eval()(torch.from_numpy(obs)).detach().numpy())


def test_a_variant_can_replace_the_policy_with_a_method():
    class Halved(DDPG):
        def policy(self, obs):
            return super().policy(obs) / 2

    obs = np.ones(3, np.float32)
    assert Halved().predict(obs) == pytest.approx(DDPG().predict(obs) / 2, abs=1e-6)
    assert Halved(noise_std=0).explore(obs[None]) == pytest.approx(Halved().predict(obs)[None] / 2)
