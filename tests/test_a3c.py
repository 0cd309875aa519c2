"""A3C's worker processes."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from helpers import fit, run, start, summary, tiny, wait_for_row
from toy_envs import GoesBad, Match

from rl_lightning import A3C
from rl_lightning.common.errors import TrainingError


def test_workers_are_processes_of_one_thread_that_teach_the_shared_weights():
    class Signed(A3C):
        def after_update(self):
            Path(f"{os.getpid()}-{torch.get_num_threads()}.worker").touch()

    settings = {"steps": 4_000, "eval_every": 0, "eval_episodes": 30, "log_every": 4_000}
    model = fit(tiny(Signed, Match, lr={"start": 0.01, "end": 0}, threads=2, **settings))
    signatures = [path.stem.split("-") for path in Path().glob("*.worker")]
    assert [threads for _, threads in signatures] == ["1", "1"]
    assert str(os.getpid()) not in dict(signatures)
    assert model.last_evaluation.mean > -0.04
    assert model.env_steps == 4_000
    assert not multiprocessing.active_children()


def test_a_workers_error_ends_the_run():
    with pytest.raises(OSError, match=r"(?s)worker \d.*toy_envs.py.*the robot fell over"):
        fit(tiny(A3C, lambda: GoesBad("raise", at=25)))
    assert not multiprocessing.active_children()


def test_a_killed_worker_ends_the_run_even_if_it_held_the_step_counter():
    class Doomed(A3C):
        def open_envs(self):
            super().open_envs()
            self.workers.env_steps.get_lock().acquire()
            self.workers.children[0].process.kill()

    with pytest.raises(TrainingError, match="exit code -9"):
        fit(tiny(Doomed))
    assert not multiprocessing.active_children()


def status(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/status").read_text()
    return ""


def is_running(pid):
    return status(pid) and "zombie" not in status(pid)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="lists processes through /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_run(number):
    process = start("fit", "--algo=a3c", "--out=run", "--log_every=500", "--eval_every=1000")
    wait_for_row(process, "run", 1_500)
    parent = f"PPid:\t{process.pid}\n"
    workers = [path.name for path in Path("/proc").glob("[0-9]*") if parent in status(path.name)]
    assert len(workers) == 2
    process.send_signal(number)
    process.communicate(timeout=60)
    deadline = time.monotonic() + 30
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    if number == signal.SIGTERM:
        assert run("fit", "--resume=run", "--steps=8000").returncode == 0
        assert summary("run")["env_steps"] >= 8_000
