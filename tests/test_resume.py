"""Checkpoints, and resuming exactly."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from cautious_td3 import CautiousTD3
from helpers import (
    assert_same_weights,
    cli,
    fit,
    fit_with_a_break,
    flags,
    rows,
    run,
    slow,
    start,
    stored,
    summary,
    tiny,
    tiny_settings,
    wait_for_row,
)  # fmt: skip
from pytorch_lightning.callbacks import ModelCheckpoint
from toy_envs import Counter, Unrepeatable

from rl_lightning import DDPG, TD3, Algorithm, train
from rl_lightning.common import checkpoints
from rl_lightning.common.errors import InputError, TrainingError

SMALL = flags(tiny_settings(TD3, algo="td3"))
EVERYTHING = {
    "n_step": 3, "num_envs": 2, "noise": "ou", "batch_norm": True, "buffer_size": 120,
    "noise_std": {"start": 1.0, "end": 0.1}, "lr": {"start": 1e-3, "end": 0}, "steps": 500,
}  # fmt: skip


def scores(folder):
    """The rows as numbers, without the time."""
    return [
        {name: pytest.approx(float(v)) for name, v in row.items() if v and name != "wall_seconds"}
        for row in rows(folder)
    ]


def numbers(folder):
    return [
        {n: float(v) for n, v in row.items() if v and n != "wall_seconds"} for row in rows(folder)
    ]


@pytest.mark.parametrize("env_steps", [50, 100, 450])
def test_resumes_exactly_in_the_warm_up_at_an_evaluation_and_in_a_later_episode(env_steps):
    def make():
        return tiny(TD3, **EVERYTHING)

    assert_same_weights(fit_with_a_break(make, env_steps), fit(make()))


def test_resumes_from_a_stock_checkpoint():
    fit(tiny(TD3), ModelCheckpoint("kept", "first"), max_epochs=1)
    assert_same_weights(fit(tiny(TD3), ckpt_path="kept/first.ckpt"), fit(tiny(TD3)))


@pytest.mark.parametrize(
    ("env", "number"),
    [
        ("Pendulum-v1", signal.SIGKILL),
        ("Hopper-v5", signal.SIGKILL),
        ("Pendulum-v1", signal.SIGTERM),
        slow("Pendulum-v1", signal.SIGINT),
    ],
)
def test_a_run_that_is_killed_and_resumed_equals_an_unbroken_one(env, number):
    settings = flags(tiny_settings(TD3, algo="td3", env=env, steps=1200, eval_every=300))
    settings += ["--compile=false"]
    settings += ["--checkpoint_every=170"] if number == signal.SIGKILL else []
    process = start("fit", *settings, "--out", "broken")
    wait_for_row(process, "broken", 400)
    process.send_signal(number)
    out, err = process.communicate()
    assert not Path("broken/summary.json").exists()
    if number != signal.SIGKILL:
        saved = checkpoints.read("broken/checkpoints/last.ckpt")["rl_lightning"]["env_steps"]
        assert process.returncode == 128 + number
        assert f"Stopped by {number.name} at {saved:,} env steps" in err
        assert "--resume broken" in out
    shutil.move("broken", "moved")
    cli("--resume moved")
    cli("--out whole", *settings)
    assert_same_weights("moved", "whole")
    assert numbers("moved") == scores("whole")
    assert summary("moved")["best_eval_return"] == summary("whole")["best_eval_return"]


def test_a_run_killed_before_its_first_save_starts_again():
    cli("--out run", *SMALL)
    shutil.copytree("run", "whole")
    shutil.rmtree("run/checkpoints")
    with Path("run/metrics.csv").open("a") as file:
        file.write("25")  # a torn row
    cli("--resume run")
    assert_same_weights("run", "whole")
    assert numbers("run") == scores("whole")


def test_a_larger_budget_extends_a_run_and_the_same_one_changes_nothing():
    cli("--out run", *SMALL)
    before = summary("run")
    cli("--resume run")
    assert summary("run") == pytest.approx(before, abs=0.5)  # wall_seconds
    cli("--resume run --steps 300")
    cli("--out whole", *flags(tiny_settings(TD3, algo="td3", steps=300)))
    assert_same_weights("run", "whole")
    assert numbers("run") == scores("whole")


def test_a_schedule_goes_on_from_where_it_was():
    def make():
        return tiny(DDPG, noise_std={"start": 1.0, "end": 0.1, "steps": 300})

    fit_with_a_break(make, 150)
    model = fit(make(), ckpt_path="stop.ckpt", max_epochs=1)
    assert model.now("noise_std") == pytest.approx(0.55)


def test_a_rate_given_on_resume_takes_effect():
    cli("--out run", *SMALL)
    cli("--resume run --steps 210 --lr 0.123")
    saved = checkpoints.read("run/checkpoints/last.ckpt")["optimizer_states"]
    assert [state["param_groups"][0]["lr"] for state in saved] == [0.123, 0.123]


@pytest.mark.parametrize("flag", ["--gamma 0.5", "--hidden_sizes [8]", "--env Hopper-v5"])
def test_a_change_that_cannot_take_effect_is_refused_and_nothing_is_touched(flag):
    cli("--out run", *SMALL)
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    with pytest.raises(InputError, match=f"{flag.split()[0][2:]} cannot change when resuming"):
        cli(f"--resume run --steps 300 {flag}")
    assert {path: path.read_bytes() for path in Path("run").rglob("*.*")} == before


def test_an_env_that_cannot_be_restored_is_truncated_and_never_joined(capsys):
    model = fit_with_a_break(lambda: tiny(DDPG, Unrepeatable, n_step=3, log_every=55), 55)
    batch = stored(model)
    assert set((batch.next_obs - batch.obs).flatten().tolist()) == {1, 2, 3}
    assert batch.discount[53:55].tolist() == pytest.approx([0.99**2, 0.99])
    assert "ends as truncated" in capsys.readouterr().err


def test_a_checkpoint_predicts_without_its_env_and_with_its_own_statistics():
    model = tiny(TD3, Counter)
    train(model, "run")
    for name in ("last", "best"):
        torch.load(f"run/checkpoints/{name}.ckpt", weights_only=True)
    assert "training" not in checkpoints.read("run/checkpoints/best.ckpt")["rl_lightning"]
    loaded = TD3.load_from_checkpoint("run/checkpoints/last.ckpt")
    assert loaded.predict([2.0]) == model.predict([2.0])
    with pytest.raises(InputError, match="Pass it again"):
        loaded.evaluate()
    assert TD3.load_from_checkpoint("run", env=Counter).evaluate().mean == 3


def test_five_cycles_change_no_setting():
    model = tiny(TD3, **EVERYTHING)
    settings = fit(model, max_epochs=0).settings()
    for _ in range(5):
        model.trainer.save_checkpoint("cycle.ckpt")
        model = fit(TD3.load_from_checkpoint("cycle.ckpt"), max_epochs=0)
    assert model.settings() == settings


def test_a_subclass_loads_as_itself_or_is_refused():
    train(tiny(CautiousTD3, pessimism=0.6), "run")
    model = TD3.load_from_checkpoint("run")
    assert (type(model), model.config.pessimism) == (CautiousTD3, 0.6)

    class Other(TD3):
        pass

    with pytest.raises(InputError, match="holds a CautiousTD3"):
        Other.load_from_checkpoint("run")


def test_a_nan_loss_stops_the_run_and_spares_the_last_checkpoint():
    class Diverging(DDPG):
        def td_target(self, batch):
            return super().td_target(batch) * (np.nan if self.env_steps > 120 else 1)

    with pytest.raises(TrainingError, match=r"loss/critic became NaN .* steps 101 and 121"):
        train(tiny(Diverging), "run")
    assert checkpoints.read("run/checkpoints/last.ckpt")["rl_lightning"]["env_steps"] == 100


def test_a_failed_save_leaves_the_old_checkpoint(monkeypatch):
    cli("--out run", *SMALL)
    before = Path("run/checkpoints/last.ckpt").read_bytes()

    def fill_the_disk(_, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(TrainingError, match="No space left"):
        cli("--resume run --steps 300")
    assert Path("run/checkpoints/last.ckpt").read_bytes() == before
    assert sorted(path.name for path in Path("run/checkpoints").iterdir()) == [
        "best.ckpt",
        "last.ckpt",
    ]


def test_a_damaged_checkpoint_is_named():
    Path("bad.ckpt").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match=r"bad\.ckpt is damaged"):
        Algorithm.load_from_checkpoint("bad.ckpt")
    assert run("evaluate", "bad.ckpt").stderr.count("\n") == 1
