"""Short runs, in this process and in others."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch

from rl_lightning import Algorithm, Batch, Reinforce
from rl_lightning import fit as fit_command
from rl_lightning.algorithms.on_policy import OnPolicy
from rl_lightning.common.naming import import_class
from rl_lightning.common.registry import ALGORITHMS, algorithm_path
from rl_lightning.runs.folder import RunFolder
from rl_lightning.settings.fields import declared_types

ROOT = Path(__file__).parent.parent
TINY = {
    "steps": 200,
    "hidden_sizes": [16, 16],
    "batch_size": 16,
    "warmup_steps": 50,
    "train_every": 1,
    "rollout_steps": 32,
    "eval_episodes": 1,
    "eval_every": 100,
    "eval_max_steps": 20,
    "log_every": 50,
}


CLASSES = {name: import_class(algorithm_path(name), Algorithm) for name in ALGORITHMS}


def each_algorithm(condition=lambda cls: True):
    chosen = {name: cls for name, cls in CLASSES.items() if condition(cls)}
    return pytest.mark.parametrize("cls", chosen.values(), ids=chosen)


def slow(*values):
    """A case of a parametrised test that only `-m slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def tiny_settings(cls, **settings):
    small = {k: v for k, v in TINY.items() if k in declared_types(cls.Config)}
    if issubclass(cls, OnPolicy):
        small["num_envs"] = 2
    if issubclass(cls, Reinforce):
        del small["batch_size"]
    return {**small, **settings}


def tiny(cls, env=None, **settings):
    return cls(env, **tiny_settings(cls, **settings))


def flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def fit(model, *callbacks, ckpt_path=None, **options):
    quiet = {
        "logger": False,
        "enable_checkpointing": any(isinstance(c, pl.callbacks.Checkpoint) for c in callbacks),
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "accelerator": "cpu",
        "devices": 1,
    }
    pl.Trainer(callbacks=list(callbacks), **{**quiet, **options}).fit(model, ckpt_path=ckpt_path)
    return model


def cli(line, *more):
    """`python -m rl_lightning.fit`, in this process."""
    fit_command.main([*shlex.split(line), *more])


def expand(line):
    """A command's words, as a shell would give them."""
    words = shlex.split(line, comments=True)
    return [
        str(one) for word in words for one in (sorted(Path().glob(word)) if "*" in word else [word])
    ]


def start(module, *arguments, **environment):
    paths = os.pathsep.join(str(ROOT / part) for part in (".", "tests", "docs/examples"))
    return subprocess.Popen(
        [sys.executable, "-m", f"rl_lightning.{module}", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": paths, **environment},
    )


def run(module, *arguments, **environment):
    process = start(module, *arguments, **environment)
    out, err = process.communicate(timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_for_row(process, folder, env_steps):
    deadline = time.monotonic() + 300
    while not any(int(row["env_steps"]) >= env_steps for row in rows(folder)):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def rows(folder):
    return RunFolder(Path(folder)).read_rows()


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def weights(source):
    model = source if isinstance(source, Algorithm) else Algorithm.load_from_checkpoint(source)
    return model.state_dict()


def assert_same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(weights(first), weights(second), rtol=tolerance, atol=tolerance)


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return all(torch.equal(first[name], second[name]) for name in first)


def batch_of(obs, action, reward, discount, next_obs, weight=None, **extras):
    obs, reward, discount, next_obs, weight = (
        torch.tensor(values, dtype=torch.float32)
        for values in (obs, reward, discount, next_obs, weight or [1] * len(reward))
    )
    extras = {name: torch.tensor(values) for name, values in extras.items()}
    return Batch(obs, torch.tensor(action), reward, discount, next_obs, weight, extras)


def stored(model):
    """All that is in the model's replay buffer, oldest first until it wraps."""
    buffer = model.buffer
    return buffer.gather(torch.arange(len(buffer)).numpy(), torch.ones(len(buffer)))


class StopAt(pl.Callback):
    """Saves, and ends the run, at the first block boundary from `env_steps`."""

    class Stopped(Exception):
        pass

    def __init__(self, env_steps, path="stop.ckpt"):
        self.env_steps, self.path = env_steps, path

    def on_train_batch_end(self, trainer, model, *_):
        if model.env_steps >= self.env_steps:
            trainer.save_checkpoint(self.path)
            raise self.Stopped


def fit_with_a_break(make_model, env_steps, **options):
    try:
        fit(make_model(), StopAt(env_steps), **options)
    except StopAt.Stopped:
        return fit(make_model(), ckpt_path="stop.ckpt", **options)
    raise AssertionError("the run ended before the break")


ROUNDING = 2e-4
SHORT = {"steps": 80, "eval_episodes": 0, "log_every": 10}


def both_ways(cls, *callbacks, **settings):
    """Train eager and compiled, which must agree."""
    eager, compiled = (
        fit(tiny(cls, compile=compile, **{**SHORT, **settings}), *callbacks)
        for compile in (False, True)
    )
    assert compiled.compiled
    assert_same_weights(eager, compiled, ROUNDING)
    assert eager.trainer.global_step == compiled.trainer.global_step
    return eager, compiled
