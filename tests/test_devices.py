"""One agent on two devices, here two CPU processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import (
    ROOT,
    assert_same_weights,
    cli,
    flags,
    rows,
    run,
    start,
    summary,
    tiny,
    tiny_settings,
    wait_for_row,
)

from rl_lightning import A3C, DPG, DQN, TD3, TRPO, QLearning, Reinforce, train
from rl_lightning.common.errors import InputError

TWO = {"devices": 2, "accelerator": "cpu"}


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.mark.slow
def test_ranks_have_their_own_envs_keep_the_same_weights_and_resume_exactly():
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    program = [sys.executable, ROOT / "tests/ddp_program.py"]
    subprocess.run(program, env=environment, check=True, timeout=500)
    updates = {"td3": 296, "dqn": 250, "rainbow": 250, "ppo": 80, "ppo-penalty": 80}
    for name, count in updates.items():
        first, second = (torch.load(f"{name}-{rank}.pt") for rank in range(2))
        for other in (first["resumed"], second["whole"], second["resumed"]):
            torch.testing.assert_close(first["whole"], other, rtol=0, atol=0)
        assert first["counts"] == second["counts"] == (300, count)
        assert not torch.equal(first["last_obs"], second["last_obs"])


def test_the_command_writes_one_folder_saves_on_sigterm_and_resumes():
    settings = flags(tiny_settings(TD3, algo="td3", steps=600, log_every=100, eval_every=300))
    settings += flags({f"trainer.{name}": value for name, value in TWO.items()})
    process = start("fit", *settings, "--out=broken")
    wait_for_row(process, "broken", 100)
    process.send_signal(signal.SIGTERM)
    err = process.communicate(timeout=120)[1]
    assert (process.returncode, err.count("Stopped by SIGTERM")) == (143, 1), err
    with pytest.raises(InputError, match="devices cannot change when resuming: it was 2"):
        cli("--resume broken --trainer.devices 1")
    assert run("fit", "--resume=broken").returncode == 0
    done = run("fit", *settings)
    assert (done.returncode, done.stdout.count("Final return")) == (0, 1)
    assert done.stderr.count("\n") == 2  # the preset, and the cap on evaluation
    [whole] = Path("runs").iterdir()
    assert_same_weights("broken", whole)
    assert [int(row["env_steps"]) for row in rows("broken")] == list(range(100, 700, 100))
    assert summary("broken")["env_steps"] == 600


@pytest.mark.parametrize("cls", [QLearning, Reinforce, A3C, TRPO, DPG])
def test_an_algorithm_that_cannot_says_so_and_names_those_that_can(cls):
    with pytest.raises(InputError, match=r"trains on one device.*dqn.*ppo.*td3"):
        train(tiny(cls), "run", trainer=TWO)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [({"replay": False}, {}, "out of step"), ({}, {"strategy": "ddp_spawn"}, "only ddp")],
)
def test_other_pairings_are_refused(settings, options, message):
    with pytest.raises(InputError, match=message):
        train(tiny(DQN, **settings), "run", trainer=TWO | options)
