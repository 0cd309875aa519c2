"""Envs that break RL libraries, for every algorithm. Its own maths is tested in its own file."""

import gymnasium as gym
import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from gymnasium import spaces
from helpers import (
    assert_same_weights,
    each_algorithm,
    fit,
    rows,
    summary,
    tiny,
)
from toy_envs import UNIT, Counter, GoesBad, OneState

from rl_lightning import A3C, Algorithm, QLearning, train
from rl_lightning.algorithms.on_policy import OnPolicy
from rl_lightning.common import checkpoints
from rl_lightning.common.errors import TrainingError
from rl_lightning.settings.fields import declared_types


def suited(cls, env_class, *arguments, **named):
    """A function for the env, with spaces that this algorithm takes."""

    def make():
        actions = spaces.Discrete(2, start=-1) if "discrete" in cls.action_kinds else UNIT
        env = env_class(*arguments, action_space=actions, **named)
        if not issubclass(cls, QLearning):
            return env
        return gym.wrappers.TransformObservation(env, lambda x: int(x[0]) % 9, spaces.Discrete(9))

    return make


def if_declared(cls, **settings):
    return {name: value for name, value in settings.items() if name in declared_types(cls.Config)}


@each_algorithm()
@pytest.mark.parametrize(
    ("ending", "last_discount"), [("terminated", 0), ("truncated", 0.5), ("both", 0)]
)
def test_what_an_update_sees_of_episode_ends_and_a_reused_array(cls, ending, last_discount):
    class Checked(cls):
        def update(self, batch):
            obs, next_obs, reward, discount = (
                np.ravel(getattr(batch, name)) for name in ("obs", "next_obs", "reward", "discount")
            )
            np.testing.assert_array_equal(next_obs, obs + 1)
            np.testing.assert_array_equal(reward, 2**obs)
            np.testing.assert_array_equal(discount, np.where(obs == 2, last_discount, 0.5))
            super().update(batch)

    plain = if_declared(cls, normalize_obs=False, normalize_reward=False, n_step=1)
    env = suited(cls, Counter, (1, np.array([2.0]), 4), ending)
    assert fit(tiny(Checked, env, gamma=0.5, num_envs=2, steps=130, **plain)).updates


@each_algorithm()
def test_a_time_limit_does_not_lower_the_value(cls):
    """Paying 1 for ever is worth 2 at gamma 0.5. As an end, the limit would make it 1.67."""
    settings = if_declared(cls, normalize_reward=False, tau=0.2, target_every=10, noisy=False)
    settings |= if_declared(cls, copy_every=2)
    settings |= if_declared(cls, learn_temperature=False, temperature=1e-6, v_min=0, v_max=4)
    settings |= {"lr": {"start": 0.03, "end": 0.002}, "steps": 500}
    if issubclass(cls, OnPolicy):
        settings |= {"critic_lr": settings["lr"], "lr": 0, "steps": 1500, "rollout_steps": 8}
        settings |= {"update_epochs": 1}
    elif not hasattr(cls, "target_for"):
        settings["lr"] = 0.1
    model = fit(tiny(cls, suited(cls, OneState), gamma=0.5, eval_every=0, **settings))
    obs = np.array([model.task.observations.encode(model.task.make().reset()[0])])
    if type(model).q_value is Algorithm.q_value:
        value = model.infer(model.value, obs)
    else:
        value = model.q_value(obs, model.act_greedily(obs))
    assert value.item() == pytest.approx(2, abs=0.12)


@each_algorithm()
def test_a_nan_is_named_and_the_last_checkpoint_is_spared(cls):
    field = "reward" if issubclass(cls, QLearning) else "observation"
    step = r"\d+" if cls is A3C else 150
    env = suited(cls, GoesBad, field, at=150)
    with pytest.raises(TrainingError, match=f"{field} is NaN or infinite at env step {step}"):
        train(tiny(cls, env, num_envs=1, steps=400), "run")
    saved = checkpoints.read("run/checkpoints/last.ckpt")["state_dict"]
    assert all(tensor.isfinite().all() for tensor in saved.values())


@each_algorithm(lambda cls: hasattr(cls, "encoder"))
def test_weights_that_diverge_stop_the_run_and_are_never_saved(cls):
    class Poison(pl.Callback):
        def on_train_batch_end(self, trainer, model, *_):
            if model.env_steps >= 150:
                for parameter in model.parameters():
                    parameter.data.fill_(np.nan)

    with pytest.raises(TrainingError, match="NaN"):
        train(tiny(cls, suited(cls, Counter)), "run", trainer={"callbacks": [Poison()]})
    assert checkpoints.read("run/checkpoints/last.ckpt")["rl_lightning"]["env_steps"] < 150


@each_algorithm()
def test_an_endless_env_intervals_the_step_axis_and_reported_scores(cls, capsys):
    settings = {"num_envs": 3, "clip_rewards": True, "lr": {"start": 1e-3, "end": 0}}
    model = tiny(cls, suited(cls, Counter, (7,), "never"), **settings)
    train(model, "run")
    table = rows("run")
    assert [int(row["env_steps"]) for row in table] == [51, 102, 150, 201]
    assert [row["eval/return"] for row in table] == ["", "140.0", "", "140.0"]
    assert "train/return" not in table[0]
    assert min(float(row["schedule/lr"]) for row in table) == 0
    assert "were cut there" in capsys.readouterr().err
    assert summary("run")["env_steps"] == 201
    assert torch.load("run/checkpoints/last.ckpt")["rl_lightning"]["env_steps"] == 201
    assert_same_weights(model, "run")


@each_algorithm(lambda cls: cls is not A3C)
def test_evaluation_changes_no_weight_or_statistic(cls):
    often, never = (tiny(cls, eval_every=n, eval_episodes=n // 20, steps=140) for n in (30, 0))
    assert_same_weights(fit(often), fit(never))


@each_algorithm(lambda cls: hasattr(cls, "encoder") and cls is not A3C)
def test_a_loaded_model_scales_by_its_own_statistics_and_keeps_its_settings(cls):
    def env():
        shown = suited(cls, Counter, (1,), "never")()
        return gym.wrappers.TransformObservation(shown, lambda x: 8 + 4 * (x % 2), None)

    model = tiny(cls, env, normalize_obs=True, num_envs=1)
    train(model, "run")
    loaded = Algorithm.load_from_checkpoint("run")
    assert loaded.settings() == model.settings()
    assert loaded.scaler(torch.tensor([[14.0]])).item() == model.scaler(np.float32([[14]])).item()
    assert loaded.scaler(torch.tensor([[14.0]])).item() == pytest.approx(2, abs=0.05)
