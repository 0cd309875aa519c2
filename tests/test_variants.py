"""The example variants compile, evaluate and resume exactly."""

import json

import pytest
import pytorch_lightning as pl
import torch
from double_dqn import MyDoubleDQN
from helpers import (
    ROOT,
    assert_same_weights,
    cli,
    fit,
    flags,
    rows,
    same_weights,
    slow,
    summary,
    tiny,
    tiny_settings,
)
from munchausen_dqn import MunchausenDQN
from resetting_td3 import ResettingTD3

from rl_lightning import DQN, Algorithm, evaluate
from rl_lightning.common.naming import import_class

VARIANTS = {
    "cautious_td3:CautiousTD3": ({"pessimism": 0.6}, "critic_gap", 40),
    "cloning_td3:CloningTD3": (
        {"cloning": "{start: 1, end: 0, steps: 150}"},
        "cloning_distance",
        40,
    ),
    "resetting_td3:ResettingTD3": ({"reset_every": 40}, "loss/actor", 40),
    "held_noise_td3:HeldNoiseTD3": ({"num_envs": 2}, "loss/actor", 40),
    "munchausen_dqn:MunchausenDQN": ({"prioritized": True}, "munchausen_bonus", 30),
    "rnd_ppo:RNDPPO": ({}, "novelty", 50),
    "tqc_sac:TQC": ({"quantiles": 5, "dropped": 1}, "entropy", 50),
}


@pytest.mark.parametrize("compile", [False, slow(True)])
@pytest.mark.parametrize("algo", VARIANTS)
def test_an_example(algo, compile, capsys):
    own, metric, most_lines = VARIANTS[algo]
    settings = tiny_settings(import_class(algo, Algorithm), algo=algo, compile=compile, **own)
    cli("--out whole", *flags(settings))
    cli("--out parts --trainer.max_epochs 1", *flags(settings))
    cli("--resume parts --trainer.max_epochs -1")
    assert_same_weights("whole", "parts")
    assert summary("parts")["compiled"] == compile
    assert float(rows("parts")[-1][metric]) != 0
    capsys.readouterr()
    evaluate.main(["parts", "--json"])
    score = json.loads(capsys.readouterr().out)["eval_return_mean"]
    assert score == summary("whole")["eval_return_mean"]
    source = ROOT / "docs/examples" / f"{algo.partition(':')[0]}.py"
    assert len(source.read_text().splitlines()) < most_lines


def test_a_reset_renews_weights_optimizer_state_and_target():
    before = fit(tiny(ResettingTD3, steps=90, final_init=3e-3))
    model = fit(tiny(ResettingTD3, steps=90, final_init=3e-3, reset_every=40))
    assert not torch.equal(model.actor.body[0].weight, before.actor.body[0].weight)
    assert model.actor.head.weight.abs().max() <= 3e-3 < before.actor.head.weight.abs().max()
    assert not model.optimizer("critic").state
    torch.testing.assert_close(model.target_critic.state_dict(), model.critic.state_dict())


def test_a_users_double_dqn_is_the_switch_bit_for_bit():
    mine = fit(tiny(MyDoubleDQN, target_every=40))
    assert_same_weights(mine, fit(tiny(DQN, double=True, target_every=40)))
    assert not same_weights(mine, fit(tiny(DQN, target_every=40)))
    assert len((ROOT / "docs/examples/double_dqn.py").read_text().splitlines()) < 10


@pytest.mark.parametrize("compile", [False, True])
def test_priorities_follow_a_variants_own_target(compile):
    class Check(pl.Callback):
        """The weights stand still, so the last batch's TD errors can be worked out again."""

        def on_train_end(self, trainer, model):
            slots = model.buffer._drawn
            batch = model.scale(model.buffer.gather(slots, torch.ones(len(slots))))
            q = model.critic(batch.obs).gather(1, batch.action[:, None])[:, 0]
            error = (model.td_target(batch) - q).abs().detach()
            masses = torch.from_numpy(model.buffer.tree.masses[slots])
            torch.testing.assert_close(masses, error**0.6, rtol=1e-3, atol=1e-3)

    fit(tiny(MunchausenDQN, prioritized=True, lr=0, compile=compile), Check())
