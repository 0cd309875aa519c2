"""The maths of DDPG and TD3, and that they learn."""

import numpy as np
import pytest
import torch
from helpers import assert_same_weights, batch_of, cli, fit, same_weights, slow, summary, tiny
from torch import nn
from toy_envs import AnySpaces, Match, OneState

from rl_lightning import DDPG, TD3, Algorithm
from rl_lightning.exploration import OrnsteinUhlenbeckNoise
from rl_lightning.functional.targets import smooth_action, soft_update, weighted_mean
from rl_lightning.networks.scaling import ObservationScaler
from rl_lightning.specs import ObservationSpec

TD3_OFF = {"n_critics": 1, "target_noise": 0, "policy_delay": 1}


def make_constant(network, value):
    nn.init.zeros_(network.head.weight)
    nn.init.constant_(network.head.bias, value)


def test_td3_losses_by_hand():
    model = tiny(TD3, AnySpaces)
    for network, value in zip([*model.critic, *model.target_critic], [1, 2, 7, 5], strict=True):
        make_constant(network, value)
    batch = batch_of([[0], [0]], [[0.0], [0.0]], [1, 1], [0.9, 0], [[0], [0]])
    assert model.td_target(batch).tolist() == [5.5, 1]  # 1 + 0.9 * min(7, 5), and a termination
    assert model.critic_loss(batch).tolist() == [4.5**2 + 3.5**2, 0 + 1]
    assert model.actor_loss(batch).tolist() == [-1, -1]  # the first critic only


def test_each_loss_moves_only_its_own_network():
    model, untouched = tiny(TD3, AnySpaces), tiny(TD3, AnySpaces)
    batch = batch_of([[0.3], [1]], [[0.1], [0.5]], [1, 2], [0.9, 0], [[0], [1]])
    model.optimize("actor", model.actor_loss(batch))
    before, after = untouched.state_dict(), model.state_dict()
    assert {n.split(".")[0] for n in after if not torch.equal(after[n], before[n])} == {"actor"}


def test_a_loss_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="one value per sample"):
        weighted_mean(torch.ones(3, 1), torch.ones(3))


def test_target_smoothing():
    smoothed = smooth_action(torch.tensor([0.2, 0.9]), torch.tensor([0.8, 0.8]), 0.5)
    assert smoothed.tolist() == pytest.approx([0.7, 1.0])
    model = tiny(TD3, "Hopper-v5")
    same_obs = batch_of([[0] * 11] * 2, [[0.0] * 3] * 2, [0, 0], [1, 1], [[0] * 11] * 2)
    noise = model.next_action(same_obs) - model.target_actor(same_obs.next_obs)
    assert len(noise.unique()) == 6  # drawn per sample and dimension


def test_the_delay_holds_back_actor_and_targets():
    class Counting(TD3):
        target_updates = 0

        def update_targets(self, tau):
            self.target_updates += 1

    model = fit(tiny(Counting, steps=150))
    steps = {
        name: int(next(iter(model.optimizer(name).state.values()))["step"])
        for name in ("critic", "actor")
    }
    assert (steps, model.target_updates) == ({"critic": 100, "actor": 50}, 50)
    assert (model.updates, model.trainer.global_step) == (100, 150)


@pytest.mark.parametrize("compile", [False, True])
def test_td3_with_its_ideas_off_is_ddpg(compile):
    assert_same_weights(
        fit(tiny(DDPG, compile=compile)), fit(tiny(TD3, compile=compile, **TD3_OFF))
    )


@pytest.mark.parametrize("setting", [{"target_noise": 0.2}, {"policy_delay": 2}, {"n_critics": 2}])
def test_each_idea_of_td3_matters(setting):
    assert not same_weights(fit(tiny(DDPG)), fit(tiny(TD3, **{**TD3_OFF, **setting})))


@pytest.mark.parametrize(
    "setting",
    [
        {"target_networks": False},
        {"noise": "ou"},
        {"noise_std": {"start": 0.1, "end": 0}},
        {"critic_lr": 1e-4},
        {"weight_decay": 0.1},
        {"critic_weight_decay": 0.1},
        {"max_grad_norm": 0.01},
        {"n_step": 3},
        {"tau": 0.5},
    ],
    ids=str,
)
def test_each_setting_of_ddpg_matters(setting):
    assert not same_weights(fit(tiny(DDPG, steps=80)), fit(tiny(DDPG, steps=80, **setting)))


def test_soft_update_carries_running_statistics():
    online, target = nn.BatchNorm1d(1), nn.BatchNorm1d(1)
    nn.init.zeros_(target.weight)
    online.running_mean.fill_(1)
    soft_update(target, online, 0.005)
    assert target.weight.item() == target.running_mean.item() == pytest.approx(0.005)


@pytest.mark.parametrize("compile", [False, slow(True)])
def test_with_batch_norm_tau_one_makes_the_targets_agree_exactly(compile):
    model = fit(tiny(DDPG, batch_norm=True, tau=1, compile=compile))
    assert model.compiled == compile
    for online, target in [(model.actor, model.target_actor), (model.critic, model.target_critic)]:
        torch.testing.assert_close(target.state_dict(), online.state_dict(), rtol=0, atol=0)
    model.train()
    assert model.actor.training
    assert not any(module.training for module in model.target_actor.modules())


def test_acting_leaves_batch_norm_statistics_alone():
    model = fit(tiny(DDPG, batch_norm=True))
    counts = {int(n) for name, n in model.state_dict().items() if name.endswith("batches_tracked")}
    assert counts == {model.updates}
    before = {name: value.clone() for name, value in model.state_dict().items()}
    model.predict(np.ones((5, 3)))
    torch.testing.assert_close(model.state_dict(), before)
    assert model.actor.training


def test_where_the_layers_go():
    def kinds(network):
        return [type(m).__name__[:5] for m in network.modules() if not list(m.children())]

    block = ["Linea", "Batch", "ReLU"]
    model = tiny(DDPG, batch_norm=True, action_layer=2, final_init=3e-3)
    assert kinds(model.critic) == ["Batch", *block, *block, "Head"]
    assert kinds(model.actor) == [*kinds(model.critic), "Tanh"]
    assert model.critic[0].after_action[0].in_features == 16 + 1
    assert 1e-3 < model.actor.head.weight.abs().max() <= 3e-3


def test_the_papers_config_runs():
    cli("--config ddpg-2015 --steps 100 --eval_episodes 1 --out run")
    model = Algorithm.load_from_checkpoint("run")
    assert (model.config.hidden_sizes, model.config.tau) == ((400, 300), 0.001)
    assert not any(isinstance(m, nn.BatchNorm1d) for m in model.critic[0].after_action)
    assert summary("run")["updates"] == 36


def test_ornstein_uhlenbeck_noise_has_momentum_and_resets_per_env():
    noise = OrnsteinUhlenbeckNoise((2, 1), np.random.default_rng(0), theta=0.15)
    path = np.array([noise.sample()[0, 0] for _ in range(20_000)])
    assert np.corrcoef(path[:-1], path[1:])[0, 1] == pytest.approx(0.85, abs=0.02)
    assert path.var() == pytest.approx(1 / (1 - 0.85**2), rel=0.1)
    noise.reset(0)
    assert noise.position[0] == 0 != noise.position[1]


def test_the_scaler_standardises_by_what_it_has_seen():
    scaler = ObservationScaler(ObservationSpec((2,)), standardise=True)
    for chunk in ([[8, 3]], [[12, 3], [8, 3], [12, 3]]):  # mean 10 and variance 4; a constant
        scaler.observe(np.float32(chunk))
        scaler.refresh()
    assert scaler(torch.tensor([14.0, 3.0])).tolist() == [2, 0]


def test_a_time_limit_does_not_lower_the_learned_value():
    model = fit(tiny(DDPG, OneState, steps=900, gamma=0.9, tau=0.2, lr=0.01, eval_episodes=0))
    obs = torch.zeros(1, 1)
    assert model.critic(obs, model.actor(obs)).item() == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(
    ("algorithm", "unit", "offset"), [(DDPG, 1e-6, 0), (TD3, 1e3, 1e6), (TD3, 1, 0)]
)
def test_learns_whatever_the_units(algorithm, unit, offset):
    model = algorithm(
        lambda: Match(unit, offset), steps=1600, warmup_steps=300, hidden_sizes=[32, 32],
        batch_size=64, eval_episodes=50,
    )  # fmt: skip
    assert fit(model).last_evaluation.mean > -0.02  # a constant action gets -0.21


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [DDPG, TD3])
def test_solves_pendulum_with_no_settings(algorithm):
    assert fit(algorithm()).evaluate(100).mean > -180
