"""Kills, full disks, damaged files, and stored runs that try to bring code with them."""

import multiprocessing
import random
import resource
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from helpers import assert_same_weights, cli, flags, rows, run, tiny, tiny_settings
from test_resume import numbers, scores

from rl_lightning import DDPG, TD3, Algorithm, evaluate, export, train
from rl_lightning.common import checkpoints
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.common.files import locked

SMALL = flags(tiny_settings(TD3, algo="td3"))
LAST = Path("run/checkpoints/last.ckpt")


@pytest.mark.slow
def test_thirty_kills_lose_repeat_and_tear_no_row():
    settings = tiny_settings(TD3, algo="td3", steps=1500, log_every=5, checkpoint_every=10)
    cli("--out whole", *flags(settings))  # which also imports all that the forks will need
    partial, rng, during_a_save = LAST.with_name(".last.ckpt.partial"), random.Random(0), 0
    for kill in range(30):
        begun = len(rows("run"))
        words = ["--resume run"] if kill else ["--out run", *flags(settings)]
        process = multiprocessing.get_context("fork").Process(target=cli, args=words)
        partial.unlink(missing_ok=True)
        process.start()
        while len(rows("run")) <= begun and process.is_alive():
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.03))
        while kill % 3 == 0 and not partial.exists() and process.is_alive():
            pass
        process.kill()
        process.join()
        assert process.exitcode == -9
        during_a_save += partial.exists()
    cli("--resume run")
    assert during_a_save
    assert numbers("run") == scores("whole")
    assert_same_weights("run", "whole")


@contextmanager
def no_file_beyond(size):
    """Writes fail part of the way through, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("victim", ["config.yaml", "metrics.csv", "last.ckpt"])
def test_a_full_disk_is_named_and_the_run_resumes_afterwards(victim):
    settings = tiny_settings(TD3, algo="td3", log_every=10)
    cli("--out run", *flags(settings))
    saved, [path] = LAST.read_bytes(), Path("run").rglob(victim)
    size = path.stat().st_size + (-5 if victim == "config.yaml" else 5)
    message = rf"Could not write .*{victim}: File too large"
    with no_file_beyond(size), pytest.raises(TrainingError, match=message):
        cli("--resume run --steps 300")
    assert LAST.read_bytes() == saved
    assert not list(Path("run").rglob("*.partial"))
    cli("--resume run --steps 300")
    cli("--out whole", *flags(settings | {"steps": 300}))
    assert numbers("run") == scores("whole")


@pytest.mark.parametrize(
    ("field", "lines"),
    [
        ("raise", ["toy_envs.py", "OSError: the robot fell over", "This was at env step 150"]),
        ("reward", ["error: The env's reward is NaN or infinite at env step 150."]),
    ],
)
def test_a_failing_env_ends_the_command_and_spares_the_checkpoint(field, lines):
    env = ["--env=toy_envs:GoesBad-v0", f"--env_kwargs={{field: {field}, at: 150}}"]
    done = run("fit", *SMALL, *env, "--out=run")
    assert done.returncode == 1
    assert all(line in done.stderr for line in lines)
    assert done.stderr.count("Traceback") == (field == "raise")
    assert checkpoints.read(LAST)["rl_lightning"]["env_steps"] == 100


@pytest.mark.parametrize("damage", ["empty", "cut", "one bit of a weight"])
def test_a_damaged_checkpoint_is_named_and_the_folder_is_left_alone(damage):
    cli("--out run", *SMALL)
    content = bytearray(LAST.read_bytes())
    weight = checkpoints.read(LAST)["state_dict"]["actor.head.weight"].numpy().tobytes()
    content[content.index(weight)] ^= 1
    LAST.write_bytes(content[: {"empty": 0, "cut": len(content) // 2}.get(damage)])
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    for attempt in (lambda: cli("--resume run --steps 300"), lambda: evaluate.main(["run"])):
        with pytest.raises(InputError, match=r"last\.ckpt is damaged"):
            attempt()
    assert {path: path.read_bytes() for path in Path("run").rglob("*.*")} == before


def test_a_second_process_is_turned_away():
    cli("--out run", *SMALL)
    saved = LAST.read_bytes()
    with locked(Path("run")):
        done = run("fit", "--resume=run", "--steps=300")
    assert (done.returncode, done.stderr) == (2, "error: Another process is training in run.\n")
    assert LAST.read_bytes() == saved


def rename(**settings):
    """Change what both the checkpoint and config.yaml of a new run name."""
    train(tiny(DDPG, steps=10), "run")
    checkpoint = torch.load(LAST)
    checkpoint["rl_lightning"]["settings"] |= settings
    torch.save(checkpoint, LAST)
    Path("run/config.yaml").write_text(str(checkpoint["rl_lightning"]["settings"]))


def assert_refused(message, folder="run"):
    for attempt in (
        lambda: evaluate.main([folder]),
        lambda: evaluate.main([f"{folder}/checkpoints/last.ckpt"]),
        lambda: cli(f"--resume {folder} --steps 20"),
        lambda: cli(f"--config {folder}/config.yaml --out ../again"),
        lambda: cli(f"--init-from {folder} --out ../again"),
    ):
        with pytest.raises(InputError, match=message):
            attempt()
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "logging:FileHandler"},
        {"env": "logging:FileHandler", "env_kwargs": {"filename": "ran"}},
        {"env": "os:makedirs", "env_kwargs": {"name": "ran"}},
        {"wrappers": [{"logging:FileHandler": {"filename": "ran"}}]},
        {"encoder": {"logging:FileHandler": {"filename": "ran"}}},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_named_class_is_used_only_if_it_is_of_the_expected_kind(settings):
    rename(**settings)
    assert_refused("is not a")


def test_so_is_a_callback():
    with pytest.raises(InputError, match="not a subclass of Callback"):
        cli("--trainer.callbacks '{logging:FileHandler: {filename: ran}}'", *SMALL)


@pytest.mark.parametrize("name", ["algo", "env", "encoder"])
@pytest.mark.parametrize("from_inside", [False, True])
def test_nothing_is_imported_from_the_runs_folder(name, from_inside, monkeypatch):
    rename(**{name: "stowaway:Thing" if from_inside else "run.stowaway:Thing"})
    Path("run/stowaway.py").write_text("open('ran', 'w')")
    monkeypatch.chdir("run" if from_inside else ".")
    monkeypatch.syspath_prepend(Path.cwd())  # as `python -m` does
    try:
        assert_refused("lies in the folder of a stored run", "." if from_inside else "run")
    finally:
        sys.modules.pop("run", None)


def test_a_lone_checkpoint_may_lie_beside_the_users_module(monkeypatch):
    rename(algo="beside:Mine")
    shutil.copy(LAST, "model.ckpt")
    Path("beside.py").write_text("from rl_lightning import DDPG\nclass Mine(DDPG): pass")
    monkeypatch.syspath_prepend(Path.cwd())
    assert type(Algorithm.load_from_checkpoint("model.ckpt")).__name__ == "Mine"


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_nothing_is_unpickled():
    rename(gamma=0.5)
    torch.save({**torch.load(LAST), "extra": Bomb()}, LAST)
    for attempt in (lambda: cli("--resume run"), lambda: export.main(["run", "--replay=r"])):
        with pytest.raises(InputError, match="tensors and plain values"):
            attempt()
    assert not Path("ran").exists()
