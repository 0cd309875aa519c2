"""Each experiment runs from its page at a tiny budget, and its scores are those of its files."""

import csv
import re
import runpy
import shutil
from concurrent.futures import Future
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
import yaml
from helpers import ROOT, batch_of, expand, tiny_settings

from rl_lightning import Algorithm, QLearning, Reinforce, ablate
from rl_lightning.envs.make import resolve_id
from rl_lightning.studies import figures, local, work
from rl_lightning.studies.plan import read_plan

EXPERIMENTS = ROOT / "experiments"
each_experiment = pytest.mark.parametrize(
    "folder", sorted(page.parent.name for page in EXPERIMENTS.glob("[0-9]*/README.md"))
)


class InThisProcess(local.LocalWorkers):
    def __init__(self, jobs):
        self.jobs, self._pools = 1, {}

    def call(self, slot, function, *arguments):
        future = Future()
        future.set_result(getattr(work, function)(*arguments))
        return future


def _touch(file):
    """Rendering takes most of the time, and test_studies.py covers it."""
    if isinstance(file, Path):
        file.touch()


def thin_grid(file):
    """A sweep needs three values to be drawn."""
    study = yaml.safe_load(file.read_text())
    for name, values in study.get("grid", {}).items():
        study["grid"][name] = values[:: max(len(values) // 3, 1)][:3]
    file.write_text(yaml.dump(study, sort_keys=False))


@each_experiment
def test_runs_and_makes_what_its_page_shows(folder, monkeypatch):
    configure = Algorithm._configure.__func__

    def shortened(cls, env_id, settings):
        most = 1_500 if issubclass(cls, QLearning) else 300 if issubclass(cls, Reinforce) else 70
        steps = min(int(settings.get("steps", most)), most)  # those two need whole episodes
        short = tiny_settings(cls, steps=steps, eval_max_steps=5, compile=False)
        return configure(cls, env_id, {**settings, **short})

    monkeypatch.setattr(Algorithm, "_configure", classmethod(shortened))
    monkeypatch.setattr(ablate, "LocalWorkers", InThisProcess)
    monkeypatch.setattr("rl_lightning.runs.training.draw_curve", lambda *_: None)
    monkeypatch.setattr(figures.Figure, "savefig", lambda _, file, **__: _touch(file))
    here = Path(shutil.copytree(EXPERIMENTS / folder, f"experiments/{folder}"))
    for file in here.glob("*.yaml"):
        thin_grid(file)
    [block] = re.findall(r"^```sh\n(.*?)^```", (here / "README.md").read_text(), re.S | re.M)
    for words in map(expand, block.splitlines()):
        if words[1] == "-m":
            ablate.main([*words[3:], "--seeds=1"])
        else:
            main = runpy.run_path(words[1])["main"]
            main.__globals__.update(HORIZON=4, STEPS=4, EPISODES=1)
            main()
    published = runpy.run_path(ROOT / "scripts/publish.py")["publish"](here)
    assert set(published) == {*here.glob("*.csv"), *here.glob("*.png")}


@each_experiment
def test_every_run_of_its_files_has_a_published_score(folder):
    assert f"({folder}/README.md)" in (EXPERIMENTS / "README.md").read_text()
    for file in (EXPERIMENTS / folder).glob("*.yaml"):
        plan = read_plan(file)
        with file.with_suffix(".csv").open() as scores:
            found = [
                (r["variant"].lstrip("'"), r["seed"], r["status"]) for r in csv.DictReader(scores)
            ]
        assert found == [(arm.variant, str(s), "done") for arm in plan.arms for s in plan.seeds]


@pytest.mark.parametrize("name", ["Pendulum-v1", "Hopper-v5", "dm_control/finger-spin-v0"])
def test_the_planner_foresees_the_real_rewards_and_disturbs_nothing(name):
    planner = runpy.run_path(EXPERIMENTS / "11-twenty-tasks/planner.py")["Planner"]
    env, untouched = planner(gym.make(resolve_id(name)), samples=4), gym.make(resolve_id(name))
    env.reset(seed=0), untouched.reset(seed=0)
    for _ in range(3):
        obs, *_ = env.step(None)
        np.testing.assert_equal(obs, untouched.step(env.in_units(env.plan[0]))[0])
    foreseen, real = env.value(env.plan), 0.0
    for action in env.in_units(env.plan).repeat(env.hold, 0):
        _, reward, terminated, *_ = untouched.step(action)
        real += reward
        if terminated:
            break
    assert foreseen == real


def test_the_bandit_learners_step_along_their_gradients():
    learners = runpy.run_path(EXPERIMENTS / "08-deterministic/regression.py")
    settings = {"features": 1, "tilings": 1, "noise_std": 1, "env_kwargs": {"dimensions": 1}}
    batch = batch_of([[0], [0]], [[1.0], [-2.0]], [8, -1], [0, 0], [[0], [0]])  # r = 3a + 5
    for name, slope in (("Deterministic", 3), ("Stochastic", (4.5 * 1 + 4.5 * 2) / 2)):
        model = learners[name](**settings)
        [gradient] = torch.autograd.grad(model.actor_loss(batch).mean(), model.actor.weight)
        assert -gradient.item() == pytest.approx(slope, rel=1e-4)
