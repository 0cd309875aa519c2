"""The compiled update does what the eager one does, or says why it cannot."""

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import (
    ROUNDING,
    SHORT,
    TINY,
    assert_same_weights,
    both_ways,
    fit,
    fit_with_a_break,
    flags,
    run,
    same_weights,
    slow,
    tiny,
)
from torch import nn

from rl_lightning import DDPG, DQN, TD3


def eager_notices(capsys):
    return [line for line in capsys.readouterr().err.splitlines() if "runs eager" in line]


@pytest.mark.slow
def test_twelve_configs_compile_in_one_process_and_match_eager():
    configs = [
        (TD3, {}),
        (TD3, {"n_critics": 3, "policy_delay": 1}),
        (DDPG, {}),
        (DDPG, {"max_grad_norm": 0.05}),
        (DDPG, {"weight_decay": 0.1, "critic_weight_decay": 0.01}),
        (DDPG, {"target_networks": False}),
        (DDPG, {"action_layer": 2, "final_init": 3e-3}),
        (DDPG, {"normalize_obs": False}),
        (DDPG, {"hidden_sizes": [8]}),
        (DDPG, {"hidden_sizes": [128, 128], "batch_size": 96, "steps": 54, "lr": 1e-4}),  # oneDNN
        (DDPG, {"lr": {"start": 3e-3, "end": 0}, "tau": {"start": 0.5, "end": 0.1}}),
        (DDPG, {"n_step": 3, "num_envs": 2, "batch_size": 8}),
    ]
    for cls, settings in configs:
        eager, compiled = both_ways(cls, **settings)
        assert compiled.compiler.recompiles == 0
        metrics = [
            dict(model.trainer.callback_metrics, wall_seconds=0) for model in (eager, compiled)
        ]
        torch.testing.assert_close(*metrics, rtol=1e-3, atol=1e-4)


def test_a_small_convolution_and_a_large_layer_match_eager():
    both_ways(DQN, env="MinAtar/Breakout-v1", hidden_sizes=[32], num_envs=1, max_grad_norm=0.01)


class Scaled(DDPG):
    scale_by = 1.0

    def td_target(self, batch):
        return self.scale_by * super().td_target(batch)


class Meddler(pl.Callback):
    def on_train_batch_end(self, trainer, model, *_):
        if model.env_steps == 60:
            model.scale_by = -3.0
            trainer.optimizers[0].param_groups[0]["lr"] = 0.01
            model.optimizer("critic").state.clear()


def test_changes_between_updates_take_effect_on_both_paths():
    _, compiled = both_ways(Scaled, Meddler())
    assert compiled.compiler.recompiles == 1  # for the attribute; the rate is a tensor
    assert compiled.optimizer("actor").param_groups[0]["lr"] == 0.01
    assert not same_weights(compiled, fit(tiny(DDPG, compile=True, **SHORT)))


def test_a_variant_with_its_own_update_network_and_optimizer():
    class WithModel(TD3):
        def build_networks(self):
            super().build_networks()
            self.dynamics = nn.ModuleDict({"used": nn.Linear(3, 3), "unused": nn.Linear(1, 1)})
            self.register_buffer("average_reward", torch.zeros(()))

        def build_optimizers(self):
            extra = torch.optim.AdamW(self.dynamics.parameters(), lr=0.01, weight_decay=0.1)
            return {"dynamics": extra, **super().build_optimizers()}

        def update(self, batch):
            self.average_reward.lerp_(batch.reward.mean(), 0.1)
            if not self.actor_is_due():
                error = self.dynamics["used"](batch.obs) - batch.next_obs
                self.optimize("dynamics", error.square().sum(1))
            self.optimize("critic", self.critic_loss(batch))

    _, compiled = both_ways(WithModel)
    assert compiled.average_reward < -1
    assert "loss/dynamics" in compiled.trainer.callback_metrics


class Printing(DDPG):
    def actor_loss(self, batch):
        print("here")
        return super().actor_loss(batch)


class UsingNumpy(DDPG):
    def td_target(self, batch):
        return torch.from_numpy(np.tanh(super().td_target(batch).numpy()))


class UsingRMSprop(DDPG):
    def configure_optimizers(self):
        return [torch.optim.RMSprop(net.parameters(), lr=0.01) for net in (self.critic, self.actor)]


class Hooked(DDPG):
    def on_before_optimizer_step(self, optimizer):
        optimizer.param_groups[0]["params"][0].grad.zero_()


@pytest.mark.parametrize(
    ("cls", "reason"),
    [
        (Printing, '`print("here")` at test_compile.py'),
        (UsingNumpy, "np.tanh"),
        (UsingRMSprop, "the optimizer RMSprop"),
        (Hooked, "Hooked has the hook on_before_optimizer_step"),
    ],
)
def test_what_cannot_compile_runs_eager_and_says_why_once(cls, reason, capsys):
    model = fit(tiny(cls, compile=True, **SHORT))
    [notice] = eager_notices(capsys)
    assert reason in notice
    assert not model.compiled
    eager = fit(tiny(cls, compile=False, **SHORT))
    assert_same_weights(model, eager)
    assert model.trainer.global_step == eager.trainer.global_step == 60


def test_a_value_that_keeps_changing_ends_compiling(capsys):
    class Drifting(Scaled):
        def after_update(self):
            self.scale_by = 1 - self.updates / 100

        def update(self, batch):  # small, so that its graphs compile quickly
            self.optimize("actor", self.scale_by * self.actor.head.bias.square())

    model = fit(tiny(Drifting, compile=True, **SHORT))
    [notice] = eager_notices(capsys)
    assert "self.scale_by keeps changing" in notice
    assert_same_weights(model, fit(tiny(Drifting, compile=False, **SHORT)), ROUNDING)


def test_a_fault_in_a_loss_is_raised_plainly(capsys):
    class Faulty(DDPG):
        def actor_loss(self, batch):
            return batch.obs @ batch.obs

    with pytest.raises(RuntimeError, match=r"^mm: mat1 and mat2 shapes cannot be multiplied"):
        fit(tiny(Faulty, compile=True))
    assert not eager_notices(capsys)


def test_without_a_compiler_the_run_goes_on(tmp_path):
    missing = {"CXX": "no-such-compiler", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    settings = {name: value for name, value in TINY.items() if name != "rollout_steps"}
    done = run("fit", "--algo=ddpg", "--compile=true", *flags(settings), **missing)
    assert done.returncode == 0
    assert "runs eager, not compiled: no C++ compiler was found" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("precision", ["32-true", slow("bf16-mixed")])
def test_a_compiled_run_resumes_exactly(precision):
    def make():
        return tiny(TD3, compile=True)

    resumed = fit_with_a_break(make, 150, precision=precision)
    assert resumed.compiled
    assert_same_weights(resumed, fit(make(), precision=precision))


def test_auto_follows_the_planned_work():
    def choices(**settings):
        config = fit(TD3(eval_episodes=0, **settings), max_epochs=0).config
        return config.compile, config.threads

    assert choices() == (True, 1)
    assert choices(steps=1700) == (False, 1)
    assert choices(steps=1700, hidden_sizes=[512, 512]) == (True, 1)
    assert choices(train_every=50) == (False, 1)
