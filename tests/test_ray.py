"""A study on a real Ray cluster of two nodes, on loopback."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import pytest
from helpers import ROOT, start, tiny_settings
from test_studies import scores, study, write

from rl_lightning import DDPG

MODULE = """
import os, pathlib, time
from rl_lightning import DDPG
from pace import SECONDS

class Mine(DDPG):
    def after_update(self):
        if "RAY_JOB_ID" in os.environ:
            pathlib.Path({marks!r}, str(os.getppid())).touch()  # its node's raylet
            time.sleep(SECONDS)
"""


def run_and_lose_a_node(file, marks):
    from ray.cluster_utils import Cluster

    small = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster()
    try:
        with chdir(ROOT / "docs"):  # the nodes cannot see the user's folder
            cluster.add_node(**small, include_dashboard=False)
            doomed = cluster.add_node(**small)
        process = start("ablate", file, "--out=remote", f"--ray={cluster.address}")
        raylet, deadline = doomed.all_processes["raylet"][0].process.pid, time.monotonic() + 300
        while not (marks / str(raylet)).exists():
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.05)
        cluster.remove_node(doomed, allow_graceful=False)
        output = process.communicate(timeout=400)
        assert process.returncode == 0, output
    finally:
        cluster.shutdown()


@pytest.mark.slow
def test_a_study_survives_the_loss_of_a_node(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # makes Ray listen on loopback
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    marks = tmp_path / "marks"
    marks.mkdir()
    Path("mine.py").write_text(MODULE.format(marks=str(marks)))
    Path("pace.py").write_text("SECONDS = 0.02")
    base = tiny_settings(DDPG, algo="mine:Mine")
    # In a process of its own: after Ray has run in this one, other tests' forks could crash.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        apart.submit(run_and_lose_a_node, write(base, seeds=4), marks).result()
    study(out="local", base=base, seeds=4)
    assert scores("remote") == scores("local")
    assert Path("remote/runs/base/seed-3/checkpoints/last.ckpt").exists()
    assert "200/200 steps" in Path("remote/runs/base/seed-3.log").read_text()
