"""Lightning's own Trainer, callbacks and precision."""

import csv
import warnings
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import assert_same_weights, fit, rows, same_weights, tiny
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from toy_envs import Counter

from rl_lightning import DDPG, TD3, train
from rl_lightning.common.errors import InputError


def test_a_plain_trainer_evaluates_logs_saves_and_stops_without_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = tiny(TD3)
        pl.Trainer(accelerator="cpu", logger=pl.loggers.CSVLogger(".")).fit(model)
    assert [str(warning.message) for warning in caught] == []
    with Path("lightning_logs/version_0/metrics.csv").open() as file:
        logged = [(row["env_steps"], bool(row["eval/return"])) for row in csv.DictReader(file)]
    assert logged == [("50", False), ("100", True), ("150", False), ("200", True)]
    [path] = Path().rglob("*.ckpt")
    assert_same_weights(model, path)


def test_the_fallback_of_1000_epochs_does_not_end_a_run():
    model = tiny(DDPG, Counter, steps=1005, eval_every=1, eval_episodes=0, warmup_steps=1004)
    assert fit(model).env_steps == 1005


@pytest.mark.parametrize("compile", [False, True])
def test_stock_callbacks(compile):
    saver = ModelCheckpoint("kept", monitor="eval/return", mode="max", save_top_k=-1)
    stopper = EarlyStopping("eval/return", mode="max", patience=3, min_delta=1e9)
    model = tiny(DDPG, steps=1000, eval_every=25, compile=compile, critic_lr=0.005)
    train(model, "run", trainer={"callbacks": [saver, stopper, LearningRateMonitor()]})
    assert (model.env_steps, model.compiled) == (100, compile)
    assert len(list(Path("kept").iterdir())) == 4  # during the warm-up too
    assert saver.best_model_score == pytest.approx(
        max(float(r["eval/return"]) for r in rows("run"))
    )
    assert rows("run")[-1]["lr-Adam-1/critic"] == "0.005"


def test_a_torch_scheduler_drives_the_rate():
    class Decaying(DDPG):
        def on_train_start(self):
            super().on_train_start()
            self.decay = torch.optim.lr_scheduler.ExponentialLR(self.optimizer("actor"), 0.5)

        def after_update(self):
            self.decay.step()

    model = fit(tiny(Decaying, steps=53, lr=0.008))
    assert model.optimizer("actor").param_groups[0]["lr"] == 0.001


def test_mixed_precision_sees_new_weights_and_keeps_targets_in_float32():
    seen = []

    class Watching(DDPG):
        def update(self, batch):
            hidden = self.actor.body(batch.obs)
            super().update(batch)
            moved = not torch.equal(hidden, self.actor.body(batch.obs))
            seen.append((hidden.dtype, self.td_target(batch).dtype, moved))

    model = fit(tiny(Watching, steps=60, lr=0.01), precision="bf16-mixed")
    assert set(seen) == {(torch.bfloat16, torch.float32, True)}
    assert model.predict(np.zeros(3)).dtype == np.float32


def test_clipping_bounds_the_gradient_and_the_norm_is_logged_unclipped():
    model = fit(tiny(DDPG, steps=51, max_grad_norm=0.01))
    norm = torch.nn.utils.get_total_norm([p.grad for p in model.critic.parameters()])
    assert norm.item() == pytest.approx(0.01, rel=1e-3)
    assert model.trainer.callback_metrics["grad_norm/critic"] > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"precision": "64-true"}, "Use one of"), ({"gradient_clip_val": 1}, "max_grad_norm")],
)
def test_trainer_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(tiny(DDPG), "run", trainer=options)
    assert not Path("run").exists()


def test_a_second_trainer_goes_on_where_the_first_stopped():
    model = fit(tiny(TD3), max_epochs=1)
    assert model.env_steps == 100
    assert_same_weights(fit(model), fit(tiny(TD3)))


def test_a_budget_that_allows_no_update_says_so(capsys):
    assert same_weights(
        fit(tiny(DDPG, steps=20, normalize_obs=False)), tiny(DDPG, normalize_obs=False)
    )
    assert "20 steps allow no update" in capsys.readouterr().err


def test_small_networks_train_on_one_thread_and_the_count_is_put_back():
    class Noting(DDPG):
        def after_update(self):
            self.threads_seen = torch.get_num_threads()

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert fit(tiny(Noting, steps=51)).threads_seen == 1
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
