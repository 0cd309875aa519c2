"""The example variants compile, evaluate and resume exactly."""

import json

import pytest
import torch
from helpers import ROOT, assert_same_weights, cli, fit, flags, rows, summary, tiny, tiny_settings
from resetting_td3 import ResettingTD3

from rl_lightning import Algorithm, evaluate
from rl_lightning.registry import import_class

VARIANTS = {
    "cautious_td3:CautiousTD3": ({"pessimism": 0.6}, "critic_gap", 40),
    "cloning_td3:CloningTD3": (
        {"cloning": "{start: 1, end: 0, steps: 150}"},
        "cloning_distance",
        40,
    ),
    "resetting_td3:ResettingTD3": ({"reset_every": 40}, "loss/actor", 40),
    "held_noise_td3:HeldNoiseTD3": ({"num_envs": 2}, "loss/actor", 40),
}


@pytest.mark.parametrize("algo", VARIANTS)
def test_an_example(algo, capsys):
    own, metric, most_lines = VARIANTS[algo]
    settings = tiny_settings(import_class(algo, Algorithm), algo=algo, compile=True, **own)
    cli("--out whole", *flags(settings))
    cli("--out parts --trainer.max_epochs 1", *flags(settings))
    cli("--resume parts --trainer.max_epochs -1")
    assert_same_weights("whole", "parts")
    assert summary("parts")["compiled"]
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
