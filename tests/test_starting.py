"""Starting from another run's weights or replay, and learning offline."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import (
    assert_same_weights,
    cli,
    each_algorithm,
    fit,
    fit_with_a_break,
    flags,
    rows,
    same_weights,
    stored,
    summary,
    tiny,
    tiny_settings,
    weights,
)
from rnd_ppo import RNDPPO
from toy_envs import AnySpaces, Counter, Match

from rl_lightning import DDPG, DQN, PPO, SAC, TD3, Algorithm, DoubleDQN, export, train
from rl_lightning.common.errors import InputError


@each_algorithm()
def test_init_from_takes_the_weights_and_starts_the_clock_afresh(cls):
    train(tiny(cls), "first")
    model = cls(init_from=Path("first/checkpoints/last.ckpt"), num_envs=3, seed=1)
    model.start_from_saved()
    assert_same_weights(model, "first")
    assert 200 <= fit(model).env_steps < 210
    assert not same_weights(model, "first")


def test_a_fine_tuned_run_inherits_its_settings_and_outlives_its_source():
    cli("--out first --env_kwargs.g 5", *flags(tiny_settings(TD3, algo="td3")))
    cli("--init-from first --out second --lr 0 --tau 0 --steps 60")
    model = Algorithm.load_from_checkpoint("second")
    assert (type(model), model.config.env_kwargs, summary("second")["updates"]) == (
        TD3,
        {"g": 5},
        10,
    )
    assert torch.equal(model.actor.head.weight, weights("first")["actor.head.weight"])
    shutil.rmtree("first")
    cli("--resume second --steps 70")
    assert summary("second")["updates"] == 20


def test_another_algorithm_keeps_its_own_settings_and_its_extra_networks(capsys):
    train(tiny(DQN), "dqn")
    config = DoubleDQN(init_from="dqn").config
    assert (config.double, config.hidden_sizes) == (True, (16, 16))
    train(tiny(PPO), "ppo")
    RNDPPO(init_from="ppo").start_from_saved()
    assert "untrained: fixed.0, fixed.2, predictor.0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--hidden_sizes 8 8", r"has shape \(16, 3\) there, and \(8, 3\) here"),
        ("--hidden_sizes 16", "actor, critic, target_actor, target_critic is built differently"),
        ("--normalize_obs false", "another normalize_obs"),
        ("--env MountainCarContinuous-v0", "do not fit"),
        ("--algo sac", "do not fit"),
    ],
)
def test_weights_that_do_not_fit_are_refused_and_nothing_is_written(line, message):
    train(tiny(TD3, steps=10), "first")
    with pytest.raises(InputError, match=message):
        cli(f"--init-from first --out second {line}")
    assert not Path("second/config.yaml").exists()


@pytest.mark.parametrize("prioritized", [False, True])
def test_a_saved_replay_prefills_in_order_and_counts_towards_the_warm_up(prioritized, capsys):
    def endless():
        return Counter((1,) * 1000)

    train(tiny(DDPG, endless, steps=100, buffer_size=70), "first")
    export.main(["first", "--replay", "data.replay"])
    assert "70 transitions" in capsys.readouterr().out
    settings = {"prefill": "data.replay", "prioritized": prioritized, "gamma": 0.5}
    model = fit(tiny(TD3, endless, steps=10, buffer_size=60, warmup_steps=63, **settings))
    assert stored(model).obs.flatten().tolist() == [*range(10), *range(50, 100)]
    assert stored(model).discount.unique().tolist() == [0.5]
    assert model.updates == 7
    assert len(torch.cat([model.buffer.sample(500).obs]).unique()) > 40


def test_prefilled_frames_outlive_their_transitions():
    def env():
        return AnySpaces(spaces.Box(0, 255, (5, 5), np.uint8), spaces.Discrete(2))

    settings = {"frame_stack": 3, "warmup_steps": 1000, "buffer_size": 100}
    first = fit(tiny(DQN, env, num_envs=10, steps=300, **settings))
    assert first.save_replay("data.replay") == 100
    second = stored(fit(tiny(DQN, env, prefill="data.replay", steps=60, **settings)))
    assert torch.equal(second.obs[60:], stored(first).obs[60:])


def test_offline_training_steps_no_env_learns_and_resumes():
    train(tiny(DDPG, Match, steps=300, warmup_steps=300, eval_every=0), "random")

    def make():
        return tiny(TD3, Match, prefill="random", offline=True, steps=500, lr=1e-2)

    model = make()
    model.act = None
    train(model, "run")
    assert (summary("run")["updates"], len(model.buffer)) == (500, 300)
    assert "train/return" not in rows("run")[0]
    assert model.evaluate(20).mean > -0.02  # a random policy gets -0.55
    assert_same_weights(fit_with_a_break(make, 450), model)


@pytest.mark.parametrize(
    ("cls", "settings", "message"),
    [
        (SAC, {"prefill": "run/checkpoints/best.ckpt"}, "holds no replay"),
        (SAC, {"prefill": "run", "env": Match}, "different observation spaces"),
        (SAC, {"prefill": "run", "action_repeat": 2}, "collected with action_repeat=1"),
        (SAC, {"prefill": "run", "gamma": 0.5}, "needs the same gamma"),
        (SAC, {"offline": True}, "needs data"),
        (DQN, {"prefill": "run", "offline": True, "categorical": True}, "needs v_min and v_max"),
    ],
)
def test_data_that_would_mean_something_else_is_refused(cls, settings, message):
    train(tiny(DDPG, steps=10, n_step=2), "run")
    with pytest.raises(InputError, match=message):
        fit(tiny(cls, **settings))
