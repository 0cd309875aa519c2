"""The user's own envs, wrappers and encoders."""

import multiprocessing
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import (
    assert_same_weights,
    cli,
    fit,
    fit_with_a_break,
    flags,
    run,
    stored,
    summary,
    tiny,
    tiny_settings,
)
from torch import nn
from toy_envs import AnySpaces, Counter, Doubled, Forbidding, GoesBad, Lamp

from rl_lightning import DDPG, DQN, PPO, Algorithm
from rl_lightning.common.errors import InputError, TrainingError

SMALL = flags(tiny_settings(DDPG, algo="ddpg", steps=60))


@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (DQN, {"steps": 800, "lr": 3e-3}),
        (PPO, {"steps": 1500, "lr": 1e-3, "entropy_coef": 0.1, "update_epochs": 4}),
    ],
)
def test_learns_from_an_image_and_a_vector_together(cls, settings):
    model = fit(tiny(cls, Lamp, hidden_sizes=[32, 32], eval_every=0, eval_episodes=20, **settings))
    assert model.last_evaluation.mean == 1


@pytest.mark.parametrize("frames", [1, 3])
def test_replay_keeps_a_mixed_observation_exactly_with_a_byte_for_each_pixel(frames):
    seen = []

    class Watching(DQN):
        def after_step(self, steps):
            seen.extend((step.obs, step.next_obs) for step in steps)

    def make():
        spaces = (Lamp.observation_space, Lamp.action_space)
        return tiny(Watching, lambda: AnySpaces(*spaces), frame_stack=frames, steps=120)

    model = fit(make())
    batch = stored(model)
    np.testing.assert_array_equal(np.stack([batch.obs, batch.next_obs], 1), seen)
    assert model.buffer.frames.frames[0].nbytes == 6 * 8 * 3 + 4 * (1 + 2)
    assert_same_weights(model, fit_with_a_break(make, 100))
    conversion = model.task.observations
    np.testing.assert_array_equal(conversion.encode(conversion.decode(seen[9][0])), seen[9][0])


class Spy(nn.Module):
    def __init__(self, shape, width=5):
        super().__init__()
        self.shape = shape
        self.linear = nn.Linear(1 if isinstance(shape, dict) else shape[0], width)

    def forward(self, obs):
        self.seen = obs
        return self.linear(obs["state.0"] if isinstance(obs, dict) else obs)


def test_an_encoder_gets_the_leaves_by_name_and_only_what_has_units_is_standardised():
    model = fit(tiny(DQN, Lamp, encoder=Spy))
    env = Lamp()
    obs = env.reset(seed=0)[0]
    model.predict(obs)
    [spy] = [module for module in model.critic.modules() if isinstance(module, Spy)]
    assert spy.shape == {"view.camera": (3, 6, 8), "state.0": (1,), "state.1": (2,)}
    camera = torch.from_numpy(obs["view"]["camera"]).permute(2, 0, 1)
    assert torch.equal(spy.seen["view.camera"][0], camera / 255)
    assert spy.seen["state.0"].item() == pytest.approx(2 * env.switch - 1, abs=0.25)
    assert spy.seen["state.1"].tolist() == [[0, 1]]


def test_an_encoder_from_the_command_line_is_saved_and_resumed():
    cli("--out run --encoder '{test_own_envs:Spy: {width: 7}}'", *SMALL)
    cli("--resume run --steps 70")
    assert Algorithm.load_from_checkpoint("run").actor.body[0].linear.weight.shape == (7, 3)


@pytest.mark.parametrize(
    "wrappers",
    [
        "[{TimeLimit: {max_episode_steps: 4}}, toy_envs:Doubled]",
        "[{timelimit: {max_episode_steps: 2}}, {toy_envs.Doubled: {factor: 4}}]",
        "{class_path: toy_envs:Doubled, init_args: {factor: 1.6}}",
    ],
)
def test_a_function_with_arguments_and_wrappers_reaches_every_use_of_the_env(wrappers):
    Path("c.yaml").write_text(f"env: toy_envs:make_counter\nwrappers: {wrappers}")
    cli("--config c.yaml --env_kwargs.length 5 --out file", *SMALL)
    cli("--env toy_envs:make_counter --env_kwargs.length 5 --out flag --wrappers", wrappers, *SMALL)
    cli("--resume flag --steps 70")
    assert summary("file")["eval_return_mean"] == summary("flag")["eval_return_mean"] == 8
    assert Algorithm.load_from_checkpoint("flag").evaluate().mean == 8


def test_a_function_that_returns_the_same_env_each_time_mixes_no_episodes():
    env = Counter((1,) * 7)
    batch = stored(fit(tiny(DDPG, lambda: env, num_envs=2, eval_every=10, steps=60)))
    assert torch.equal(batch.next_obs, batch.obs + 1)


def test_a_class_is_an_env_or_a_wrapper():
    assert tiny(DDPG, "toy_envs:Counter", wrappers=[Doubled]).evaluate().mean == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "toy_envs:unannotated"}, "annotated with `-> gymnasium.Env`"),
        ({"env": "toy_envs:make_counter", "env_kwargs": {"size": 1}}, "argument 'size'"),
        ({"wrappers": "TimeLimits"}, "Did you mean 'TimeLimit'"),
        ({"wrappers": "TimeLimit"}, "missing a required argument: 'max_episode_steps'"),
        ({"wrappers": "toy_envs:Counter"}, "not a subclass of Wrapper"),
        ({"wrappers": [lambda env: env]}, "Give a Wrapper class"),
        ({"encoder": "toy_envs:Counter"}, "not a subclass of Module"),
    ],
)
def test_a_wrong_name_is_refused_at_once(settings, message):
    with pytest.raises(InputError, match=message):
        DDPG(**settings)


@pytest.mark.parametrize(("cls", "env"), [(DDPG, "Pendulum-v1"), (PPO, Forbidding)])
def test_subprocess_envs_change_no_weight_and_resume_exactly(cls, env):
    def make(subprocess_envs=True):
        return tiny(cls, env, num_envs=2, steps=500, subprocess_envs=subprocess_envs)

    assert_same_weights(fit_with_a_break(make, 450), fit(make(False)))
    assert not multiprocessing.active_children()


class Exits(Counter):
    def step(self, action):
        os._exit(7)


@pytest.mark.parametrize(
    ("env", "kind", "message"),
    [
        (lambda: GoesBad("raise"), OSError, r"(?s)in env 0.*toy_envs\.py.*the robot fell over"),
        (lambda: GoesBad("reward"), TrainingError, "reward is NaN or infinite at env step 99"),
        (Exits, TrainingError, "env 0 died with exit code 7"),
    ],
)
def test_a_fault_in_a_subprocess_is_reported_and_leaves_none_behind(env, kind, message):
    with pytest.raises(kind, match=message):
        fit(tiny(DDPG, env, num_envs=2, subprocess_envs=True))
    assert not multiprocessing.active_children()


def test_a_normalising_wrapper_is_pointed_to_the_setting(capsys):
    DDPG(lambda: gym.wrappers.NormalizeObservation(Counter()))
    assert "normalize_obs" in capsys.readouterr().err


def test_dm_control_trains_quietly_and_resumes_exactly():
    settings = tiny_settings(DDPG, algo="ddpg", env="dm_control/cartpole-swingup-v0")
    settings |= {"warmup_steps": 1000, "eval_every": 0, "steps": 1050, "eval_episodes": 0}
    done = run("fit", *flags(settings), "--out=broken")
    assert (done.returncode, done.stderr) == (0, "")
    cli("--resume broken --steps 1100")
    cli("--out whole", *flags(settings | {"steps": 1100}))
    assert_same_weights("broken", "whole")
