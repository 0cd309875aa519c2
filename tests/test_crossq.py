"""CrossQ, and the critics' settings behind REDQ and DroQ."""

import pytest
import torch
from helpers import batch_of, both_ways, cli, fit, stored, summary, tiny
from torch import nn
from toy_envs import Match

from rl_lightning import DDPG, SAC, CrossQ
from rl_lightning.common.errors import InputError
from rl_lightning.networks.renorm import BatchRenorm


@pytest.mark.parametrize(
    ("warmup", "running_mean", "running_std", "expected"),
    [
        (1, 0, 1, [-1, 1]),  # plain batch norm
        (0, 2, 4, [-0.25, 0.75]),  # as by the running statistics
        (0, 0, 0.5, [5 - 3, 5 + 3]),  # r = 4 and d = 6 are clipped
    ],
)
def test_renormalisation_by_hand(warmup, running_mean, running_std, expected):
    norm, batch = BatchRenorm(1, 0.1, warmup), torch.tensor([[1.0], [5.0]], requires_grad=True)
    norm.running_mean.fill_(running_mean)
    norm.running_var.fill_(running_std**2)
    output = norm(batch)
    assert output.flatten().tolist() == pytest.approx(expected, abs=1e-3)
    assert torch.autograd.grad(output.sum(), batch)[0].abs().max() < 1e-6  # a shift changes nothing
    assert norm.running_mean.item() == pytest.approx(0.9 * running_mean + 0.1 * 3)
    assert norm.running_var.item() == pytest.approx(0.9 * running_std**2 + 0.1 * 4)


def test_one_joint_pass_trains_the_critics_statistics_and_there_are_no_targets():
    model, passes = tiny(CrossQ, steps=53, policy_delay=3), []
    norm = model.critic[0].head[0]
    norm.register_forward_hook(lambda m, inputs, _: passes.append((len(inputs[0]), m.training)))
    fit(model)
    assert passes == [(32, True)] * 3 + [(16, False)]
    assert (norm.num_batches_tracked, model.actor.head[0].num_batches_tracked) == (3, 1)
    assert model.target_critic is model.critic
    batch = stored(model)
    assert model.current_q(batch).requires_grad
    assert not model.next_q(batch).requires_grad


@pytest.mark.slow
def test_crossq_compiled_matches_eager():
    _, compiled = both_ways(CrossQ, renorm_warmup=10, lr=1e-5)
    assert compiled.compiler.recompiles == 0


def test_crossq_learns():
    settings = {"steps": 700, "lr": 0.01, "temperature": 0.05, "eval_episodes": 30}
    assert fit(tiny(CrossQ, Match, policy_delay=1, **settings)).last_evaluation.mean > -0.05


class ThreeCritics(nn.Module):
    def forward(self, obs, action):
        return torch.tensor([[1.0], [2.0], [6.0]])


def test_a_target_takes_the_lowest_of_a_random_pair_and_the_actor_the_mean_of_all():
    model = DDPG(Match, n_critics=3, sampled_critics=2, average_critics=True)
    model.critic = model.target_critic = ThreeCritics()
    batch = batch_of([[0]], [[0.0]], [0], [1], [[0]])
    targets = [model.td_target(batch).item() for _ in range(600)]
    assert set(targets) == {1, 2}
    assert targets.count(2) / 600 == pytest.approx(1 / 3, abs=0.06)
    assert model.actor_loss(batch).item() == -3


def test_dropout_is_on_in_targets_and_off_in_predictions():
    model = fit(tiny(SAC, dropout=0.5, layer_norm=True, steps=60))
    batch = stored(model)
    assert not torch.equal(*(model.target_critic(batch.obs, batch.action) for _ in range(2)))
    obs, action = batch.obs.numpy(), batch.action.numpy()
    assert (model.q_value(obs, action) == model.q_value(obs, action)).all()
    kinds = [type(layer) for layer in model.critic[0].after_action]
    assert kinds == [nn.Linear, nn.Dropout, nn.LayerNorm, nn.ReLU] * 2


@pytest.mark.parametrize("config", ["redq", "droq"])
def test_shipped_configs_make_twenty_updates_a_step(config):
    cli(f"--config {config} --steps 22 --warmup_steps 20 --eval_episodes 0 --out run")
    assert summary("run")["updates"] == 40


def test_more_sampled_critics_than_critics_is_refused():
    with pytest.raises(InputError, match="sampled_critics cannot exceed"):
        SAC(sampled_critics=3)
