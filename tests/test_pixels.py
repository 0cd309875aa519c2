"""Images: their canonical form, their replay, Atari, and saliency."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import cli, fit, fit_with_a_break, flags, rows, same_weights, tiny, tiny_settings
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn
from toy_envs import AnySpaces, Counter

from rl_lightning import DDPG, DQN, NAF, PPO, SAC, Rainbow, Reinforce, TDPrediction
from rl_lightning import saliency as saliency_command
from rl_lightning.callbacks.saliency import saliency
from rl_lightning.common.errors import InputError
from rl_lightning.data.frames import FrameStore
from rl_lightning.data.n_step import NStepWindow
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Player, Step
from rl_lightning.specs import ObservationSpec

TWO = spaces.Discrete(2)


def seen_by_the_network(space, obs):
    model = tiny(DQN, lambda: AnySpaces(space, TWO))
    return model.infer(lambda scaled: scaled, model.task.observations.encode(obs)[None])[0]


def test_bytes_are_transposed_and_scaled_and_floats_are_not_divided_again():
    obs = np.zeros((64, 48, 3), np.uint8)
    obs[5, 7, 2] = 255
    seen = seen_by_the_network(spaces.Box(0, 255, obs.shape, np.uint8), obs)
    assert (seen.shape, seen[2, 5, 7], seen.sum()) == ((3, 64, 48), 1, 1)
    assert seen_by_the_network(spaces.Box(0, 1, obs.shape), obs / 510).max() == 0.5


@pytest.mark.parametrize("shape", [(7, 7, 3), (40, 40)])
@pytest.mark.parametrize("cls", [Rainbow, NAF, DDPG, SAC, PPO, Reinforce, TDPrediction])
def test_any_algorithm_convolves_an_image(cls, shape):
    actions = TWO if "discrete" in cls.action_kinds else spaces.Box(-1, 1, (1,))
    space = spaces.Box(0, 255, shape, np.uint8)
    model = fit(tiny(cls, lambda: AnySpaces(space, actions), steps=70))
    assert model.updates
    assert any(isinstance(module, nn.Conv2d) for module in model.modules())
    assert actions.contains(model.predict(space.sample()))


@given(
    endings=st.lists(st.lists(st.booleans(), min_size=2, max_size=2), min_size=1, max_size=60),
    frames=st.integers(1, 4),
    n_step=st.integers(1, 3),
    capacity=st.integers(1, 12),
)
def test_shared_frames_give_back_what_whole_stacks_would(endings, frames, n_step, capacity):
    store = FrameStore(ObservationSpec((frames, 1, 1), frames=frames), capacity, 2, n_step)
    buffers = [ReplayBuffer(capacity, None, kind) for kind in (None, store)]
    windows = [[NStepWindow(n_step, 0.5) for _ in buffers] for _ in range(2)]
    numbers, stacks = iter(range(1_000)), [None, None]
    for row in endings:
        for env, ends in enumerate(row):
            obs = stacks[env] or [next(numbers)] * frames
            next_obs = [*obs[1:], next(numbers)]
            stacks[env] = None if ends else next_obs
            obs, next_obs = (np.float32(stack).reshape(-1, 1, 1) for stack in (obs, next_obs))
            step = Step(obs, 0, 1.0, next_obs, ends, False, {}, env)
            forms = (step, store.store(step))
            for buffer, window, form in zip(buffers, windows[env], forms, strict=True):
                for transition in window.push(form, {}):
                    buffer.add(transition)
            if buffers[0].added:
                whole, shared = (b.gather(np.arange(len(b)), torch.ones(0)) for b in buffers)
                assert torch.equal(whole.obs, shared.obs)
                assert torch.equal(whole.next_obs, shared.next_obs)
    assert store.used <= 2 * (store.lifetime + 1)


def test_rendered_frames_train_and_resume_exactly():
    def make():
        pixels = {"from_pixels": True, "pixel_size": 12, "frame_stack": 3, "action_repeat": 2}
        return tiny(DDPG, "PointMass", steps=130, buffer_size=60, **pixels)

    model = fit(make())
    assert model.obs_spec.shape == (9, 12, 12)
    assert model.buffer.frames.frames.dtype == np.uint8
    assert same_weights(model, fit_with_a_break(make, 100))


def test_an_atari_step_is_four_frames_and_a_game_runs_through_its_lives():
    player = Player(DQN("ALE/Breakout-v5", hidden_sizes=[8]).task)
    player.reset(0)
    steps = [player.step(np.int64(1))]
    while not steps[-1].terminated:
        steps.append(player.step(np.int64(1)))
    assert (steps[0].obs.shape, steps[0].obs.dtype) == ((4, 84, 84), np.uint8)
    assert steps[1].info["episode_frame_number"] - steps[0].info["episode_frame_number"] == 4
    assert {step.info["lives"] for step in steps} == set(range(6))


@pytest.mark.parametrize(("cls", "settings"), [(DQN, {"clip_rewards": True}), (PPO, {})])
def test_reported_returns_are_neither_clipped_nor_normalised(cls, settings):
    model = fit(tiny(cls, lambda: Counter((4, 7, 1), action_space=TWO), **settings))
    metrics = model.trainer.callback_metrics
    assert metrics["train/return"] == metrics["eval/return"] == 12
    if cls is DQN:
        assert model.buffer.columns["reward"].max() == 1


def test_pong_trains_resumes_and_keeps_each_frame_once():
    settings = tiny_settings(DQN, steps=1_100, warmup_steps=1_080, eval_every=0, log_every=1_000)
    cli("--algo dqn --env ALE/Pong-v5 --out run", *flags(settings))
    cli("--resume run --steps 1200")
    assert -21 <= float(next(r["train/return"] for r in rows("run") if r["train/return"])) <= -17
    assert rows("run")[-1]["env_steps"] == "1200"
    saved = torch.load("run/checkpoints/last.ckpt")["rl_lightning"]["training"]["experience"]
    frames = saved["buffer"]["frames"]["frames"]["__numpy__"]
    assert frames.nbytes < 1.01 * 1_200 * 84 * 84


def test_saliency_marks_the_pixels_that_each_stream_reads():
    model = DQN(lambda: AnySpaces(spaces.Box(0, 1, (5, 5)), TWO))
    model.q = lambda x: x[:, 0, 1, 2, None] + x[:, 0, 3, 4, None] * torch.tensor([1, -1])
    maps = saliency(model, np.ones((1, 5, 5), np.float32))
    assert np.argwhere(maps.value).tolist() == [[1, 2]]
    assert np.argwhere(maps.advantage).tolist() == [[3, 4]]


def test_the_saliency_command_draws_minatar():
    cli("--algo rainbow --env MinAtar/Freeway-v1 --out run", *flags(tiny_settings(DQN)))
    for name in ("a.png", "a.gif"):
        saliency_command.main(["run", "--out", name, "--steps", "7"])
    assert Image.open("a.gif").n_frames == 7
    red, green, _ = np.array(Image.open("a.png"), int).transpose(2, 0, 1)
    assert (red - green).max() > 150
    cli("--algo dqn --out vectors", *flags(tiny_settings(DQN)))
    with pytest.raises(InputError, match="images"):
        saliency_command.main(["vectors", "--out", "b.png"])


def test_an_env_that_cannot_render_is_refused():
    with pytest.raises(InputError, match="render"):
        DDPG(lambda: gym.make("Pendulum-v1"), from_pixels=True)


def test_a_buffer_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("rl_lightning.data.memory.memory_limit", lambda: 4 * 10**9)
    with pytest.raises(InputError, match=r"7\.1 GB for 1,000,000 transitions.*4\.0 GB"):
        cli("--algo dqn --env ALE/Pong-v5")
    assert not list(Path("runs").iterdir())
