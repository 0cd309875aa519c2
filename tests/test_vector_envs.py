"""Ready vector envs, in each autoreset mode."""

import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from helpers import (
    cli,
    each_algorithm,
    fit,
    fit_with_a_break,
    flags,
    rows,
    stored,
    summary,
    tiny,
    tiny_settings,
)
from toy_envs import Counter, Forbidding

from rl_lightning import A3C, DDPG, DQN, PPO, train
from rl_lightning.common.errors import InputError

each_mode = pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)


def counters(mode, lengths=(3, 5), kind=SyncVectorEnv):
    makers = [lambda n=n: Counter((1,) * n, "truncated") for n in lengths]
    return kind(makers, autoreset_mode=mode)


@each_mode
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_replay_holds_only_real_steps_and_the_budget_counts_only_those(mode, kind):
    env = counters(mode, kind=kind)
    model = tiny(DDPG, env, steps=100, eval_episodes=2)
    train(model, "run")
    batch = stored(model)
    assert len(batch.reward) == model.env_steps <= 101
    assert torch.equal(batch.next_obs, batch.obs + 1)
    assert batch.reward.unique().tolist() == [1]
    for row in rows("run"):
        assert 3 < float(row["train/return"]) == float(row["train/length"]) < 5
    assert model.last_evaluation.returns == [3, 5]
    assert not env.closed
    env.close()


@each_mode
def test_a_rollout_holds_only_real_steps_and_joins_no_two_copies(mode):
    class Checked(PPO):
        def process_rollout(self, rollout):
            obs, next_obs = rollout.obs[..., 0], rollout.next_obs[..., 0]
            assert torch.equal(next_obs, obs + 1)
            joined = rollout.continues[:-1] > 0
            assert torch.equal(obs[1:][joined], next_obs[:-1][joined])
            assert obs.numel() == 64
            return rollout

    assert fit(tiny(Checked, counters(mode), normalize_obs=False, steps=300)).updates == 4 * 40


def test_evaluation_takes_as_many_long_episodes_as_short_ones():
    model = tiny(DDPG, counters(AutoresetMode.NEXT_STEP, (1, 10)))
    assert model.evaluate(4).mean == 5.5


def test_when_every_copy_takes_a_filler_step_at_once():
    model = fit(tiny(DDPG, counters(AutoresetMode.NEXT_STEP, (3,)), frame_stack=2, steps=6))
    assert stored(model).obs.tolist() == [[0, 0], [0, 1], [1, 2]] * 2


@each_algorithm(lambda cls: cls is not A3C)
def test_every_algorithm_trains_and_resumes_with_copies_that_are_out_of_step(cls):
    def env():
        if "discrete" not in cls.action_kinds:
            return counters(AutoresetMode.NEXT_STEP)
        limited = [lambda n=n: gym.wrappers.TimeLimit(Forbidding(), n) for n in (2, 3)]
        return SyncVectorEnv(limited)

    model = fit_with_a_break(lambda: tiny(cls, env), 100)
    assert 200 <= model.env_steps <= 201
    assert model.updates


@each_mode
def test_masks_pass_through(mode):
    model = fit(tiny(DQN, SyncVectorEnv([Forbidding] * 2, autoreset_mode=mode), eval_episodes=3))
    assert model.last_evaluation.lengths == [4] * 3


def test_a_native_vector_env_learns_from_the_command_line_and_resumes():
    settings = tiny_settings(PPO, algo="ppo", env="gymnasium:make_vec", steps=8000, eval_every=0)
    settings |= {
        "num_envs": 8,
        "batch_size": 128,
        "lr": 1e-2,
        "log_every": 4000,
        "eval_episodes": 8,
    }
    del settings["eval_max_steps"]
    cli("--env_kwargs '{id: CartPole-v1, num_envs: 8}' --out run", *flags(settings))
    cli("--resume run --steps 8300")
    assert summary("run")["eval_return_mean"] > 150


def test_vector_wrappers_apply_in_training_and_evaluation():
    env = gym.wrappers.vector.TransformReward(counters(AutoresetMode.NEXT_STEP), np.negative)
    model = fit(tiny(DDPG, env, eval_episodes=2))
    assert stored(model).reward.unique().tolist() == [-1]
    assert model.last_evaluation.returns == [-3, -5]


def test_dict_observations():
    space = spaces.Dict(time=Counter.observation_space)

    def make():
        return gym.wrappers.TransformObservation(Counter(), lambda obs: {"time": obs}, space)

    for mode in AutoresetMode:
        batch = stored(fit(tiny(DDPG, SyncVectorEnv([make] * 2, autoreset_mode=mode), steps=20)))
        assert torch.equal(batch.next_obs, batch.obs + 1)


@pytest.mark.parametrize(
    ("cls", "settings", "message"),
    [
        (DDPG, {"num_envs": 3}, "the vector env has 2 copies"),
        (DDPG, {"action_repeat": 2}, "action_repeat cannot be applied"),
        (A3C, {}, "takes no vector env"),
        (DDPG, {}, "cannot be copied"),
    ],
)
def test_what_cannot_work_is_refused_before_training(cls, settings, message):
    env = counters(AutoresetMode.NEXT_STEP)
    env.lock = threading.Lock()
    with pytest.raises(InputError, match=message):
        train(tiny(cls, env, **settings), "run")
